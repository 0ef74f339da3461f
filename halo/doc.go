// Package halo keeps the ghost cells of a distributed array up to date.
//
// On a grid, an array is cut into blocks over a [comm.Cart]. Each rank holds its block in a
// [device.View] of any layout and backend, with a border of ghost cells that
// mirror its neighbours' blocks. An [Exchange] is planned once, and then
// refreshes the ghosts as often as needed, with no allocation:
//
//	ghosts, err := halo.New(grid, field, halo.Width(2))
//	err = ghosts.Update()
//
// To compute while the messages travel, call [Exchange.Start], work on
// [Exchange.Core], which needs no ghosts, call [Exchange.Wait], and finish with
// [Exchange.Rim].
//
// Blocks may differ in size, be empty, or be thinner than the border, which then
// reaches the blocks beyond. A periodic axis may have any number of ranks. Ghosts
// beyond the end of any other axis are left alone, for boundary conditions.
//
// For a mesh or a sparse matrix, [NewIrregular] takes the global indices that a rank owns
// and those that it needs. With either kind, [Exchange.Accumulate] adds the ghosts back
// to their owners.
package halo
