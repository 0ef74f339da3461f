module github.com/mpipe-go/mpipe/bench

go 1.27.0

require (
	github.com/mpipe-go/mpipe v0.0.0
	github.com/samber/lo v1.53.0
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/klauspost/cpuid/v2 v2.4.2 // indirect
	github.com/ugorji/go/codec v1.3.2 // indirect
	github.com/zeebo/xxh3 v1.2.1 // indirect
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	golang.org/x/tools v0.54.0 // indirect
)

replace github.com/mpipe-go/mpipe => ../

tool github.com/mpipe-go/mpipe/cmd/mpipe-gen
