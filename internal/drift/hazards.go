package drift

import (
	"cmp"
	"fmt"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	autoscalingLost = register(Rule{
		Name: "autoscaling-lost", Family: HazardFamily, Severity: Info,
		Fires: "Cluster API runs a set that is set up for autoscaling only in Machine API's terms.",
		Quiet: "From 5.0, a set that has Cluster API's own autoscaler annotations.",
	})
	drainSkipped = register(Rule{
		Name: "drain-skipped", Family: HazardFamily, Severity: Info,
		Fires: "Cluster API runs some machines and no CAPI Machine is labelled control plane, so it deletes them without draining their Nodes.",
		Quiet: "Clusters on which Cluster API runs no machine.",
	})
	userDataNotCopied = register(Rule{
		Name: "user-data-not-copied", Family: HazardFamily, Severity: Info,
		Fires: "Cluster API runs a set whose user-data Secret is not one that OpenShift copies to its namespace. Secrets are never read, so it may well exist.",
		Quiet: "`worker-user-data`.",
	})
)

// CopiedUserData is the one Secret that OpenShift copies into the Cluster API namespace.
const CopiedUserData = "worker-user-data"

// DrainHazard and its remedy are said wherever a machine may be deleted without a drain.
const (
	DrainHazard = "No CAPI Machine has the label " + object.CAPIControlPlaneLabel + ". Until one does, Cluster API neither drains nor deletes the Node of a machine that it removes."
	DrainRemedy = "Drain such Nodes yourself first, or put that label on a master that has a Cluster API twin."
)

// Autoscaled returns the bounds that a MachineAutoscaler, or its annotations, set in Machine API.
func Autoscaled(s *join.Set) (bounds string, ok bool) {
	if s.Autoscaler != nil {
		return fmt.Sprintf("%d to %d", s.Autoscaler.Scaler.Min, s.Autoscaler.Scaler.Max), true
	}
	o := cmp.Or(s.MAPI, s.CAPI)
	return o.Annotations[object.MAPIAutoscalerMin] + " to " + o.Annotations[object.MAPIAutoscalerMax], o.HasAnnotation(object.MAPIAutoscalerMax)
}

func (r *report) setHazards(s *join.Set) {
	if s.Side != object.CAPI || !s.CAPI.FullyDecoded() || !r.OnOpenShift(s.CAPI) {
		return
	}
	if bounds, ok := Autoscaled(s); ok && (!s.CAPI.HasAnnotation(object.CAPIAutoscalerMax) || !r.Converter.AtLeast(23)) {
		f := autoscalingLost.on(s.CAPI, "not autoscaled")
		f.relate(s.MAPI, s.Autoscaler)
		f.Field, f.Want, f.Got = "metadata.annotations["+object.CAPIAutoscalerMax+"]", bounds, s.CAPI.Annotations[object.CAPIAutoscalerMax]
		f.Message = fmt.Sprintf("It is set to autoscale from %s, but only in Machine API's terms, so autoscaling has probably stopped.", bounds)
		f.Remedy = "Flip it back, or scale it by hand. From 5.0 the autoscaler reads Cluster API's own min-size and max-size annotations."
		if s.MAPI != nil {
			f.Commands = []string{text.Command("machinetui", "flip", "machineset/"+s.Name, "--to", object.MAPI.Flag())}
		}
		r.add(f)
	}
	if secret := s.CAPI.Set.Template.UserData; secret != "" && secret != CopiedUserData {
		f := userDataNotCopied.on(s.CAPI, "user data")
		f.Field, f.Want, f.Got = "spec.template.spec.bootstrap.dataSecretName", CopiedUserData, secret
		f.Message = fmt.Sprintf("OpenShift copies only %s into %s. Unless someone copied %s, new machines probably cannot boot.", CopiedUserData, s.CAPI.Namespace, secret)
		f.Remedy = "Check that the Secret exists there, with the keys value and format."
		f.Commands = []string{text.Command("oc", "get", "secret/"+secret, "-n", s.CAPI.Namespace)}
		r.add(f)
	}
}

func (r *report) drainHazard(onCAPI int) {
	anchor := cmp.Or(r.CAPICluster, r.Infrastructure)
	if onCAPI == 0 || r.Drains || anchor == nil || !r.OnOpenShift(anchor) || !r.Listed(object.CAPIMachine, "") {
		return
	}
	f := drainSkipped.on(anchor, "CAPI does not drain")
	f.Field, f.Want, f.Got = "metadata.labels["+object.CAPIControlPlaneLabel+"]", "on a CAPI Machine", "on none"
	f.Message, f.Remedy = DrainHazard+" It is in charge of "+text.Count(onCAPI, "machine")+".", DrainRemedy
	r.add(f)
}
