package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// WriterOptions says where a Writer writes.
type WriterOptions struct {
	// Config is nil for a source that has no server.
	Config *rest.Config
	Store  *fleet.Store
	// ReadOnly is why writes are forbidden, or empty. A read-only Writer has no client at all.
	ReadOnly string
	// Context is the kubeconfig context, for the journal.
	Context string
	// Flags lead oc and machinetui back to this cluster, in the commands that reverse a write.
	Flags []string
	// Journal is the journal's path. Empty keeps none, for a cluster that is not real.
	Journal string
}

// Writer carries out plans. It is safe for concurrent use.
type Writer struct {
	options WriterOptions
	client  *client
	server  string
	clock   clock.WithDelayedExecution

	mu     sync.Mutex
	denied map[object.Role]string
}

// NewWriter returns a writer for one cluster.
func NewWriter(options WriterOptions) (*Writer, error) {
	w := &Writer{options: options, clock: clock.RealClock{}}
	if options.Config == nil && options.ReadOnly == "" {
		w.options.ReadOnly = "there is no server to write to"
	}
	if w.options.ReadOnly != "" {
		return w, nil
	}
	address, _, err := rest.DefaultServerUrlFor(options.Config)
	if err != nil {
		return nil, err
	}
	address.User = nil
	w.server = address.String()
	w.client, err = newClient(options.Config, options.Store)
	return w, err
}

// Server is the address of the cluster, as the journal records it. It is empty where nothing can be written.
func (w *Writer) Server() string { return w.server }

// user is the name that the server knows us by, or empty if it will not say.
func (w *Writer) user(ctx context.Context) string {
	name, _ := w.client.whoAmI(ctx) // Servers before Kubernetes 1.28 cannot be asked, and no write depends on it.
	return name
}

// Refusal says why nothing can be written now, or returns "".
func (w *Writer) Refusal(s *fleet.Snapshot) string {
	stale, isStale := s.Stale()
	switch {
	case w.options.ReadOnly != "":
		return "read-only: " + w.options.ReadOnly
	case !s.Loaded:
		return "the cluster is still loading"
	case isStale:
		return "writes are off while the data is stale: " + stale.Reason
	default:
		return ""
	}
}

// LearnPermissions finds which of the two APIs' sets and machines this user may patch, so that a
// key can explain itself before it is pressed.
func (w *Writer) LearnPermissions(ctx context.Context, s *fleet.Snapshot) {
	if w.client == nil {
		return
	}
	samples := map[object.Role]*object.Object{}
	for g := range s.Groups.All() {
		var objects []*object.Object
		if g.Set != nil {
			objects = g.Set.Both()
		}
		if len(g.Machines) > 0 {
			objects = append(objects, g.Machines[0].Both()...)
		}
		for _, o := range objects {
			samples[o.Role] = o
		}
	}
	denied := map[object.Role]string{}
	for role, o := range samples {
		if allowed, err := w.client.permitted(ctx, "patch", o, ""); err == nil && !allowed {
			denied[role] = w.client.lacking("patch", o)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.denied = denied
}

// Denied says that the user may not patch objects of the role, if LearnPermissions found so.
func (w *Writer) Denied(role object.Role) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.denied[role]
}

// Preview rehearses a plan that could be sent now, and turns the server's objection into a refusal.
// It reports whether the plan was tried.
func (w *Writer) Preview(ctx context.Context, plan *Plan) (warnings []string, tried bool) {
	if len(plan.Refusals) > 0 || w.Refusal(w.options.Store.Snapshot()) != "" {
		return nil, false
	}
	warnings, err := w.Rehearse(ctx, plan)
	if err != nil {
		plan.Refusals = append(plan.Refusals, err.Error())
	}
	return warnings, true
}

// Rehearse dry-runs a plan on the server, and returns the warnings of admission. It changes nothing.
// The server accepts writes that a controller then undoes, so this proves only that they are allowed.
func (w *Writer) Rehearse(ctx context.Context, plan *Plan) ([]string, error) {
	if refusal := w.Refusal(w.options.Store.Snapshot()); refusal != "" {
		return nil, errors.New(refusal)
	}
	warnings := make([][]string, len(plan.Steps))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, step := range plan.Steps {
		group.Go(func() (err error) {
			defer recoverAs(&err)
			warnings[i], err = w.rehearse(ctx, step)
			return err
		})
	}
	err := group.Wait()
	return slices.Compact(slices.Concat(warnings...)), err
}

func (w *Writer) rehearse(ctx context.Context, step Step) ([]string, error) {
	_, warnings, err := w.client.send(ctx, step, []byte(step.Patch()), true)
	for i := range warnings {
		warnings[i] = step.Object() + ": " + warnings[i]
	}
	switch {
	case err == nil, step.dependent && apierrors.IsInvalid(err), step.create != nil && apierrors.IsAlreadyExists(err):
		return warnings, nil
	case step.object.Role == object.InfraMachine && apierrors.IsNotFound(err):
		return warnings, nil // It is being replaced, and is read again before the write.
	case apierrors.IsForbidden(err):
		// A webhook's denial is a 403 too.
		verb, name := "patch", step.object.Name
		if step.create != nil {
			verb, name = "create", ""
		}
		if allowed, reviewErr := w.client.permitted(ctx, verb, step.object, name); reviewErr == nil && !allowed {
			return nil, fmt.Errorf("forbidden: %s. Ask for the write role in docs/permissions.md", w.client.lacking(verb, step.object))
		}
	}
	return warnings, fmt.Errorf("the dry run on %s failed: %w", step.Object(), err)
}

// write journals a step, sends it and journals the outcome.
func (w *Writer) write(ctx context.Context, origin journal.Write, step Step, body []byte) (*object.Object, []string, error) {
	if refusal := w.Refusal(w.options.Store.Snapshot()); refusal != "" {
		return nil, nil, retryableError{errors.New(refusal)}
	}
	finish, err := w.journal(origin, step)
	if err != nil {
		return nil, nil, fmt.Errorf("the journal cannot be written, so the cluster was not either: %w", err)
	}
	// A write that has left is seen through even if the operator quits, so that its outcome is known.
	written, warnings, err := w.client.send(context.WithoutCancel(ctx), step, body, false)
	result := journal.Applied
	if err != nil {
		if result = journal.Failed; mayHaveApplied(err) {
			result, err = journal.Unknown, fmt.Errorf("%w: %w", errUnanswered, err)
		}
	} else {
		w.options.Store.Timeline.AddWrite(step.object, step.Purpose+" "+step.Patch())
	}
	if journalErr := finish(result, err); journalErr != nil {
		warnings = append(warnings, "the outcome could not be journalled: "+journalErr.Error())
	}
	return written, warnings, err
}

var errUnanswered = errors.New("the server did not confirm the write, which may or may not have been applied")

func mayHaveApplied(err error) bool {
	var status apierrors.APIStatus
	return !errors.As(err, &status) || status.Status().Code >= 500
}

func (w *Writer) journal(origin journal.Write, step Step) (finish func(journal.Result, error) error, err error) {
	if w.options.Journal == "" {
		return func(journal.Result, error) error { return nil }, nil
	}
	entry := origin
	entry.Context = w.options.Context
	entry.Server = w.server
	entry.Object = step.object.Ref
	entry.UID = step.object.UID
	entry.Changes = step.changes
	entry.Undo = w.undo(step)
	if step.create != nil {
		entry.Changes = []journal.Change{{Path: []string{"spec"}, New: step.object.Field("spec")}}
	}
	file := journal.Journal{Path: w.options.Journal}
	id, err := file.Begin(entry)
	return func(result journal.Result, cause error) error { return file.End(id, result, cause) }, err
}

// undo prefers a machinetui command, which checks the cluster as it then is, to the opposite patch.
func (w *Writer) undo(step Step) string {
	// The context is always named, since the current one may have changed by the time this is run.
	flags := w.options.Flags
	if w.options.Context != "" && !slices.Contains(flags, "--context") {
		flags = append(slices.Clone(flags), "--context", w.options.Context)
	}
	switch {
	case step.undo != nil:
		return text.Command(slices.Concat([]string{"machinetui"}, step.undo, flags)...)
	case step.reversible:
		return object.PatchCommand(step.object.Ref, step.reversal(), flags...)
	default:
		return ""
	}
}

// recoverAs turns a panic in a goroutine of ours into an error, as it would otherwise end the
// process with the terminal still in raw mode.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}
