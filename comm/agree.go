package comm

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// The flags of a record hold if they do on any rank.
const (
	// flagBad: an argument is bad, or two ranks disagree.
	flagBad = 1 << iota
	// flagLeft: the data did not ride along.
	flagLeft
	// flagInfers: a receiver waits to learn its counts.
	flagInfers
	// flagStrict: a receiver could reject the counts.
	flagStrict
	// flagHuge: a buffer is too long for a C int.
	flagHuge
)

// A record is a signature, a count and flags, followed by the data that rides.
const (
	signatureAt, countAt, flagsAt = 0, 8, 16
	headerBytes                   = 24
)

// An agreement merges the ranks' records. It implements transport.Merger.
type agreement struct {
	k             *collective
	record, spare []byte
}

var le = binary.LittleEndian

func mix(x uint64) uint64 {
	x = (x ^ x>>31 + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return x ^ x>>29
}

// signature sums hashes of all that the ranks must have in common, counts aside.
func (k *collective) signature() uint64 {
	sum := k.form.hash * uint64(2*k.Root+1)
	if k.elem != nil {
		sum += k.elem.Hash
	}
	if k.Op != nil {
		sum += k.Op.Hash
	}
	if k.detail != "" {
		sum += mix(xxh3.HashString(k.detail))
	}
	return sum
}

func (k *collective) flags() (flags uint64) {
	if k.bad != nil {
		return flagBad | flagLeft
	}
	if k.receives && k.infers {
		flags |= flagInfers
	}
	if k.receives && (!k.recv.Deferred() || k.recv.Partition().Displs != nil) {
		flags |= flagStrict
	}
	if k.Send.Len > 0 && k.Send.Size() > math.MaxInt32 || k.Recv.Len > 0 && k.Recv.Size() > math.MaxInt32 {
		flags |= flagHuge
	}
	return flags
}

func (a *agreement) begin(k *collective, signature, count, flags uint64) {
	if a.k == nil {
		a.k, a.record, a.spare = k, make([]byte, transport.MaxRecord), make([]byte, transport.MaxRecord)
	}
	a.record = a.record[:headerBytes]
	le.PutUint64(a.record[signatureAt:], signature)
	le.PutUint64(a.record[countAt:], count)
	le.PutUint64(a.record[flagsAt:], flags)
}

func (a *agreement) Record() []byte { return a.record }

func (a *agreement) Replace(all []byte) { a.record = append(a.record[:0], all...) }

func (a *agreement) Merge(other []byte, below bool) {
	k, own := a.k, a.record
	flags := le.Uint64(own[flagsAt:]) | le.Uint64(other[flagsAt:])
	count, theirs := int64(le.Uint64(own[countAt:])), int64(le.Uint64(other[countAt:]))
	switch {
	case le.Uint64(own[signatureAt:]) != le.Uint64(other[signatureAt:]):
		flags |= flagBad | flagLeft
	case k.Varying:
		count += theirs
	case count != theirs && min(count, theirs) >= 0:
		flags |= flagBad | flagLeft
	default:
		count = max(count, theirs)
	}
	ours, add := own[headerBytes:], other[headerBytes:]
	switch {
	case flags&flagLeft != 0 || !k.foldsOnTheWay() && len(ours)+len(add) > rideBytes:
		flags |= flagLeft
		a.record = own[:headerBytes]
	case len(add) == 0:
	case k.foldsOnTheWay():
		left, right := mem.Start(ours), mem.Start(add)
		if below {
			left, right = right, left
		}
		k.Op.Fold(mem.Start(ours), left, right, k.elem.Count(len(ours)))
	case below:
		a.record, a.spare = append(append(append(a.spare[:0], own[:headerBytes]...), add...), ours...), own
	default:
		a.record = append(own, add...)
	}
	le.PutUint64(a.record[countAt:], uint64(count))
	le.PutUint64(a.record[flagsAt:], flags)
}

// exchange merges all the ranks' records, and fails alike on all if it must.
func (a *agreement) exchange() (count int, flags uint64, err error) {
	k := a.k
	k.comm.link.Offer(&k.Collective)
	if err := transport.Butterfly(k.comm.link, &k.runner, a); err != nil {
		return 0, 0, err
	}
	if flags = le.Uint64(a.record[flagsAt:]); flags&flagBad != 0 {
		return 0, 0, k.explain()
	}
	return int(le.Uint64(a.record[countAt:])), flags, nil
}

// runChecked has the ranks agree, with the data riding along if it is short. A
// second agreement follows only if what a rank has learned could fail it.
func (k *collective) runChecked() error {
	// The count of a ReduceScatter with counts differs by rank; its detail has them all.
	count := uint64(k.count)
	switch {
	case k.Varying && k.bad == nil:
		count = k.balance()
	case k.Send.Counts != nil:
		count = 0
	}
	k.agreement.begin(k, k.signature(), count, k.flags())
	if k.sends && k.bad == nil {
		k.board()
	}
	agreed, flags, err := k.agreement.exchange()
	switch {
	case err != nil:
		return err
	case k.action != nil:
		return k.action(k)
	case k.Kind == transport.Barrier:
		return nil
	case k.count < 0 && !k.Varying:
		k.count = agreed
	}

	rode, infers := flags&flagLeft == 0, flags&flagInfers != 0
	recheck := infers && !rode
	if k.Varying && (infers || agreed != 0) {
		recheck = !rode || flags&flagStrict != 0
		if rode {
			k.learn(k.riderCounts())
		} else if err := k.exchangeCounts(); err != nil {
			return err
		}
	}
	k.sizeRecv()
	if recheck {
		k.second.begin(k, 0, 0, k.flags()|flagLeft)
		if _, flags, err = k.second.exchange(); err != nil {
			return err
		}
	}
	switch {
	case k.bad != nil:
		return k.bad
	case rode:
		return k.alight()
	}
	k.Huge, k.Met = flags&flagHuge != 0, true
	return k.comm.link.Collective(&k.runner, &k.Collective)
}
