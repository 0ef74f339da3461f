package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"slices"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
)

// middleSlice returns the slice on rank 0. Each rank adds its patch to zeros.
func middleSlice(c *comm.Comm, own device.View[float64, device.Host], first [3]int) ([]float64, error) {
	n := *side
	slice := make([]float64, n*n)
	if i := n/2 - first[0]; i >= 0 && i < own.Extent(0) {
		patch := device.ViewOf(slice, n, n).Slice(0, first[1], first[1]+own.Extent(1)).Slice(1, first[2], first[2]+own.Extent(2))
		if err := device.Copy(patch, own.Index(0, i)); err != nil {
			return nil, err
		}
	}
	return slice, comm.Reduce(c, pipe.Of(slice), pipe.Of(slice), comm.Sum, 0)
}

// draw shades the slice from black, through red and yellow, to white at its hottest.
func draw(path string, slice []float64) error {
	palette := make(color.Palette, 256)
	for i := range palette {
		ramp := func(from int) uint8 { return uint8(min(max(3*(i-from), 0), 255)) }
		palette[i] = color.RGBA{ramp(0), ramp(85), ramp(170), 255}
	}
	n, hottest := *side, slices.Max(slice)
	zoom := max(1, 512/n)
	picture := image.NewPaletted(image.Rect(0, 0, n*zoom, n*zoom), palette)
	for p := range picture.Pix {
		if t := slice[p/picture.Stride/zoom*n+p%picture.Stride/zoom]; t > 0 {
			picture.Pix[p] = uint8(255 * (t / hottest))
		}
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}
