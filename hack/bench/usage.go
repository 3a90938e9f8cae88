//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// clockTick is the unit of CPU time in /proc.
const clockTick = 10 * time.Millisecond

// usage is what a process has used up to a moment.
type usage struct {
	at                 time.Time
	cpu                time.Duration
	residentMB, peakMB float64
}

func usageOf(pid int) (usage, error) {
	u := usage{at: time.Now()}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return u, err
	}
	// The command's name, in brackets, may hold spaces. User and system time are 12th and 13th after it.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system int64
	if _, err := fmt.Sscan(fields[11]+" "+fields[12], &user, &system); err != nil {
		return u, err
	}
	u.cpu = time.Duration(user+system) * clockTick

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return u, err
	}
	for label, into := range map[string]*float64{"VmRSS:": &u.residentMB, "VmHWM:": &u.peakMB} {
		_, value, _ := strings.Cut(string(status), label)
		if _, err := fmt.Sscan(value, into); err != nil {
			return u, fmt.Errorf("reading %s of process %d: %w", label, pid, err)
		}
		*into /= 1024
	}
	return u, nil
}

// cpuSince is the share of one core used since an earlier reading, in per cent.
func (u usage) cpuSince(earlier usage) float64 {
	return 100 * float64(u.cpu-earlier.cpu) / float64(u.at.Sub(earlier.at))
}
