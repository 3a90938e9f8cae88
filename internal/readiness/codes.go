package readiness

import "slices"

// Codes that a flip's plan treats specially.
const (
	MasterLoadBalancers = "master-load-balancers"
	LostLoadBalancers   = "lost-load-balancers"
)

// Code describes one Reason.Code.
type Code struct {
	Name string
	// Verdict is empty for a hazard of the whole cluster.
	Verdict Verdict
	// cause completes "3 sets blocked by".
	cause string
	// When is the manual's words on when the code is given.
	When string
}

// Codes lists every code, in the order of a report.
var Codes = []Code{
	{"no-sync-controller", Blocked, "a platform without a sync controller", "The release has no sync controller for the platform. A flip is accepted and never acted on."},
	{"no-reverse-sync", Blocked, "a sync that runs one way only", "The release cannot sync the platform from Cluster API, as on OpenStack from 4.22, so a flip back never starts."},
	{"no-mapi-twin", Blocked, "having no Machine API twin", "The object exists only in Cluster API, and a flip is requested on the MAPI twin."},
	{"control-plane-set", Blocked, "a ControlPlaneMachineSet", "A ControlPlaneMachineSet owns the machine."},
	{"owner", Blocked, "an owner", "A set has an owner, or a machine has one that is not its set."},
	{"taints", Blocked, "taints", "A Machine API object has taints."},
	{"dedicated-host", Blocked, "dedicated-host settings", "The other API cannot express the host settings, or refuses what they become."},
	{"load-balancers", Blocked, "load balancers", "A worker lists load balancers, or a master does not list exactly the cluster's."},
	{"conversion-error", Blocked, "a field that does not convert", "The converter refuses any other field."},
	{"rejected", Blocked, "a result that the other API rejects", "It converts, but the other API's schema or webhook refuses the result."},
	{"selector", Blocked, "a selector that misses its template", "A set's selector misses its template, now or once converted."},
	{"set-blocked", Blocked, "a set that has no mirror", "The machine's set has no mirror and does not convert."},
	{"provisioning", Blocked, "provisioning", "The machine has no instance yet."},
	{"failed", Blocked, "failure", "The machine has Failed."},
	{"deleting", Blocked, "deletion", "The object is being deleted."},
	{"mirror-terminating", Blocked, "a terminating twin", "The mirror or the infra machine has a `deletionTimestamp`, so a flip destroys instances."},
	{"migrating", Blocked, "a flip under way", "The object is Migrating."},
	{"not-synchronized", Blocked, "a failing sync", "`Synchronized` is False, for a cause that no other code names."},
	{"sync-behind", Blocked, "a mirror that is behind", "The latest generation is not mirrored yet."},

	{MasterLoadBalancers, Risky, "load balancers that would be lost", "A master lacks the label `cluster.x-k8s.io/control-plane`, so its flip to Cluster API drops its load balancers."},
	{LostLoadBalancers, Risky, "load balancers that are already lost", "A master on Cluster API lacks that label, so it would return to Machine API without load balancers."},
	{"loss", Risky, "values that would be lost", "A value is dropped or changes meaning, on the way or on the way back."},
	{"conversion-warning", Risky, "a conversion warning", "The converter ignores a field, with a warning."},
	{"autoscaling", Risky, "autoscaling that would stop", "The set autoscales in Machine API's terms, which are not translated."},
	{"user-data", Risky, "user data that is not copied", "The set's user-data Secret is not `worker-user-data`, the only one that is copied."},
	{"node-labels", Risky, "Node roles that would change", "Nodes would probably gain a role or move to another config pool."},
	{"stale-keys", Risky, "stale keys that would come alive", "The mirror has a label, annotation, hook or delete mark that the side in charge lacks."},
	{"unmirrored-machines", Risky, "machines that would be replaced", "A set has machines without a twin on the other side. It counts only its own API's, so it would make others in their place."},
	{"mirror-differs", Risky, "a mirror that differs", "The mirror that would take charge is not what its twin converts to."},
	{"no-way-back", Risky, "a result that cannot be flipped back", "The result does not convert back."},
	{"flip-pending", Risky, "a pending flip the other way", "The object is on the side asked for, but a flip away from it is armed."},
	{"unverified", Risky, "objects that cannot be seen", "Something that the verdict depends on is forbidden, missing, malformed or cut short."},

	{Name: "release", When: "The release predates the migration. The verdicts are for the newest."},
	{Name: "gate-off", When: "The `MachineAPIMigration` feature gate is off. The verdicts say what would happen with it on."},
	{Name: "drain-skipped", When: "No CAPI Machine is labelled control plane, so Cluster API does not drain Nodes."},
	{Name: "cluster-paused", When: "The CAPI Cluster is paused."},
	{Name: "unseen", When: "Kinds that the verdicts depend on are forbidden or were not collected."},
}

func (r Reason) rank() int {
	return slices.IndexFunc(Codes, func(c Code) bool { return c.Name == r.Code })
}

// Blocks reports whether the reason forbids the flip, as against making it risky.
func (r Reason) Blocks() bool { return r.rank() >= 0 && Codes[r.rank()].Verdict == Blocked }
