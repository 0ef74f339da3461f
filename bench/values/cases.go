//go:build unix

package main

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/strided"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/ser/portable"
)

type settings struct {
	Name           string
	Steps, Seed    int64
	Dt, Tol, Limit float64
	Rank           int32
	Verbose        bool
}

type record struct {
	ID       int64
	Name     string
	Position [3]float64
	Bonds    []int32
}

type field struct {
	Name string
	Data []float64
}

// A roundTrip encodes and decodes a value, and returns a tally of the result.
type roundTrip func() (float64, error)

type valueCase struct {
	name string
	// tally is what every contestant must return.
	tally                   float64
	exact, piped, msgpacked roundTrip
	// floor, if known, does only the copying that no codec can avoid.
	floor roundTrip
}

// valueCases are those of peers/cereal.cpp, in its order.
func valueCases() []valueCase {
	table := map[string]float64{}
	for i := range 1000 {
		table["key"+strconv.Itoa(i)] = float64(i)
	}
	var records []record
	var lists [][]int32
	for i := range 10_000 {
		one := []int32{int32(i)}
		records = append(records, record{int64(i), "record" + strconv.Itoa(i), [3]float64{1, 2, 3}, slices.Repeat(one, i%4)})
		lists = append(lists, slices.Repeat(one, 1+i%8))
	}
	floats := slices.Repeat([]float64{1.5}, 1_000_000)
	cases := []valueCase{
		newCase("8-field struct", settings{"conjugate-gradients", 1000, 42, 0.01, 1e-8, 5, 3, true},
			func(v *settings) float64 { return float64(int(v.Steps) + len(v.Name)) }),
		newCase("map of 1,000", table, func(v *map[string]float64) float64 { return float64(len(*v)) + (*v)["key7"] }),
		newCase("10,000 records", records, func(v *[]record) float64 { return float64(len(*v) + int((*v)[len(*v)-1].Bonds[2])) }),
		newCase("struct with 1M floats", field{"pressure", floats},
			func(v *field) float64 { return float64(len(v.Data)) + v.Data[len(v.Data)-1] }),
		newCase("10,000 short lists", lists, func(v *[][]int32) float64 { return float64(len(*v) + int((*v)[len(*v)-1][7])) }),
	}
	cases[1].floor = func() (float64, error) {
		got := make(map[string]float64, len(table))
		maps.Copy(got, table)
		return float64(len(got)) + got["key7"], nil
	}
	var got []float64
	message := make([]float64, len(floats))
	cases[3].floor = func() (float64, error) {
		dst, src := mem.Of(message), mem.Of(floats)
		strided.Move(dst.Bytes(), src.Bytes())
		got = slices.Clone(message)
		return float64(len(got)) + got[len(got)-1], nil
	}
	return cases
}

func newCase[T any](name string, v T, tally func(*T) float64) valueCase {
	var got T
	var data []byte
	through := func(format ser.Format) roundTrip {
		return func() (_ float64, err error) {
			if data, err = ser.Append(format, data[:0], &v); err == nil {
				err = ser.Decode(format, data, &got)
			}
			if err != nil {
				return 0, err
			}
			return tally(&got), nil
		}
	}
	piped := func() (float64, error) {
		if err := deliver(ser.Value(&v).Then(ser.Serialize()), ser.Value(&got).Then(ser.Serialize())); err != nil {
			return 0, err
		}
		return tally(&got), nil
	}
	return valueCase{name, tally(&v), through(ser.Serialize()), piped, through(portable.MessagePack()), nil}
}

// deliver does what a transport does, with one copy.
func deliver[T any](out, in *pipe.Buffer[byte, T]) error {
	sent, sendErr := out.SendSpan()
	defer sent.Release()
	in.SetRecvCount(sent.Len())
	room, recvErr := in.RecvSpan()
	defer room.Release()
	if err := errors.Join(sendErr, recvErr); err != nil {
		return err
	}
	from, to := bridge.Region(sent.Region), bridge.Region(room.Region)
	return in.Commit(copy(to.Bytes(), from.Bytes()))
}
