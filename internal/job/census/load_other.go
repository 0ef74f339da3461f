//go:build !unix

package census

import "os"

// load reads all of f.
func load(f *os.File) (contents []byte, release func(), err error) {
	info, err := f.Stat()
	if err != nil {
		return nil, nil, err
	}
	contents = make([]byte, info.Size())
	_, err = f.ReadAt(contents, 0)
	return contents, func() {}, err
}
