// Package mtx reads sparse matrices in the Matrix Market coordinate format.
package mtx

import (
	"cmp"
	"slices"
)

// An Entry is one element of a matrix. Rows and columns count from 0.
type Entry struct {
	Row, Col int
	Value    float64
}

// A Matrix lists its entries by row and then by column, each place at most
// once. It takes no memory for its dimensions.
type Matrix struct {
	Rows, Cols int
	Entries    []Entry
}

// Band returns the entries of rows lo to hi-1, without copying them.
func (m *Matrix) Band(lo, hi int) []Entry {
	first, _ := m.find(lo, 0)
	end, _ := m.find(hi, 0)
	return m.Entries[first:end:end]
}

// At returns an element, which is 0 if it has no entry.
func (m *Matrix) At(row, col int) float64 {
	if k, ok := m.find(row, col); ok {
		return m.Entries[k].Value
	}
	return 0
}

func (m *Matrix) find(row, col int) (int, bool) {
	return slices.BinarySearchFunc(m.Entries, Entry{Row: row, Col: col}, byPlace)
}

func byPlace(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Col, b.Col))
}
