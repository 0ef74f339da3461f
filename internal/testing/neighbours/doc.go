// Package neighbours tests mpipe beside what surrounds it: C and Python ranks, a
// C library in the same process, a second host, and a module that depends on it.
//
// The two-host job needs root, so it is the script twohosts.sh and not a test.
// Cross-compiling is slow, so it runs only with the test flag -cross.
package neighbours
