package cli

import (
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

type findingJSON struct {
	Rule string `json:"rule"`
	// Cause is equal for the findings that text and Markdown say once.
	Cause      string       `json:"cause"`
	Severity   string       `json:"severity"`
	Object     object.Ref   `json:"object"`
	Related    []object.Ref `json:"related"`
	Field      string       `json:"field"`
	Want       string       `json:"want"`
	Got        string       `json:"got"`
	Message    string       `json:"message"`
	Remedy     string       `json:"remedy"`
	Repairable bool         `json:"repairable"`
	InBaseline bool         `json:"inBaseline,omitempty"`
}

type checkJSON struct {
	Version  int           `json:"version"`
	Findings []findingJSON `json:"findings"`
	Ignored  int           `json:"ignored"`
	// Jobs are running now, here or elsewhere.
	Jobs []fleet.Job `json:"jobs"`
	coverageJSON
}

func (r *checkReport) document() checkJSON {
	document := checkJSON{
		Version:      jsonVersion,
		Findings:     []findingJSON{},
		Ignored:      r.snapshot.Totals.Ignored,
		Jobs:         orEmpty(r.snapshot.Jobs()),
		coverageJSON: r.coverage(),
	}
	causes := make(map[*drift.Finding]string, len(r.findings))
	for _, p := range drift.Problems(r.findings) {
		for _, f := range p.Findings {
			causes[f] = p.ID
		}
	}
	for _, f := range r.findings {
		document.Findings = append(document.Findings, findingJSON{
			Rule:       f.Rule,
			Cause:      causes[f],
			Severity:   f.Severity.String(),
			Object:     f.Object,
			Related:    orEmpty(f.Related),
			Field:      f.Field,
			Want:       f.Want,
			Got:        f.Got,
			Message:    f.Message,
			Remedy:     r.look.Remedy(f),
			Repairable: f.Repairable(),
			InBaseline: r.baseline.has(f),
		})
	}
	return document
}
