package sim

import (
	"cmp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/object"
)

// The field managers of the real controllers.
const (
	syncManager        = "machine-api-migration"
	templateManager    = "MachineSetSyncController"
	mapiSetManager     = "machineset-controller"
	mapiMachineManager = "machine-controller-manager"
	nodelinkManager    = "nodelink-controller"
	capiManager        = "manager"
	capiSetManager     = "capi-machineset"
	capiInfraManager   = "capi-machineset-metadata"
	providerManager    = "cluster-api-provider-aws-controller"
	kubeletManager     = "kubelet"
	cloudManager       = "aws-cloud-controller-manager"
	configManager      = "machine-config-daemon"
)

const (
	syncFinalizer        = "sync.machine.openshift.io/finalizer"
	mapiMachineFinalizer = "machine.machine.openshift.io"
	capiMachineFinalizer = "machine.cluster.x-k8s.io"
	capiSetFinalizer     = "cluster.x-k8s.io/machineset"
	providerFinalizer    = "awsmachine.infrastructure.cluster.x-k8s.io"
)

const retryDelay = 200 * time.Millisecond

// controllers runs every stand-in on one job at a time. Each looks at the cache alone and writes
// only what differs; whatever changes, by its own hand or another's, queues the job again.
type controllers struct {
	cache
	api     api
	options Options
	now     func() time.Time
	queue   queue
	// converter is nil until it is needed, and again once the cluster's config changes.
	converter *convert.Converter

	// job is being reconciled. Once err is set, its further writes are skipped.
	job job
	err error

	stages map[job]stage
	// failures holds the last message of each object that fails to sync.
	failures map[itemKey]string
	// salt and born make the names of new Machines differ.
	salt string
	born map[string]int
}

type stage struct {
	name string
	ends time.Time
}

func newControllers(api api, options Options, now func() time.Time) *controllers {
	c := &controllers{
		api: api, options: options, now: now, queue: queue{queued: map[job]bool{}},
		stages: map[job]stage{}, failures: map[itemKey]string{}, born: map[string]int{},
	}
	c.cache = cache{items: map[itemKey]*item{}, linked: map[link]map[string]bool{}, buried: map[string]bool{}, changed: c.wake}
	return c
}

// wake queues the jobs that depend on an object.
func (c *controllers) wake(it *item) {
	add := func(to string, roles ...object.Role) {
		for _, role := range roles {
			for _, found := range c.find(role, to) {
				c.queue.add(job{role.IsSet(), found.Name})
			}
		}
	}
	switch it.Role {
	case object.MAPISet, object.CAPISet:
		c.queue.add(job{true, it.Name})
		// A Machine without a twin may be waiting for this set.
		for _, machine := range c.machinesOf(it.Name) {
			if c.twin(machine) == nil {
				c.queue.add(job{name: machine.Name})
			}
		}
	case object.MAPIMachine, object.CAPIMachine:
		c.queue.add(job{name: it.Name})
		c.queue.add(job{true, it.Owner("MachineSet")})
	case object.InfraMachine:
		add(it.Name, object.CAPIMachine)
	case object.InfraTemplate:
		add(it.Name, object.CAPISet)
	case object.Node:
		if id := it.Node.ProviderID; id != "" {
			for _, machine := range append(c.find(object.MAPIMachine, id), c.find(object.CAPIMachine, id)...) {
				c.wake(machine)
			}
		}
	case object.Infrastructure, object.InfraCluster, object.CAPICluster, object.ClusterVersion:
		c.converter = nil
		add("", object.MAPISet, object.CAPISet, object.MAPIMachine, object.CAPIMachine)
	}
}

// work does the next job, if one is ready.
func (c *controllers) work() bool {
	var ok bool
	if c.job, ok = c.queue.next(c.now()); !ok {
		return false
	}
	switch c.err = nil; {
	case !c.job.set:
		c.reconcileMachine(c.twins())
	case slices.ContainsFunc(c.machinesOf(c.job.name), func(m *item) bool { return c.queue.queued[job{name: m.Name}] }):
		c.queue.add(c.job) // A set goes after its Machines, so as to count them as they will be.
	default:
		c.reconcileSet(c.twins())
	}
	if c.err != nil {
		c.queue.addAt(c.job, c.now().Add(retryDelay))
	}
	if refused(c.err) {
		mapi, capi := c.twins()
		if it := cmp.Or(mapi, capi); it != nil {
			c.event(it, "Warning", "ReconcileError", controllerAgent, c.err.Error())
		}
	}
	return true
}

// twins are the job's two objects. Either may be nil.
func (c *controllers) twins() (mapi, capi *item) {
	if c.job.set {
		return c.get(object.MAPISet, c.job.name), c.get(object.CAPISet, c.job.name)
	}
	return c.get(object.MAPIMachine, c.job.name), c.get(object.CAPIMachine, c.job.name)
}

func (c *controllers) reconcileSet(mapi, capi *item) {
	if mapi.deleting() || capi.deleting() {
		c.retireSet(mapi, capi)
		return
	}
	c.adopt(mapi)
	if c.observe(mapi) {
		c.runMAPISet(mapi)
	}
	if c.observe(capi) {
		c.runCAPISet(capi)
	}
	c.sync(mapi, capi)
	c.migrate(mapi, capi)
}

func (c *controllers) reconcileMachine(mapi, capi *item) {
	if mapi.deleting() || capi.deleting() {
		c.retireMachine(mapi, capi)
		return
	}
	c.adopt(mapi)
	if c.observe(mapi) {
		c.runMAPIMachine(mapi)
	}
	if infra := c.infraOf(capi); c.observe(infra) && !infra.deleting() {
		c.runInfraMachine(infra, capi)
	}
	capiRuns := c.observe(capi)
	if capiRuns {
		c.runCAPIMachine(capi)
	}
	c.sync(mapi, capi)
	c.migrate(mapi, capi)
	c.linkNode(mapi, capi)
	if capiRuns && !capi.paused() {
		c.labelNode(capi)
	}
}

// observe is how an object's own controller starts: it reports whether the object is paused, and
// returns whether there is more to do.
func (c *controllers) observe(it *item) bool {
	if it == nil || c.ignored(it) {
		return false
	}
	if it.Role.Side() == object.CAPI {
		paused := condition{Type: object.Paused, Status: "False", Reason: "NotPaused"}
		if it.paused() {
			paused = condition{object.Paused, "True", "Paused", it.Kind + " has the " + object.CAPIPaused + " annotation"}
		}
		c.setStatus(capiManager, it, nil, paused)
	} else if side := it.Migration.Actual; side != "" {
		paused := condition{object.Paused, "False", "AuthoritativeAPIMachineAPI", "status.authoritativeAPI is " + string(side)}
		if it.paused() {
			paused.Status, paused.Reason = "True", "AuthoritativeAPINotMachineAPI"
		}
		c.setStatus(mapiMachineManager, it, nil, paused)
	}
	return !it.paused()
}

func (c *controllers) ignored(it *item) bool {
	if c.options.Ignore == nil || !c.options.Ignore(it.Kind, it.Name) {
		return false
	}
	c.queue.addAt(c.job, c.now().Add(retryDelay))
	return true
}

// lasted reports whether the job has been at a stage for one Step. If not, it comes back then.
func (c *controllers) lasted(name string) bool {
	if c.stages[c.job].name != name {
		c.stages[c.job] = stage{name, c.now().Add(c.options.Step)}
	}
	if ends := c.stages[c.job].ends; c.now().Before(ends) {
		c.queue.addAt(c.job, ends)
		return false
	}
	delete(c.stages, c.job)
	return true
}

// refused reports whether the server turned a write down, so that trying again will not help.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

func (it *item) deleting() bool { return it != nil && it.Deleting() }

// paused reports whether the object's own controller must leave it alone.
func (it *item) paused() bool {
	if it.Role.Side() == object.CAPI {
		return it.HasAnnotation(object.CAPIPaused)
	}
	return cmp.Or(it.Migration.Actual, it.Migration.Requested, object.MAPI) != object.MAPI
}

// machinesOf lists the Machines that a set owns, on both sides.
func (c *controllers) machinesOf(set string) []*item {
	return append(c.find(object.MAPIMachine, set), c.find(object.CAPIMachine, set)...)
}

func (c *controllers) twin(it *item) *item { return c.get(twinRole[it.Role], it.Name) }

// infraOf is the infra machine of a CAPI Machine or the template of a CAPI set. Either may be nil.
func (c *controllers) infraOf(capi *item) *item {
	switch {
	case capi == nil:
		return nil
	case capi.Set != nil:
		return c.get(object.InfraTemplate, capi.Set.Template.InfraRef.Name)
	}
	return c.get(object.InfraMachine, capi.Machine.InfraRef.Name)
}
