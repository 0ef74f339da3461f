package file

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/samber/lo"
	"github.com/zeebo/xxh3"

	"github.com/mpipe-go/mpipe/comm"
)

// replace has the ranks fill a new file beside the one of that name, and then renames it. So the
// name always has a whole file. fill is collective.
func (g group) replace(name string, fill func(*handle) error) error {
	var r replacement
	if err := g.onRoot(func() error { return r.begin(name) }); err != nil {
		return err
	}
	partial, err := comm.BcastSlice(g.Comm, []byte(r.partial), 0)
	var h *handle
	if err == nil {
		h, err = g.open(string(partial), os.O_WRONLY)
	}
	if err == nil {
		var errSync error
		if err = fill(h); err == nil {
			errSync = h.Sync()
		}
		err = cmp.Or(err, g.firstError(cmp.Or(errSync, h.Close())))
	}
	if err == nil {
		err = g.onRoot(r.commit)
	}
	if err != nil && g.Rank() == 0 {
		_ = os.Remove(r.partial) // the next save tries again
	}
	return err
}

// A replacement is rank 0's part in that.
type replacement struct {
	name, partial string
	// old is nil if the name has no file yet.
	old fs.FileInfo
}

const partialSuffix = ".partial"

// begin creates the new file, and removes those that killed jobs have left for the same name.
func (r *replacement) begin(name string) (err error) {
	if name == "" {
		return badArgument("the file's name is empty")
	}
	if r.old, err = checkWritable(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.name = followLinks(name)
	dir, prefix := filepath.Dir(r.name), fmt.Sprintf(".mpipe-%016x-", xxh3.HashString(filepath.Base(r.name)))
	entries, _ := os.ReadDir(dir) // creating the file reports a bad directory
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), partialSuffix) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it only takes up room
		}
	}
	mode := fs.FileMode(0o666)
	if r.old != nil {
		mode = 0o600 // until it gets the old file's
	}
	r.partial = filepath.Join(dir, prefix+rand.Text()+partialSuffix)
	f, err := os.OpenFile(r.partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("no file can be made beside %s: %w", name, errors.Unwrap(err))
	}
	return f.Close()
}

// followLinks returns the path that a symbolic link leads to, which need not exist yet.
func followLinks(name string) string {
	const maxLinks = 255
	for range maxLinks {
		// The directory comes first, since a ".." in the path or the target may follow a link.
		dir, base := filepath.Split(name)
		if resolved, err := filepath.EvalSymlinks(cmp.Or(dir, ".")); err == nil {
			dir = resolved + string(filepath.Separator)
		}
		target, err := os.Readlink(dir + base)
		if err != nil {
			return dir + base
		}
		name = lo.Ternary(filepath.IsAbs(target), target, dir+target)
	}
	return name
}

// checkWritable refuses what a plain write would, since renaming asks only the directory.
func checkWritable(name string) (fs.FileInfo, error) {
	h, err := openHandle(nil, name, os.O_WRONLY)
	if err != nil {
		return nil, err
	}
	info, err := h.system.Stat()
	return info, cmp.Or(err, h.Close())
}

func (r *replacement) commit() error {
	if r.old != nil {
		if err := os.Chmod(r.partial, r.old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := os.Rename(r.partial, r.name); err != nil || runtime.GOOS == "windows" {
		return err
	}
	// The new name reaches the disk with its directory.
	dir, err := os.Open(filepath.Dir(r.name))
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // some file systems cannot sync one
	}
	return cmp.Or(err, dir.Close())
}
