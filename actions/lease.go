package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
)

const (
	leaseRenewal = object.JobLeaseDuration / 5
	// leaseTimeout keeps a slow server from holding up a job's start or end for the sake of its Lease.
	leaseTimeout = object.JobLeaseDuration / 2
	// leaseSlots is how many jobs can show themselves in one namespace. Leases are reused and never deleted.
	// docs/rbac/write.yaml names each.
	leaseSlots = 8
)

var errNoFreeLease = errors.New("other jobs hold every Lease")

// announcer shows a running job to others. It is no lock: the job runs whether or not it has a Lease.
type announcer struct {
	*Run
	namespace string
	board     *progress.Board
	// lease is as the server last returned it, or nil while none is held.
	lease *coordinationv1.Lease
}

// announce takes a Lease for the run, and renews it until release is called with how the job ended.
func (r *Run) announce(ctx context.Context) (release func(error)) {
	s := r.store.Snapshot()
	job := object.Job{ID: r.id, Action: r.plan.Action.Name, User: r.user, Reason: r.options.Reason, Started: r.store.Now().UTC().Truncate(time.Second)}
	a := &announcer{Run: r, namespace: r.plan.Namespace(s), board: progress.NewBoard(job, r.plan.Plan, r.Status(), s)}
	renewing, cancel := context.WithCancel(ctx)
	// A request is seen through, lest it take the Lease after its release.
	requests := context.WithoutCancel(ctx)
	err := a.renew(requests)
	if err != nil {
		r.update(func(s *progress.Status) {
			s.Notices = append(s.Notices, "Others cannot see this job: "+a.explain(err)+".")
		})
	}
	var renewer errgroup.Group
	renewer.Go(func() (panicked error) {
		defer recoverAs(&panicked)
		for !apierrors.IsForbidden(err) && r.sleep(renewing, leaseRenewal) == nil {
			err = a.renew(requests)
		}
		return nil
	})
	return func(ending error) {
		cancel()
		_ = renewer.Wait() // The job's result does not rest on its Lease.
		a.release(requests, ctx.Err() != nil, ending)
	}
}

func (a *announcer) explain(err error) string {
	if apierrors.IsForbidden(err) {
		return "you may not get, create and patch Leases in " + a.namespace
	}
	return err.Error()
}

// renew publishes the job's progress, in the Lease that it holds or else in a free one.
func (a *announcer) renew(ctx context.Context) error {
	ctx, cancel := a.withTimeout(ctx, leaseTimeout)
	defer cancel()
	a.board.Update(a.Status(), a.clock.Now(), a.store.Now())

	if a.lease != nil {
		err := a.hold(ctx, a.lease)
		lost := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
		if !lost {
			return err
		}
		a.lease = nil
	}
	for _, name := range a.slots() {
		lease, err := a.writer.client.getLease(ctx, a.namespace, name)
		if err != nil {
			return err
		}
		held := object.LeaseExpiry(lease.Spec).After(a.store.Now())
		if held && *lease.Spec.HolderIdentity != a.id {
			continue
		}
		err = a.hold(ctx, lease)
		taken := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		if !taken {
			return err
		}
	}
	return errNoFreeLease
}

// slots names the Leases in the order in which to try them. That of an abandoned scale which this one takes up comes
// first, and those that show how another job failed or was abandoned come last.
func (a *announcer) slots() []string {
	own := a.board.Job
	order := map[string]int{}
	for _, lease := range a.store.Snapshot().Cluster.JobLeases {
		for _, job := range object.JobsOf([]*object.Object{lease}) {
			recent := a.store.Now().Sub(cmp.Or(job.Ended, job.Expires)) < object.JobTroubleShown
			switch {
			case lease.Namespace != a.namespace || job.ID == a.id || job.Outcome == string(journal.JobDone) || !recent:
			case job.Outcome == "" && job.Action == Scale.Name && a.plan.Job == nil && job.Covers(own.Targets...):
				order[lease.Name] = -1
			default:
				order[lease.Name] = 1
			}
		}
	}
	names := make([]string, leaseSlots)
	for slot := range names {
		names[slot] = fmt.Sprintf("machinetui-job-%d", slot)
	}
	slices.SortStableFunc(names, func(a, b string) int { return order[a] - order[b] })
	return names
}

func (a *announcer) hold(ctx context.Context, lease *coordinationv1.Lease) error {
	held := lease.DeepCopy()
	a.board.Job.Hold(held, a.store.Now())
	err := a.writer.client.saveLease(ctx, lease, held)
	if err == nil {
		a.lease = held
	}
	return err
}

func (a *announcer) release(ctx context.Context, interrupted bool, ending error) {
	if a.lease == nil {
		return
	}
	ctx, cancel := a.withTimeout(ctx, leaseTimeout)
	defer cancel()
	a.board.Update(a.Status(), a.clock.Now(), a.store.Now())
	outcome, why := a.outcome(interrupted, ending)
	a.board.Job.Outcome = string(outcome)
	a.board.Job.Ended = a.store.Now().UTC().Truncate(time.Millisecond)
	if why != nil {
		a.board.Job.Error = object.Announced(why.Error())
	}
	_ = a.hold(ctx, a.lease) // Failing that, it expires.
}

// getLease returns a Lease as the server has it, or a new one of that name.
func (c *client) getLease(ctx context.Context, namespace, name string) (*coordinationv1.Lease, error) {
	lease := &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: object.JobLeaseKind.Name},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
	}
	reply, _, err := c.do(ctx, c.leaseRequest(http.MethodGet, lease).Name(name))
	switch {
	case apierrors.IsNotFound(err):
		return lease, nil
	case err != nil:
		return nil, err
	}
	return lease, json.Unmarshal(reply, lease)
}

// saveLease creates a Lease, or patches it on the condition that it is still as it was read. The
// server's reply is read into wanted.
func (c *client) saveLease(ctx context.Context, read, wanted *coordinationv1.Lease) error {
	if read.ResourceVersion == "" {
		return c.exchange(ctx, c.leaseRequest(http.MethodPost, wanted).Param("fieldManager", object.FieldManager), wanted)
	}
	unversioned := read.DeepCopy()
	unversioned.ResourceVersion = "" // So the patch has it, as a precondition.
	patch, err := jsonpatch.CreateMergePatch(plan.Marshal(unversioned), plan.Marshal(wanted))
	if err != nil {
		return err
	}
	request := c.leaseRequest(http.MethodPatch, wanted).Name(wanted.Name).Param("fieldManager", object.FieldManager)
	reply, _, err := c.do(ctx, request.SetHeader("Content-Type", string(types.MergePatchType)).Body(patch))
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, wanted)
}

func (c *client) leaseRequest(verb string, lease *coordinationv1.Lease) *rest.Request {
	return c.rest.Verb(verb).AbsPath("/apis", lease.APIVersion).Namespace(lease.Namespace).Resource(object.JobLeaseKind.Resource)
}
