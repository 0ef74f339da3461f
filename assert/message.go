package assert

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// describe returns the message of the failed assertion that called it.
func describe(function string, msgAndArgs []any) string {
	if len(msgAndArgs) > 1 {
		if format, ok := msgAndArgs[0].(string); ok {
			return fmt.Sprintf(format, msgAndArgs[1:]...)
		}
	}
	if len(msgAndArgs) > 0 {
		return strings.TrimSuffix(fmt.Sprintln(msgAndArgs...), "\n")
	}
	_, file, line, _ := runtime.Caller(2)
	message := fmt.Sprintf("assertion failed at %s:%d", filepath.Base(file), line)
	if text := condition(file, line, function); text != "" {
		message += ": " + text
	}
	return message
}

// condition returns the second argument of the one call of function on a line
// of a source file, or "".
func condition(file string, line int, function string) string {
	source, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, file, source, parser.SkipObjectResolution)
	if err != nil {
		return ""
	}
	var found []ast.Expr
	for node := range ast.Preorder(tree) {
		call, ok := node.(*ast.CallExpr)
		if ok && len(call.Args) > 1 && calls(call, function) && files.Position(call.Lparen).Line == line {
			found = append(found, call.Args[1])
		}
	}
	if len(found) != 1 {
		return ""
	}
	text := string(source[files.Position(found[0].Pos()).Offset:files.Position(found[0].End()).Offset])
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return strings.Join(lines, " ")
}

func calls(call *ast.CallExpr, function string) bool {
	name, _ := call.Fun.(*ast.Ident)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	return name != nil && name.Name == function
}
