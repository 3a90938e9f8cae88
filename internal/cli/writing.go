package cli

import (
	"errors"
	"fmt"
	"strings"
)

func needTargets(alternative string, given bool, args []string) error {
	switch {
	case given && len(args) > 0:
		return fmt.Errorf("give targets or %s, not both", alternative)
	case !given && len(args) == 0:
		return errors.New(strings.TrimSuffix("name a target, as machineset/NAME or machine/NAME, or pass "+alternative, ", or pass "))
	}
	return nil
}
