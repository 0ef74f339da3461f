package device

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/gpu/fault"
)

// A faultRecord is where a queue's generated kernels report a failure, such as an
// index out of range. The queue's mu guards it.
//
// The record is in device memory. It is copied to the host before each point of the
// stream that can be waited for, so no wait ends without seeing an earlier failure.
type faultRecord struct {
	device, host driver.Block
	// unread says that a kernel that can fail was queued after the last copy.
	unread bool
	err    error
}

// faultRecordArg stands for the queue's record, as the first argument of a kernel.
var faultRecordArg = new(rareArg)

const faultRecordSize = int(unsafe.Sizeof(fault.Record{}))

// addFaultRecord appends the record to the arguments in q.call.
func (q *queue) addFaultRecord() error {
	f := &q.faults
	if f.host.Host == nil {
		var errDevice, errHost error
		f.device, errDevice = q.device.Alloc(faultRecordSize)
		f.host, errHost = q.device.AllocPinned(faultRecordSize)
		err := errors.Join(errDevice, errHost)
		if err == nil {
			err = q.resetFaultRecord()
		}
		if err != nil {
			return errors.Join(err, q.freeFaultRecord())
		}
	}
	q.call.Add(8, true, uint64(f.device.Handle))
	return nil
}

func (q *queue) resetFaultRecord() error {
	*(*fault.Record)(q.faults.host.Host) = fault.Record{}
	return q.stream.Zero(q.faults.device.Handle, faultRecordSize)
}

// readFaultRecord queues the copy of the record to the host, if it may have changed.
func (q *queue) readFaultRecord() error {
	f := &q.faults
	if !f.unread {
		return nil
	}
	f.unread = false
	return q.stream.Read(f.host.Host, f.device.Handle, 0, faultRecordSize)
}

// fault returns the failure that the copies so far have shown, if any.
func (q *queue) fault() error {
	f := &q.faults
	if r := (*fault.Record)(f.host.Host); f.err == nil && r != nil && atomic.LoadInt64(&r.Site) != 0 {
		// The copy that set Site may not be complete.
		if err := q.stream.Sync(); err != nil {
			return err
		}
		f.err = r.Err()
	}
	return f.err
}

// clearFault forgets a kernel's failure if it is the one that was reported.
func (q *queue) clearFault(reported error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed.Load() || !errors.Is(reported, q.faults.err) {
		return nil
	}
	q.faults.err = nil
	return errors.Join(q.stream.Sync(), q.resetFaultRecord())
}

func (q *queue) freeFaultRecord() (err error) {
	for _, block := range []driver.Block{q.faults.device, q.faults.host} {
		if block.Handle != 0 {
			err = errors.Join(err, q.device.Free(block))
		}
	}
	q.faults = faultRecord{}
	return err
}
