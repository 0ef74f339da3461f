package job

import _ "unsafe" // for linkname

// TrapExit makes os.Exit(0) panic, or stops doing so. A rank that left that
// way would otherwise end an unfinished job with the status of success. The Go
// project keeps this hook for use from outside (go.dev/issue/67401).
//
//go:linkname TrapExit internal/testlog.SetPanicOnExit0
func TrapExit(on bool)
