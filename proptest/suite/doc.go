// Package suite holds mpipe's own property tests. Each checks a package's
// public API against a small sequential model.
//
// They are seeded, and quick. For a long run on new cases:
//
//	RAPID_CHECKS=2000 RAPID_SEED=0 go test -timeout 0 -skip UnderMPI ./proptest/suite
package suite
