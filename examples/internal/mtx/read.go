package mtx

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxDim is the most rows or columns that a matrix may have.
const maxDim = math.MaxInt32

const maxLine = 1 << 20

// ReadFile is [Read] on a file, which it decompresses if the name ends in .gz.
// Its errors name the file.
func ReadFile(path string) (*Matrix, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	read := Read
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		read = readGzip
	}
	m, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func readGzip(r io.Reader) (*Matrix, error) {
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("not a gzip file, as its name says: %w", err)
	}
	return Read(unpacked)
}

// Read reads a real, integer or pattern matrix, in general or symmetric form. For
// such values, a hermitian matrix is a symmetric one. A pattern's entries are 1, a
// symmetric matrix gets both of its triangles, and entries at one place are added
// up. Errors name the line at fault. Read allocates only for the entries that it
// finds, whatever the header claims.
func Read(r io.Reader) (*Matrix, error) {
	p := parser{lines: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	p.lines.Buffer(nil, maxLine)
	p.lines.Split(scanLines)
	err := p.parse()
	switch failure := p.lines.Err(); {
	case errors.Is(failure, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: longer than %d bytes: this is not a Matrix Market file", p.line+1, maxLine)
	case failure != nil:
		return nil, failure
	case err != nil:
		return nil, fmt.Errorf("line %d: %w", max(p.line, 1), err)
	}
	return p.assemble()
}

// scanLines is [bufio.ScanLines] for lines that may also end in a lone CR.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if k := bytes.IndexAny(data, "\r\n"); k >= 0 && k+1 < len(data) && data[k] == '\r' && data[k+1] != '\n' {
		return k + 1, data[:k], nil
	}
	return bufio.ScanLines(data, atEOF)
}

type parser struct {
	lines              *bufio.Scanner
	line               int
	pattern, symmetric bool
	rows, cols, count  int
	records            []record
}

// A record is an entry and where it came from.
type record struct {
	Entry
	line     int
	mirrored bool
}

// next returns the words of the next line that has any, or nil at the end.
func (p *parser) next() []string {
	for p.lines.Scan() {
		p.line++
		if words := strings.Fields(p.lines.Text()); len(words) > 0 {
			return words
		}
	}
	return nil
}

// nextData is next without comments.
func (p *parser) nextData() []string {
	words := p.next()
	for words != nil && words[0][0] == '%' {
		words = p.next()
	}
	return words
}

func (p *parser) parse() error {
	if err := p.banner(p.next()); err != nil {
		return err
	}
	if err := p.size(p.nextData()); err != nil {
		return err
	}
	for k := range p.count {
		words := p.nextData()
		if words == nil {
			return fmt.Errorf("the file ends after %d of the %d entries that its header announces", k, p.count)
		}
		if err := p.entry(words); err != nil {
			return err
		}
	}
	if p.nextData() != nil {
		return fmt.Errorf("more entries than the %d that the header announces", p.count)
	}
	return nil
}

func (p *parser) banner(words []string) error {
	for k := range words {
		words[k] = strings.ToLower(words[k])
	}
	if len(words) != 5 || strings.TrimLeft(words[0], "%") != "matrixmarket" || words[1] != "matrix" {
		return errors.New(`not a Matrix Market file: unpacked, one starts like "%%MatrixMarket matrix coordinate real general"`)
	}
	format, field, symmetry := words[2], words[3], words[4]
	switch {
	case format != "coordinate":
		return fmt.Errorf("the format is %.20q: only coordinate is supported", format)
	case !slices.Contains([]string{"real", "double", "integer", "pattern"}, field):
		return fmt.Errorf("the values are %.20q: only real, integer and pattern are supported", field)
	case !slices.Contains([]string{"general", "symmetric", "hermitian"}, symmetry):
		return fmt.Errorf("the matrix is %.20q: only general, symmetric and hermitian are supported", symmetry)
	}
	p.pattern, p.symmetric = field == "pattern", symmetry != "general"
	return nil
}

func (p *parser) size(words []string) error {
	if len(words) != 3 {
		return fmt.Errorf("want the numbers of rows, columns and entries, got %.60q", strings.Join(words, " "))
	}
	var errs [3]error
	p.rows, errs[0] = integer("the number of rows", words[0], 0, maxDim)
	p.cols, errs[1] = integer("the number of columns", words[1], 0, maxDim)
	p.count, errs[2] = integer("the number of entries", words[2], 0, math.MaxInt)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if p.symmetric && p.rows != p.cols {
		return fmt.Errorf("a symmetric matrix is square, not %d × %d", p.rows, p.cols)
	}
	return nil
}

func (p *parser) entry(words []string) error {
	switch {
	case p.pattern && len(words) != 2:
		return fmt.Errorf("want a row and a column, got %.60q", strings.Join(words, " "))
	case !p.pattern && len(words) != 3:
		return fmt.Errorf("want a row, a column and a value, got %.60q", strings.Join(words, " "))
	}
	row, rowErr := integer("the row", words[0], 1, p.rows)
	col, colErr := integer("the column", words[1], 1, p.cols)
	value, valueErr := 1.0, error(nil)
	if !p.pattern {
		value, valueErr = finite(words[2])
	}
	if err := cmp.Or(rowErr, colErr, valueErr); err != nil {
		return err
	}
	p.records = append(p.records, record{Entry{row - 1, col - 1, value}, p.line, false})
	if p.symmetric && row != col {
		p.records = append(p.records, record{Entry{col - 1, row - 1, value}, p.line, true})
	}
	return nil
}

func integer(what, word string, lo, hi int) (int, error) {
	n, err := strconv.Atoi(word)
	if err != nil || n < lo || n > hi {
		return 0, fmt.Errorf("%s is %.30q, not an integer from %d to %d", what, word, lo, hi)
	}
	return n, nil
}

var fortranExponent = strings.NewReplacer("D", "e", "d", "e")

func finite(word string) (float64, error) {
	x, err := strconv.ParseFloat(fortranExponent.Replace(word), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) || strings.ContainsAny(word, "xX_") {
		return 0, fmt.Errorf("the value is %.30q, not a finite number such as -1.5e3", word)
	}
	return x, nil
}

// assemble sorts the records, and adds up those at one place in file order.
func (p *parser) assemble() (*Matrix, error) {
	slices.SortFunc(p.records, func(a, b record) int { return cmp.Or(byPlace(a.Entry, b.Entry), a.line-b.line) })
	entries := make([]Entry, 0, len(p.records))
	for k, r := range p.records {
		if k == 0 || byPlace(p.records[k-1].Entry, r.Entry) != 0 {
			entries = append(entries, r.Entry)
			continue
		}
		if before := p.records[k-1]; before.mirrored != r.mirrored {
			return nil, fmt.Errorf("line %d: the entry mirrors that of line %d: a symmetric file lists one triangle, so drop one or call the matrix general", r.line, before.line)
		}
		sum := &entries[len(entries)-1].Value
		if *sum += r.Value; math.IsInf(*sum, 0) {
			return nil, fmt.Errorf("line %d: the entries at this place add up to more than a float64 holds", r.line)
		}
	}
	return &Matrix{Rows: p.rows, Cols: p.cols, Entries: entries}, nil
}
