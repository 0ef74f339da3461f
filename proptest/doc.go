// Package proptest tests parallel programs, on embedded ranks under plain go
// test and on real ones under mpiexec.
package proptest
