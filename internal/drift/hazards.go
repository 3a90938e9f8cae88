package drift

import (
	"cmp"
	"fmt"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	autoscalingLost = register(Rule{
		Name: "autoscaling-lost", Family: HazardFamily, Severity: Info,
		Fires: "Cluster API runs a set whose bounds the autoscaler does not read or, after 4.22, such a flip is pending.",
		Quiet: "After 4.22, with the platform's `ClusterAPIMachineManagement` gate, Cluster API's own annotations.",
		many:  "%s have likely stopped autoscaling",
	})
	neverScalesDown = register(Rule{
		Name: "cannot-scale-down", Family: HazardFamily, Severity: Info,
		Fires: "The autoscaler drives a set that exists only in Cluster API, and so removes no Node.",
		Quiet: "A set that has a Machine API mirror.",
		many:  "%s are never scaled down",
	})
	drainSkipped = register(Rule{
		Name: "drain-skipped", Family: HazardFamily, Severity: Info,
		Fires: "No live CAPI Machine is labelled control plane, so Cluster API skips drains and pre-drain hooks.",
		Quiet: "Managed control planes, and clusters where it runs no machine.",
		many:  "%s do not drain their Nodes",
	})
	userDataNotCopied = register(Rule{
		Name: "user-data-not-copied", Family: HazardFamily, Severity: Info,
		Fires: "Cluster API runs a set whose user-data Secret OpenShift does not copy to its namespace. Secrets are never read, so it may well exist.",
		Quiet: "`worker-user-data`.",
		many:  "%s may lack their user data",
	})
)

func (r *report) setHazards(g *join.Group) {
	s := g.Set
	if !s.Authoritative().FullyDecoded() || !r.OnOpenShift(s.Authoritative()) {
		return
	}
	r.autoscalingHazards(s)
	if secret := predict.UncopiedUserData(r.Cluster, s, s.Side); secret != "" {
		f := userDataNotCopied.on(s.CAPI, "user data not copied")
		f.at("spec.template.spec.bootstrap.dataSecretName", predict.CopiedUserData, secret)
		f.Message = fmt.Sprintf("New machines of %s probably cannot boot, unless someone copied the Secret %s into %s. OpenShift copies only %s.",
			s.Name, secret, s.CAPI.Namespace, predict.CopiedUserData)
		f.detail = secret
		f.Remedy = "Check that the Secret exists there, with the keys value and format."
		f.commands = []string{text.Command("oc", "get", "secret/"+secret, "-n", s.CAPI.Namespace)}
		r.add(f)
	}
}

func (r *report) autoscalingHazards(s *join.Set) {
	o := s.Authoritative()
	autoscaling := predict.SetAutoscaling(r.Cluster, s, s.Side)
	if autoscaling.GrowsOnly {
		f := neverScalesDown.on(o, "never scales down")
		f.at("metadata.name", "a Machine API mirror of this name", "none")
		f.Message = fmt.Sprintf("The autoscaler (%s) will probably never shrink %s: it finds a Node's set through its MAPI Machine, "+
			"and the set exists only in Cluster API.", autoscaling.Bounds, s.Name)
		f.Remedy = "Scale it down by hand, or give it a mirror: a MAPI MachineSet of its name with authoritativeAPI: ClusterAPI."
		r.add(f)
	}
	if !autoscaling.Lost || s.Side == object.MAPI && autoscaling.Why != predict.FlipRequested {
		return
	}
	f := autoscalingLost.on(o, "autoscaling stopped")
	f.relate(s.Mirror(), s.Autoscaler)
	f.at("metadata.annotations["+object.CAPIAutoscalerMax+"]", autoscaling.Bounds.Max, o.Annotations[object.CAPIAutoscalerMax])
	cause := autoscaling.Why.String()
	switch autoscaling.Why {
	case predict.FlipRequested:
		f.at("spec.authoritativeAPI", string(object.MAPI), string(object.CAPI))
		f.Remedy = "Withdraw the request if the flip cannot finish, or scale the set by hand."
	case predict.BoundsOfOtherAPI:
		cause = "its bounds are in Machine API's terms"
		f.Remedy = "Flip the set back, or scale it by hand. From 5.0 the autoscaler reads Cluster API's own min-size and max-size annotations."
	default:
		f.Remedy = "Unless an autoscaler of your own drives it, scale it by hand, or run it on Machine API."
	}
	f.Message = fmt.Sprintf("Autoscaling (%s) of %s has probably stopped, with no alert: %s.", autoscaling.Bounds, s.Name, cause)
	if s.MAPI != nil && !s.Migrating() {
		f.commands = []string{ours("flip", setTarget(s.ID), "--to", object.MAPI.Flag())}
	}
	r.add(f)
}

// drainHazard is about OpenShift's own machines.
func (r *report) drainHazard() {
	anchor := cmp.Or(r.CAPICluster, r.Infrastructure)
	if r.counts.OnCAPI == 0 || anchor == nil || !r.OnOpenShift(anchor) || !r.Listed(object.CAPIMachine, "") {
		return
	}
	drain := predict.ClusterDrain(r.Cluster, join.GroupID{})
	if drain != predict.NoControlPlane {
		return
	}
	f := drainSkipped.on(anchor, "CAPI does not drain")
	f.at("metadata.labels["+object.CAPIControlPlaneLabel+"]", "on a CAPI Machine", "on none")
	f.Message = fmt.Sprintf("%s Cluster API runs %s.", predict.UndrainedWarning(drain), text.Count(r.counts.OnCAPI, "machine"))
	f.Remedy = predict.NoControlPlaneRemedy(r.Cluster)
	if r.Listed(object.MAPIMachine, "") && predict.MasterLabelRestoresDrains(r.Cluster) {
		f.Cure = Cure{Kind: RestoreDrains, Object: anchor.Ref}
		f.commands = []string{ours("repair", "--all", "--rule", drainSkipped.Name)}
	}
	r.add(f)
}
