package actions

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Replicas is a number of machines, or a change to one.
type Replicas struct {
	Count int32
	// Relative makes Count a change, which may be negative.
	Relative bool
}

// From is the number that results for something that has current replicas.
func (r Replicas) From(current int32) int32 {
	if !r.Relative {
		return r.Count
	}
	return int32(min(int64(current)+int64(r.Count), math.MaxInt32))
}

// ParseScale reads N, +N or -N as an operator types it.
func ParseScale(s string) (Replicas, error) {
	s = strings.TrimSpace(s)
	n, err := strconv.ParseInt(s, 10, 32)
	switch {
	case s == "":
		return Replicas{}, errors.New("give the number of machines wanted, or a change such as +1 or -1")
	case errors.Is(err, strconv.ErrRange):
		return Replicas{}, fmt.Errorf("%s is too many machines", s)
	case err != nil:
		return Replicas{}, fmt.Errorf("%q is no count of machines: give a whole number, or a change such as +1 or -1", s)
	}
	return Replicas{Count: int32(n), Relative: s[0] == '+' || s[0] == '-'}, nil
}

// ParseReplicas reads a count as an operator types it. ParseScale also takes a change.
func ParseReplicas(s string) (int32, error) {
	replicas, err := ParseScale(s)
	if replicas.Relative {
		return 0, fmt.Errorf("%q is no count of machines: give a whole number, 0 or more", s)
	}
	return replicas.Count, err
}
