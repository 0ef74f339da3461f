package comm_test

import (
	"fmt"
	"path/filepath"
	"runtime"
)

// caller returns the innermost line of a test that is outside main_test.go.
func caller() string {
	for skip := 1; ; skip++ {
		if _, file, line, _ := runtime.Caller(skip); filepath.Base(file) != "main_test.go" {
			return fmt.Sprintf("%s:%d", filepath.Base(file), line)
		}
	}
}

// below returns the line that is some lines below its caller.
func below(lines int) string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line+lines)
}
