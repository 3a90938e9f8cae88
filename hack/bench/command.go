//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// cost is what a command took, in seconds, and how many lines it printed.
type cost struct {
	wall, cpu float64
	lines     int
}

// command runs the binary in dir, which is its home and holds its kubeconfig.
func (s settings) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "KUBECONFIG=" + filepath.Join(dir, "kubeconfig")}
	return cmd
}

// costOf runs a command once. Exit code 1, which is a finding or a refusal, is no error.
func (s settings) costOf(ctx context.Context, dir string, args ...string) (cost, error) {
	cmd := s.command(ctx, dir, args...)
	began := time.Now()
	output, err := cmd.CombinedOutput()
	state := cmd.ProcessState
	if code := state.ExitCode(); code != 0 && code != 1 {
		return cost{}, fmt.Errorf("%v: %w: %.300s", args, err, output)
	}
	return cost{wall: time.Since(began).Seconds(), cpu: (state.UserTime() + state.SystemTime()).Seconds(), lines: bytes.Count(output, []byte("\n"))}, nil
}

func (s settings) medianCost(ctx context.Context, dir string, args ...string) (cost, error) {
	var walls, cpus []float64
	for range s.runs {
		c, err := s.costOf(ctx, dir, args...)
		if err != nil {
			return cost{}, err
		}
		walls = append(walls, c.wall)
		cpus = append(cpus, c.cpu)
	}
	return cost{wall: median(walls), cpu: median(cpus)}, nil
}
