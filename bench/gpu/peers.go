package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

//go:embed peers.py
var peerScript string

var peerNames = [...]string{"cuBLAS (einsum)", "torch vecdot", "torch.compile"}

// timePeers returns each peer's time on each case.
func timePeers(python string, cases []testCase) ([][len(peerNames)]float64, error) {
	if python == "" {
		return nil, errors.New("-python is empty")
	}
	var shapes [][]any
	for _, c := range cases {
		shapes = append(shapes, []any{c.batch, c.length, c.columns()})
	}
	input, err := json.Marshal(shapes)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(python, "-c", peerScript)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", python, err)
	}
	var times [][len(peerNames)]float64
	if err := json.Unmarshal(output, &times); err != nil || len(times) != len(cases) {
		return nil, fmt.Errorf("%s printed %.200q, not a row for each shape", python, output)
	}
	return times, nil
}
