package mem

// A Lazy is a [Device] whose elements are not stored anywhere: its Copy computes them from a
// container's, or brings them to their places there. A transport sees one only if it has asked
// for that.
type Lazy interface {
	Device
	// Home returns the device that has the container, or nil for the host.
	Home() Device
	// Stage returns a pointer that is the same in every operation on one pipe.
	Stage() any
	// PacksInPieces is [Region.PacksInPieces] for a region of this device.
	PacksInPieces(r, written *Region) bool
}

// Lazy returns the region's device if it is a [Lazy], and otherwise nil.
func (r *Region) Lazy() Lazy {
	if r.Device == nil {
		return nil
	}
	lazy, _ := r.Device.(Lazy)
	return lazy
}

// sameLazy reports whether a and b are the same elements of one lazy pipe.
func sameLazy(a, b *Region) bool {
	x, y := a.Lazy(), b.Lazy()
	return x != nil && y != nil && x.Stage() == y.Stage() && a.Len == b.Len && a.Offset == b.Offset
}

// A Routed is the loan of a region whose blocks were known only once it had been packed.
type Routed interface {
	// Counts returns the length of each block, or nil. There may be more blocks than the call has.
	// The slice is valid until the loan is released.
	Counts() []int
}

// RoutedCounts returns the counts of a region whose loan is a [Routed], and otherwise nil.
func (r *Region) RoutedCounts() []int {
	if routed, ok := r.Loan.(Routed); ok {
		return routed.Counts()
	}
	return nil
}

// RouteUse ends the errors for a route that does not suit its call.
const RouteUse = "a route gives its own counts to Alltoallv, Scatterv or NeighborAlltoallv"
