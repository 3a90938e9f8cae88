package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
)

// baseline holds the worst severity at which each symptom was seen before.
type baseline map[symptom]drift.Severity

// symptom is one object's part in a finding. Messages are left out, since they hold ages.
type symptom struct {
	rule, field string
	object      object.Key
}

func symptoms(f *drift.Finding) []symptom {
	all := []symptom{{rule: f.Rule, field: f.Field, object: f.Object.Key()}}
	for _, ref := range f.Related {
		all = append(all, symptom{rule: f.Rule, field: f.Field, object: ref.Key()})
	}
	return all
}

func newBaseline(findings []*drift.Finding) baseline {
	b := baseline{}
	for _, f := range findings {
		for _, s := range symptoms(f) {
			b[s] = max(b[s], f.Severity)
		}
	}
	return b
}

// has reports whether the finding was there before. One that has spread to another object, or grown worse, is new.
func (b baseline) has(f *drift.Finding) bool {
	for _, s := range symptoms(f) {
		if severity, seen := b[s]; !seen || severity < f.Severity {
			return false
		}
	}
	return true
}

// loadBaseline reads the output of check -o json, or else a dump.
func (a *app) loadBaseline(ctx context.Context, path string) (baseline, error) {
	if path == "-" {
		return nil, errors.New("give a file; standard input is for --from")
	}
	if report, ok := readCheckReport(path); ok {
		return baselineOf(report)
	}
	src, err := a.read(ctx, []string{path})
	if err != nil {
		return nil, fmt.Errorf("%w; give a dump of one cluster, or what check -o json printed for it", err)
	}
	defer src.Close()
	return newBaseline(src.Store.Snapshot().Findings()), nil
}

func readCheckReport(path string) (report checkJSON, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return report, false
	}
	defer func() { _ = file.Close() }()
	err = json.NewDecoder(file).Decode(&report)
	return report, err == nil && report.Findings != nil
}

func baselineOf(report checkJSON) (baseline, error) {
	if report.Version != jsonVersion {
		return nil, fmt.Errorf("this build reads reports of version %d, not %d; run check -o json again", jsonVersion, report.Version)
	}
	var findings []*drift.Finding
	for _, f := range report.Findings {
		severity, ok := severities[f.Severity]
		if !ok {
			return nil, fmt.Errorf("the finding on %s has the unknown severity %q; run check -o json again", f.Object, f.Severity)
		}
		findings = append(findings, &drift.Finding{Rule: f.Rule, Severity: severity, Object: f.Object, Related: f.Related, Field: f.Field})
	}
	return newBaseline(findings), nil
}
