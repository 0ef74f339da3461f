package csource

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	include  = regexp.MustCompile(`#include "(.*)"`)
	ptxEntry = regexp.MustCompile(`\.entry (\w+)\(([^)]*)\)`)
	ptxParam = regexp.MustCompile(`\.[bsuf](\d+) \w+(?:\[(\d+)\])?`)
)

func readWithIncludes(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return include.ReplaceAllStringFunc(string(text), func(line string) string {
		return readWithIncludes(t, filepath.Join(filepath.Dir(path), include.FindStringSubmatch(line)[1]))
	})
}

// NVIDIA's compiler is the oracle for the sizes of the parameters of mpipe's own kernels.
// OpenCL must read them alike, so that testing on it covers CUDA's checks too.
func TestAgreesWithPTX(t *testing.T) {
	programs := map[string]string{}
	for _, name := range []string{"../../pack", "../../stage"} {
		programs[name+".ptx"] = readWithIncludes(t, "../../walk.h") + readWithIncludes(t, name+".cu")
	}
	files, _ := filepath.Glob("../../../batch/kernels/ptx/*.ptx")
	for _, file := range files {
		words := strings.Split(strings.TrimSuffix(filepath.Base(file), ".ptx"), "_")
		macros := "#define BATCH_" + strings.ToUpper(words[1]) + "\n#define BATCH_STREAMS " + strconv.Itoa(len(words)-2) + "\n"
		programs[file] = macros + readWithIncludes(t, "../../../batch/kernels/"+words[0]+".cu")
	}
	for file, source := range programs {
		for _, entry := range ptxEntry.FindAllStringSubmatch(readWithIncludes(t, file), -1) {
			var got, want []int
			for _, p := range ptxParam.FindAllStringSubmatch(entry[2], -1) {
				bits, _ := strconv.Atoi(p[1])
				count, _ := strconv.Atoi(p[2])
				want = append(want, bits/8*max(count, 1))
			}
			cuda, _ := Read(withPrelude(t, source), entry[1], CUDA)
			opencl, _ := Read(withPrelude(t, source), entry[1], OpenCL)
			if cuda == nil || opencl == nil || !reflect.DeepEqual(cuda.Params, opencl.Params) {
				t.Fatalf("%s: %s is %v on CUDA and %v on OpenCL", file, entry[1], cuda, opencl)
			}
			for _, p := range cuda.Params {
				if p.View && p.Layout != "" {
					got = append(got, 8, 8)
				} else {
					got = append(got, len(p.Layout))
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s: %s has sizes %v, want %v", file, entry[1], got, want)
			}
		}
	}
}
