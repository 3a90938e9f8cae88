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
		Fires: "Cluster API runs a set that is set up for autoscaling only in Machine API's terms.",
		Quiet: "After 4.22, a set that has Cluster API's own autoscaler annotations.",
		many:  "%s have likely stopped autoscaling",
	})
	drainSkipped = register(Rule{
		Name: "drain-skipped", Family: HazardFamily, Severity: Info,
		Fires: "Cluster API runs some machines and no live CAPI Machine is labelled control plane, so it skips their drains and pre-drain hooks.",
		Quiet: "Clusters on which Cluster API runs no machine, and managed control planes.",
		many:  "%s do not drain their Nodes",
	})
	userDataNotCopied = register(Rule{
		Name: "user-data-not-copied", Family: HazardFamily, Severity: Info,
		Fires: "Cluster API runs a set whose user-data Secret OpenShift does not copy to its namespace. Secrets are never read, so it may well exist.",
		Quiet: "`worker-user-data`.",
		many:  "%s may lack their user data",
	})
)

func init() {
	setChecks.add(HazardFamily, (*report).setHazards)
	clusterWideChecks.add(HazardFamily, (*report).drainHazard)
}

func (r *report) setHazards(g *join.Group) {
	s := g.Set
	if s.Side != object.CAPI || !s.CAPI.FullyDecoded() || !r.OnOpenShift(s.CAPI) {
		return
	}
	if autoscaling := predict.SetAutoscaling(r.Cluster, s, s.Side); autoscaling.Lost {
		f := autoscalingLost.on(s.CAPI, "not autoscaled")
		f.relate(s.MAPI, s.Autoscaler)
		f.at("metadata.annotations["+object.CAPIAutoscalerMax+"]", autoscaling.Bounds.Max, s.CAPI.Annotations[object.CAPIAutoscalerMax])
		f.Message = fmt.Sprintf("Autoscaling (%s) of %s has probably stopped, with no alert: its bounds are in Machine API's terms.", autoscaling.Bounds, s.Name)
		f.Remedy = "Flip the set back, or scale it by hand. From 5.0 the autoscaler reads Cluster API's own min-size and max-size annotations."
		if s.MAPI != nil {
			f.Commands = []string{ours("flip", setTarget(s.ID), "--to", object.MAPI.Flag())}
		}
		r.add(f)
	}
	if secret := predict.UncopiedUserData(r.Cluster, s, s.Side); secret != "" {
		f := userDataNotCopied.on(s.CAPI, "user data")
		f.at("spec.template.spec.bootstrap.dataSecretName", predict.CopiedUserData, secret)
		f.Message = fmt.Sprintf("New machines of %s probably cannot boot, unless someone copied the Secret %s into %s. OpenShift copies only %s.",
			s.Name, secret, s.CAPI.Namespace, predict.CopiedUserData)
		f.detail = secret
		f.Remedy = "Check that the Secret exists there, with the keys value and format."
		f.Commands = []string{text.Command("oc", "get", "secret/"+secret, "-n", s.CAPI.Namespace)}
		r.add(f)
	}
}

// drainHazard is about OpenShift's own machines.
func (r *report) drainHazard() {
	anchor := cmp.Or(r.CAPICluster, r.Infrastructure)
	if r.onCAPI == 0 || anchor == nil || !r.OnOpenShift(anchor) || !r.Listed(object.CAPIMachine, "") {
		return
	}
	drain := predict.ClusterDrain(r.Cluster, join.GroupID{})
	if drain != predict.NoControlPlane {
		return
	}
	f := drainSkipped.on(anchor, "CAPI does not drain")
	f.at("metadata.labels["+object.CAPIControlPlaneLabel+"]", "on a CAPI Machine", "on none")
	f.Message = fmt.Sprintf("%s Cluster API runs %s.", predict.UndrainedWarning(drain), text.Count(r.onCAPI, "machine"))
	f.Remedy = predict.UndrainedRemedy
	if r.Listed(object.MAPIMachine, "") && r.ControlPlaneSet == nil {
		f.Commands = []string{text.Command("oc", "label", "machines.machine.openshift.io", "-n", object.MAPINamespace,
			"-l", object.MAPIRoleLabel+" in (master,control-plane)", object.CAPIControlPlaneLabel+"=")}
	}
	r.add(f)
}
