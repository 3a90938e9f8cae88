package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

type issueJSON struct {
	Field  string     `json:"field"`
	Detail string     `json:"detail"`
	Object object.Ref `json:"object"`
	// Rejected marks a warning that is ours and not the sync controller's: the target refuses the result.
	Rejected bool `json:"rejected,omitempty"`
}

type convertJSON struct {
	Version  int               `json:"version"`
	To       string            `json:"to"`
	Objects  []json.RawMessage `json:"objects"`
	Errors   []issueJSON       `json:"errors"`
	Warnings []issueJSON       `json:"warnings"`
	Losses   []issueJSON       `json:"losses"`
	Notes    []string          `json:"notes"`
}

func (a *app) convertCommand() *cobra.Command {
	var files []string
	var release string
	cmd := &cobra.Command{
		Use: "convert -f FILE", Short: "Show what sets and machines become in the other API",
		Long: `Converts every set and machine in the input as OpenShift's sync controller would, and reports
what is refused, rejected or silently lost. The Infrastructure, infra cluster and infra templates
are taken from the same input. It needs no cluster. Exits 1 if anything does not convert.`,
		Example: `  machinetui convert -f machineset.yaml
  oc get machinesets.machine.openshift.io,infrastructure -n openshift-machine-api -o yaml | machinetui convert -f - -o json`,
	}
	output := outputFlag(cmd, "yaml", "json")
	only := choiceFlag(cmd, "to", "", "convert only what goes to this API, where the input holds both", "", object.CAPI.Flag(), object.MAPI.Flag())
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "`path` to read (repeatable; - is standard input)")
	cmd.Flags().StringVar(&release, "release", "", "OpenShift `version` to convert as, such as 4.21 (default: the input's ClusterVersion, else the newest)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if files = slices.Concat(files, args, a.from); len(files) == 0 && isTerminal(a.stdin) {
			return errors.New("nothing to convert: pass -f FILE, or pipe YAML in")
		} else if len(files) == 0 {
			files = []string{"-"}
		}
		if release != "" && !releaseSyntax.MatchString(release) {
			return fmt.Errorf("--release: %q is no OpenShift version; write one such as 4.21", release)
		}
		how, done := a.dumpOptions()
		how.AllNamespaces = true
		d, err := dump.Load(cmd.Context(), files, how)
		if done(); err != nil {
			return err
		}
		a.sayProblems(d.Problems)
		document, err := a.convertAll(d.Objects, release, only.value)
		if err != nil {
			return err
		}
		if output.value == "json" {
			err = a.printJSON(document)
		} else {
			err = a.printConverted(document)
		}
		return found(err, len(document.Errors) > 0)
	}
	return cmd
}

var releaseSyntax = regexp.MustCompile(`^v?[4-9]\.\d+`)

func (a *app) convertAll(objects []*object.Object, release, only string) (convertJSON, error) {
	find := func(match func(*object.Object) bool) *object.Object {
		if i := slices.IndexFunc(objects, match); i >= 0 {
			return objects[i]
		}
		return nil
	}
	first := func(role object.Role) *object.Object {
		return find(func(o *object.Object) bool { return o.Role == role })
	}
	if version := first(object.ClusterVersion); version != nil {
		release = cmp.Or(release, version.Cluster.Version)
	}
	converter := convert.New(convert.Cluster{
		Infrastructure: first(object.Infrastructure), InfraCluster: first(object.InfraCluster), Version: release,
		MAPINamespace: a.connection.mapiNamespace, CAPINamespace: a.connection.capiNamespace,
	})
	d := convertJSON{jsonVersion, "", []json.RawMessage{}, []issueJSON{}, []issueJSON{}, []issueJSON{}, []string{}}
	note := func(s string) {
		if !slices.Contains(d.Notes, s) {
			d.Notes = append(d.Notes, s)
		}
	}
	for _, o := range objects {
		to := o.Role.Side().Other().Flag()
		if !o.Role.IsSet() && !o.Role.IsMachine() || only != "" && only != to {
			continue
		}
		if d.To = cmp.Or(d.To, to); d.To != to {
			note("the input holds both APIs, and each object is converted to the other; --to picks one direction")
		}
		infra := o.InfraKey()
		src := convert.Source{Object: o, Infra: find(func(other *object.Object) bool {
			return other.Key() == infra && (other.Namespace == o.Namespace || other.Namespace == "" || o.Namespace == "")
		})}
		report := converter.Assess(src)
		if o.CutShort || src.Infra != nil && src.Infra.CutShort {
			report = convert.Report{Result: convert.Result{Errors: []convert.Issue{{Field: "spec", Detail: "the text is cut short or broken; give the whole object"}}}}
		}
		record := func(into *[]issueJSON, issues []convert.Issue) {
			for _, issue := range issues {
				*into = append(*into, issueJSON{issue.Field, issue.Detail, o.Ref, issue.Rejected})
			}
		}
		record(&d.Errors, report.Errors)
		record(&d.Warnings, report.Warnings)
		record(&d.Losses, report.Losses)
		d.Objects = append(d.Objects, report.Objects...)
		for _, inferred := range report.Notes {
			note(inferred)
		}
		for _, issue := range report.Return {
			note(fmt.Sprintf("%s could not be flipped back: %s: %s", o.Ref, issue.Field, issue.Detail))
		}
	}
	if d.To == "" {
		return d, errors.New("the input has no MachineSet or Machine to convert in that direction")
	}
	return d, nil
}

func (a *app) printConverted(d convertJSON) error {
	var documents []string
	for _, o := range d.Objects {
		document, err := text.YAML(o)
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	if _, err := io.WriteString(a.stdout, strings.Join(documents, "---\n")); err != nil {
		return err
	}
	for _, note := range d.Notes {
		a.say("note: %s", text.Line(note))
	}
	for i, issues := range [][]issueJSON{d.Errors, d.Warnings, d.Losses} {
		for _, issue := range issues {
			a.say("%s: %s", [...]string{"error", "warning", "loss"}[i], text.Line(fmt.Sprintf("%s: %s: %s", issue.Object, issue.Field, issue.Detail)))
		}
	}
	if len(documents) > 0 {
		a.say("This YAML is for review. Never apply it where the source exists: two unpaused twins would fight over one instance.")
	}
	return nil
}
