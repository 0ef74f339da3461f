package mtx_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/examples/internal/mtx"
)

const (
	general   = "%%MatrixMarket matrix coordinate real general\n"
	symmetric = "%%MatrixMarket matrix coordinate real symmetric\n"
	plain     = symmetric + "% a comment\n3 3 3\n1 1 4\n3 1 -1\n2 2 50\n"
)

func entry(row, col int, value float64) mtx.Entry { return mtx.Entry{Row: row, Col: col, Value: value} }

func read(t *testing.T, text string) *mtx.Matrix {
	t.Helper()
	m, err := mtx.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestSpellingsOfOneMatrix(t *testing.T) {
	want := &mtx.Matrix{Rows: 3, Cols: 3, Entries: []mtx.Entry{entry(0, 0, 4), entry(0, 2, -1), entry(1, 1, 50), entry(2, 0, -1)}}
	for name, text := range map[string]string{
		"plain":            plain,
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":              "\uFEFF" + plain,
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"Latin-1 comment":  strings.Replace(plain, "a comment", "caf\xe9", 1),
		"upper case":       strings.ToUpper(plain),
		"blank lines":      "\n" + strings.ReplaceAll(plain, "\n", "\n \n"),
		"tabs":             strings.ReplaceAll(plain, " ", " \t"),
		"no last newline":  strings.TrimSpace(plain),
		"trailing comment": plain + "% end\n",
		"integer":          strings.Replace(plain, "real", "integer", 1),
		"hermitian":        strings.Replace(plain, "symmetric", "Hermitian", 1),
		"Fortran":          strings.Replace(plain, "50", "+.5D+02", 1),
		"upper triangle":   strings.Replace(plain, "3 1 -1", "1 3 -1", 1),
		"general":          general + "3 3 4\n3 1 -1\n2 2 50\n1 3 -1\n1 1 4\n",
		"duplicates":       symmetric + "3 3 5\n1 1 1\n3 1 2\n2 2 50\n1 1 3\n3 1 -3\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := read(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestLookUpInAPattern(t *testing.T) {
	m := read(t, "%%MatrixMarket matrix coordinate pattern general\n4 5 3\n4 5\n2 1\n2 3\n")
	if got, want := m.Band(1, 3), []mtx.Entry{entry(1, 0, 1), entry(1, 2, 1)}; !slices.Equal(got, want) {
		t.Errorf("Band(1, 3) = %v, want %v", got, want)
	}
	if len(m.Band(0, 1)) != 0 || len(m.Band(3, 4)) != 1 || m.At(3, 4) != 1 || m.At(1, 1) != 0 {
		t.Errorf("wrong look-ups in %v", m)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, c := range [][2]string{
		{"", "line 1: not a Matrix Market file"},
		{"\x1f\x8b\x08\x00", "line 1: not a Matrix Market file"},
		{strings.Repeat("x", 2<<20), "line 1: longer than"},
		{"%%MatrixMarket matrix array real general\n", `line 1: the format is "array"`},
		{"%%MatrixMarket matrix coordinate complex general\n", `line 1: the values are "complex"`},
		{"%%MatrixMarket matrix coordinate real skew-symmetric\n", `line 1: the matrix is "skew-symmetric"`},
		{"%%MatrixMarket matrix coordinate complex hermitian\n", `line 1: the values are "complex"`},
		{general, "line 1: want the numbers of rows"},
		{general + "-1 2 0\n", `line 2: the number of rows is "-1"`},
		{general + "2 99999999999 0\n", "line 2: the number of columns"},
		{symmetric + "2 3 0\n", "line 2: a symmetric matrix is square"},
		{general + "2 2 2\n1 1 1\n", "line 3: the file ends after 1 of the 2 entries"},
		{general + "2 2 1\n1 1 1\n\n2 2 1\n", "line 5: more entries than the 1"},
		{general + "2 2 1\n0 1 1\n", `line 3: the row is "0", not an integer from 1 to 2`},
		{general + "2 2 1\n1 3 1\n", `line 3: the column is "3"`},
		{general + "2 2 1\n1 1\n", "line 3: want a row, a column and a value"},
		{general + "2 2 1\n1 1 1 0\n", "line 3: want a row, a column and a value"},
		{general + "2 2 1\n1 1 1,5\n", `line 3: the value is "1,5"`},
		{general + "2 2 1\n1 1 NaN\n", `line 3: the value is "NaN"`},
		{general + "2 2 1\n1 1 1e999\n", `line 3: the value is "1e999"`},
		{general + "2 2 2\n1 1 1e308\n1 1 1e308\n", "line 4: the entries at this place add up"},
		{symmetric + "2 2 2\n2 1 1\n1 2 1\n", "line 4: the entry mirrors that of line 3"},
	} {
		if _, err := mtx.Read(strings.NewReader(c[0])); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.80q: got %v, want %s", c[0], err, c[1])
		}
	}
}

func TestALyingHeaderCostsNoMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := mtx.Read(strings.NewReader(general + "2000000000 2000000000 900000000000\n1 1 1\n"))
	read(t, general+"2000000000 2000000000 1\n1 1 1\n")
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 1<<20 {
		t.Errorf("got %v after allocating %d bytes", err, used)
	}
}

func TestReadFileNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.mtx")
	if _, err := mtx.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if err := os.WriteFile(path, []byte(general+"x\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := mtx.ReadFile(path); err == nil || !strings.HasPrefix(err.Error(), path+": line 2:") {
		t.Errorf("a bad file gave %v", err)
	}
}

func TestReadFileDecompresses(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(plain)); errors.Join(err, w.Close()) != nil {
		t.Fatal("compressing failed")
	}
	path, whole := filepath.Join(t.TempDir(), "A.mtx.gz"), packed.Bytes()
	readFile := func(data []byte) (*mtx.Matrix, error) {
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		return mtx.ReadFile(path)
	}
	if got, err := readFile(whole); err != nil || !reflect.DeepEqual(got, read(t, plain)) {
		t.Errorf("got %v, %v", got, err)
	}
	wrongSum := slices.Clone(whole)
	wrongSum[len(whole)-8]++
	for name, data := range map[string][]byte{"plain": []byte(plain), "empty": nil, "cut short": whole[:len(whole)-1], "damaged": wrongSum} {
		if _, err := readFile(data); err == nil || !strings.HasPrefix(err.Error(), path+": ") {
			t.Errorf("a file that is %s gave %v", name, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(plain)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := mtx.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, e := range m.Entries {
			if e.Row < 0 || e.Row >= m.Rows || e.Col < 0 || e.Col >= m.Cols || m.At(e.Row, e.Col) != e.Value {
				t.Fatalf("entry %v is out of place in %v", e, m)
			}
		}
	})
}
