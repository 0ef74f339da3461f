// Package ser makes any Go value a message.
//
// [Value] and [Serialize] make a pipe over a variable, which sends, receives
// and broadcasts. [Deserialize] makes a receive buffer with a value of its own:
//
//	err := comm.Bcast(world, pipe.Pipe(ser.Value(&cfg), ser.Serialize()), 0)
//
//	in := ser.Deserialize[Config]()
//	_, err = comm.Recv(world, in, comm.AnySource, 0)
//	cfg = in.Underlying()
//
// These are buffers of bytes that size themselves. [Each] and
// [DeserializeEach] have one value for each rank, and go with the collectives
// whose names end in v.
//
// # What arrives
//
// A value arrives exactly as it was sent, or the send fails with the path of
// the part at fault. That covers unexported fields, nil against empty, the
// bits of every float, and shared memory: pointers, maps and slices that
// shared or overlapped still do, cycles and pointers into the middle of a
// struct or slice included. Three things that belong to the sending process
// stay behind: a slice's spare capacity, a time's monotonic clock reading, and
// the state of a sync.Mutex or RWMutex, which arrives unlocked. A time in
// time.Local arrives in the receiver's.
//
// Interfaces may hold built-in types and those given to [Register]. A type
// that declares both MarshalBinary and UnmarshalBinary travels by them; methods
// that it only inherits from an embedded field apply to that field alone.
// Functions, channels, unsafe pointers and open files travel only when nil. A
// map is refused if two of its keys would be equal on arrival.
//
// An error whose type is not registered, such as one from errors.New, fmt.Errorf
// or errors.Join, arrives as another error with the same text, which wraps what
// the original wrapped. errors.Is matches it with any error of the original's
// type and text, such as io.EOF. Its fields and other methods stay behind, so
// errors.As finds only registered types.
//
// A receive replaces its destination whole. A message of another type, or a
// damaged one, is an error that leaves the destination as it was.
//
// The format is for Go ranks that have the same type definitions, word size
// and byte order. Package [github.com/mpipe-go/mpipe/ser/portable] has formats
// for other languages.
package ser
