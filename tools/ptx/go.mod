module github.com/mpipe-go/mpipe/tools/ptx

go 1.27.0

require github.com/ebitengine/purego v0.11.3
