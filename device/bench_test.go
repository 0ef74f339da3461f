package device_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

func BenchmarkHost(b *testing.B)   { benchmark(b, open[device.Host](b)) }
func BenchmarkCUDA(b *testing.B)   { benchmark(b, open[device.CUDA](b)) }
func BenchmarkOpenCL(b *testing.B) { benchmark(b, open[device.OpenCL](b)) }

func benchmark[B device.Backend](b *testing.B, q *device.Queue[B]) {
	const n = 4096
	host := device.ViewOf(counting(0, n*n), n, n)
	v, w := must(device.Clone(q, host)), must(device.NewView[int64](q, n, n))
	few, grid := w.Index(0, 0).Slice(0, 0, 32), device.Grid{Groups: 1, Threads: 32}
	run := func(name string, elements int, job func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(8 * elements))
			check(b, job())
			check(b, q.Fence())
			b.ResetTimer()
			for range b.N {
				if err := job(); err != nil {
					b.Fatal(err)
				}
			}
			check(b, q.Fence())
		})
	}
	run("copy", n*n, func() error { return device.Copy(w, v) })
	run("transpose", n*n, func() error { return device.Copy(w, v.Transpose()) })
	run("pack", n*(n-2), func() error { return device.Copy(w.Slice(1, 0, n-2), v.Slice(1, 1, n-1)) })
	run("fill", n*n, func() error { return w.Fill(1) })
	if device.IsHost[B]() {
		return
	}
	run("upload", n*n, func() error { return device.Copy(w, host) })
	run("download", n*n, func() error { return device.Copy(host, v) })
	run("download few", 32, func() error { return device.Copy(host.Index(0, 0).Slice(0, 0, 32), few) })
	run("launch", 0, func() error {
		return q.Launch(addKernel, grid, device.Value(32), few.Arg(), device.Value(1), device.Value(1))
	})
}
