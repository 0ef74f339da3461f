// Package window lets ranks read and write each other's memory, with no call by its owner.
//
// Each rank gives a [Window] some elements. Accesses are made through an [Epoch], which lasts as
// long as a function, so that no lock or fence can be forgotten:
//
//	counter, err := window.New[int](world, 1)
//	err = counter.LockAll(func(e window.Epoch[int]) (err error) {
//		task, err = e.FetchAndOp(1, 0, 0, comm.Sum)
//		return err
//	})
//
// An access is complete when it returns, at both ends. Between ranks of one machine it goes through
// shared memory. Between machines it is a message, which a goroutine of the owner serves.
package window
