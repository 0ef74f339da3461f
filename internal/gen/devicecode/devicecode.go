// Package devicecode has the C text that goes round a translated kernel: Go's operations
// before it, and the loop that runs it after. The generator compiles that to PTX, and
// package launch passes it to a driver.
package devicecode

import "embed"

//go:embed *.h
var headers embed.FS

// A Pattern names the header that has a kernel's entry points.
type Pattern string

// The patterns, with their entry points.
const (
	For    Pattern = "for"    // run
	Reduce Pattern = "reduce" // run, finish
	Scan   Pattern = "scan"   // run, totals, prefixes
	Teams  Pattern = "teams"  // run
)

// Source returns the whole program of a translated kernel, less the prelude of package device.
func Source(pattern Pattern, translated string) string {
	read := func(name string) string {
		text, _ := headers.ReadFile(name + ".h") // all are embedded
		return string(text)
	}
	source := read("numbers") + translated
	if pattern == Scan {
		source += read(string(For))
	}
	return source + read(string(pattern))
}

// MaxResultSize limits the struct of a reduction's or a scan's results.
const MaxResultSize = 512

// GroupSize returns the most threads in a group of a reduction or a scan, whose results
// must fit in shared memory.
func GroupSize(resultSize int) int {
	if resultSize <= 120 {
		return 256
	}
	return 32
}

// ScanChunk is how many consecutive elements each thread of a scan takes at a time.
const ScanChunk = 8

// Math has the C name of each function of package math that devices have.
var Math = map[string]string{
	"Abs": "fabs", "Sqrt": "sqrt", "Cbrt": "cbrt", "Floor": "floor", "Ceil": "ceil", "Trunc": "trunc", "Round": "round", "RoundToEven": "rint",
	"Copysign": "copysign", "FMA": "fma", "Mod": "fmod", "Remainder": "remainder", "Hypot": "hypot", "Pow": "pow",
	"Exp": "exp", "Exp2": "exp2", "Expm1": "expm1", "Log": "log", "Log2": "log2", "Log10": "log10", "Log1p": "log1p",
	"Sin": "sin", "Cos": "cos", "Tan": "tan", "Asin": "asin", "Acos": "acos", "Atan": "atan", "Atan2": "atan2",
	"Sinh": "sinh", "Cosh": "cosh", "Tanh": "tanh", "Asinh": "asinh", "Acosh": "acosh", "Atanh": "atanh",
	"Erf": "erf", "Erfc": "erfc", "Gamma": "tgamma",
}
