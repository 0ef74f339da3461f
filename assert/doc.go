// Package assert checks conditions across ranks.
//
// A check that fails on one rank alone leaves the others waiting for it. These
// are collective: every rank of the communicator calls them, and all learn the
// outcome together, in one exchange when nothing is wrong.
//
// [Any], [All], [Uniform] and [Differing] answer questions. [That] stops the
// job if a condition is false anywhere, and [Check] returns an error instead:
//
//	same, err := assert.Uniform(world, cfg)
//	assert.That(world, err == nil && same, "the ranks read different settings")
//
// [SetEnabled] switches That and Check off. [Abort] ends the job from one rank.
package assert
