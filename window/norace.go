//go:build !race

package window

import "github.com/mpipe-go/mpipe/internal/mem"

func noteAccess(*mem.Region, bool) {}
