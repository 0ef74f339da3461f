package file

import "golang.org/x/sys/unix"

// startWriteback has the disk begin on some bytes, so that it works while the ranks collect the next.
func (h *handle) startWriteback(offset int64, bytes int) {
	_ = unix.SyncFileRange(int(h.system.Fd()), offset, int64(bytes), unix.SYNC_FILE_RANGE_WRITE) // Sync reports failures
}
