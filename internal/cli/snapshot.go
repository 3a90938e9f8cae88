package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

func (a *app) snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot FILE.tar.gz",
		Short: "Save the cluster's machines to a file, for --from and diff",
		Long: `Saves every set, Machine, Node and other object that machinetui checks, as a small archive that
--from reads to the same findings. It keeps only the text that an allow-list names, so no Secret,
user data or token is in it, and only you can read it. FILE may be - for standard output.

With --redact, names, addresses and IDs become random stand-ins that give the same findings.
Regions, zones, instance types, versions and times stay.`,
		Example: `  machinetui snapshot before.tar.gz
  machinetui diff before.tar.gz
  machinetui snapshot --from must-gather/ small.tar.gz
  machinetui snapshot --redact case.tar.gz`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return fmt.Errorf("give one file to save to, such as %s before.tar.gz", cmd.CommandPath())
			}
			return nil
		},
	}
	force := cmd.Flags().Bool("force", false, "replace the file if it exists")
	redact := cmd.Flags().Bool("redact", false, "replace names, addresses and IDs, to share the file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.snapshot(cmd.Context(), args[0], *force, *redact)
	}
	return cmd
}

func (a *app) snapshot(ctx context.Context, path string, force, redact bool) error {
	toStdout := path == "-"
	if toStdout && isTerminal(a.stdout) {
		return errors.New("an archive is not for a terminal; give a file, or redirect standard output")
	}
	if !toStdout {
		if err := checkDestination(path, force); err != nil {
			return err
		}
	}
	src, s, err := a.loadSettled(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	if err := report.CheckAccess(s); err != nil {
		return err
	}
	var archive bytes.Buffer
	done := a.busy("saving")
	err = src.Save(ctx, &archive)
	done()
	if err == nil && redact {
		err = a.redact(ctx, &archive)
	}
	if err != nil {
		return err
	}
	if toStdout {
		_, err := archive.WriteTo(a.stdout)
		return err
	}
	// Loading takes long enough for someone else to have made the file.
	if err := checkDestination(path, force); err != nil {
		return err
	}
	if err := writeAtomically(path, archive.Bytes()); err != nil {
		return cannotSave(path, err)
	}

	r := a.renderer()
	size := fmt.Sprintf("%d kB", (archive.Len()+999)/1000)
	saved := canvas.Of(themes.OK, r.OK+" Saved "+path)
	lines := []canvas.Line{a.subject(src, s).Heading(), r.Dotted(saved, canvas.Faint(size), canvas.Faint(src.AsOf()))}
	if redact {
		lines = append(lines, r.Paragraph(nil, themes.Faint, "Names, addresses and IDs are replaced. Regions, zones, instance types, versions and times are not.")...)
	}
	if unseen := report.Unseen(s); unseen != "" {
		lines = append(lines, r.Paragraph(nil, themes.Faint, "Unknown, and saved as unknown ("+unseen+").")...)
	}
	return a.print(lines...)
}

// redact replaces an archive with its redacted copy. It reads both back, since a rule may turn on a word
// that redaction does not know.
func (a *app) redact(ctx context.Context, archive *bytes.Buffer) error {
	defer a.busy("redacting")()
	var redacted bytes.Buffer
	var redaction errgroup.Group
	redaction.Go(func() error { return dump.Redact(ctx, &redacted, bytes.NewReader(archive.Bytes())) })
	before, err := a.conclusions(ctx, archive.Bytes())
	if err := cmp.Or(redaction.Wait(), err); err != nil {
		return err
	}
	after, err := a.conclusions(ctx, redacted.Bytes())
	if err != nil {
		return fmt.Errorf("the redacted snapshot cannot be read back, and is not saved: %w", err)
	}
	differing := sets.New[string]()
	for c := range sets.KeySet(before).Union(sets.KeySet(after)) {
		if before[c] != after[c] {
			differing.Insert(c.code)
		}
	}
	if len(differing) > 0 {
		a.say("warning: the redacted snapshot gives other results for %s; tell whoever reads it", text.List(sets.List(differing)))
	}
	*archive = redacted
	return nil
}

// conclusion is a finding, a readiness verdict or one of its reasons, without its object.
type conclusion struct {
	code     string
	cause    drift.Cause
	severity drift.Severity
	to       object.Side
	verdict  readiness.Verdict
}

// conclusions counts what check and readiness make of an archive.
func (a *app) conclusions(ctx context.Context, archive []byte) (map[conclusion]int, error) {
	src, err := source.Read(ctx, []string{"-"}, dump.Options{Stdin: bytes.NewReader(archive)}, a.sourceOptions())
	if err != nil {
		return nil, err
	}
	defer src.Close()
	s := src.Store.ExplainDrains(ctx)
	counts := map[conclusion]int{}
	if src.Incomplete || report.Unseen(s) != "" {
		counts[conclusion{code: "coverage"}]++
	}
	for _, f := range s.Findings() {
		counts[conclusion{code: f.Rule, cause: f.Cause, severity: f.Severity}]++
	}
	for _, to := range []object.Side{object.CAPI, object.MAPI} {
		assessment := readiness.Assess(s, to)
		reasons := assessment.Cluster
		for _, item := range assessment.Items {
			counts[conclusion{code: "readiness", to: to, verdict: item.Verdict}]++
			reasons = append(reasons, item.Reasons...)
		}
		for _, reason := range reasons {
			counts[conclusion{code: string(reason.Code), to: to}]++
		}
	}
	return counts, context.Cause(ctx)
}

// checkDestination refuses to lose a file, which may be the only record of how the cluster was.
func checkDestination(path string, force bool) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(path))
		if err != nil {
			return cannotSave(path, err)
		}
		return nil
	case err != nil:
		return cannotSave(path, err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a directory, link or device; give the name of a file, such as before.tar.gz", text.Line(path))
	case !force:
		return fmt.Errorf("%s exists, and is left as it is; give another name, or replace it with --force", text.Line(path))
	default:
		return nil
	}
}

func cannotSave(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot save %s: %w; choose a directory that you can write to", text.Line(path), err)
}

// writeAtomically leaves either the whole file, which only its owner can read, or whatever was there before.
func writeAtomically(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".machinetui-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
