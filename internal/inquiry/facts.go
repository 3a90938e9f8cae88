package inquiry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinetui/machinetui/internal/object"
)

// facts are what the conventions of Kubernetes let anyone read from an object of any kind.
type facts struct {
	// references are what it points at, and claimants what it says has taken it.
	references, claimants []object.Ref
	providerIDs           []string
	status                status
}

// status has the fields under which controllers commonly report.
type status struct {
	ErrorMessage, FailureMessage, Error, Message     any
	Phase, State, PrintableStatus, ProvisioningState any
	Ready                                            any
	Conditions                                       []object.Condition
	Provisioning                                     struct{ State any }
	IPAddresses                                      struct{ Free *int }
	Deprecated                                       struct{ V1Beta1 struct{ FailureMessage any } }
}

func (g *graph) factsOf(o *object.Object) *facts {
	if f := g.facts[o]; f != nil {
		return f
	}
	f := &facts{}
	g.facts[o] = f
	if o.Role.Side() == object.MAPI {
		return f // Machine API has no references, and the rules read its status.
	}
	var spec struct {
		ProviderIDList []string
		// Some providers keep the status here, so that it is moved with the object.
		Status *status
	}
	spec.Status = &f.status
	// A field of another shape is skipped, and the rest is still read.
	_ = json.Unmarshal(o.Spec.Bytes(), &spec)
	_ = json.Unmarshal(o.Status.Bytes(), &f.status)
	f.providerIDs = spec.ProviderIDList
	for _, part := range [][]byte{o.Spec.Bytes(), o.Status.Bytes()} {
		var value any
		if json.Unmarshal(part, &value) == nil {
			f.findReferences(o.Namespace, "", value)
		}
	}
	// A control plane waits for the infrastructure, and that for bootstrap data, so the earlier step comes first.
	slices.SortStableFunc(f.references, func(a, b object.Ref) int {
		return cmp.Compare(slices.Index(laterSteps, a.Key().Role), slices.Index(laterSteps, b.Key().Role))
	})
	return f
}

var (
	laterSteps = []object.Role{object.ControlPlane, object.InfraMachine, object.InfraPool}
	claimKeys  = []string{"consumerRef", "claimRef", "claim", "machineRef"}
)

// findReferences takes for a reference any map that has a group, a kind and a name.
func (f *facts) findReferences(namespace, key string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			f.findReferences(namespace, key, item)
		}
	case map[string]any:
		ref := object.Ref{
			APIVersion: cmp.Or(word(value["apiVersion"]), word(value["apiGroup"])+"/"),
			Kind:       word(value["kind"]),
			Namespace:  cmp.Or(word(value["namespace"]), namespace),
			Name:       word(value["name"]),
		}
		switch {
		case ref.Kind == "" || ref.Name == "":
			for _, key := range slices.Sorted(maps.Keys(value)) {
				f.findReferences(namespace, key, value[key])
			}
		case !object.Linkable(ref.Group(), ref.Kind):
		case slices.Contains(claimKeys, key):
			f.claimants = append(f.claimants, ref)
		default:
			f.references = append(f.references, ref)
		}
	}
}

// word is the first of the values that is text.
func word(values ...any) string {
	for _, value := range values {
		if s, _ := value.(string); s != "" {
			return s
		}
	}
	return ""
}

var (
	settledState = regexp.MustCompile(`(?i)^(|running|ready|(externally )?provisioned|unmanaged|bound|active|succe\w+|available|completed?|` +
		`healthy|ok|poweredon|allocated|created|deployed)$`)
	// reportingKind matches the kinds that have a status, as against those that are only a record or a setting.
	reportingKind = regexp.MustCompile(`(Claim|Machine|VM|Server|Host|Instance|Cluster|ControlPlane)$`)
)

func hasStatus(o *object.Object) bool { return !o.Status.Unset() && !o.Status.Is("{}") }

// linkTo keeps what is abnormal about an object.
func (g *graph) linkTo(o *object.Object) object.Link {
	s := &g.factsOf(o).status
	link := object.Link{Ref: o.Ref, Deleted: o.Deleted, Failure: word(s.ErrorMessage, s.FailureMessage, s.Deprecated.V1Beta1.FailureMessage, s.Error)}
	conditions := o.Conditions
	if len(conditions) == 0 {
		conditions = s.Conditions
	}
	for _, c := range conditions {
		tellsOfDeletion := c.Type == clusterv1.DeletingCondition && c.True()
		if c.Abnormal(o.Role) || tellsOfDeletion {
			link.Conditions = append(link.Conditions, c)
		}
	}
	switch {
	case o.Role == object.Linked || o.Role == object.Host:
		link.State = s.abnormalState()
	case o.Machine != nil && o.Machine.Phase != "Running" && !o.Deleting():
		link.State = o.Machine.Phase
	case ownerless(o) && g.clusterOf(o).Deleting() && !o.Deleting():
		link.State = "left over, with no Machine to delete it"
	}
	link.RecoveredIn = g.recoveredIn(o, link.Conditions)
	if link.Well() && len(conditions) == 0 && g.silent(o) {
		link.Absence = object.Silent
	}
	return link
}

func ownerless(o *object.Object) bool { return o.Role == object.InfraMachine && len(o.Owners) == 0 }

// recoveredIn looks for an error that an infra machine copied from what it owns, and did not clear with it.
func (g *graph) recoveredIn(o *object.Object, abnormal []object.Condition) string {
	for _, child := range g.held[idOf(o.Ref)] {
		for _, c := range abnormal {
			if now := child.Condition(c.Type); o.Role == object.InfraMachine && c.False() && now.True() && now.Since.After(c.Since) {
				return child.Kind
			}
		}
	}
	return ""
}

func (s *status) abnormalState() string {
	state := word(s.PrintableStatus, s.Provisioning.State, s.ProvisioningState, s.Phase, s.State)
	switch {
	case s.IPAddresses.Free != nil && *s.IPAddresses.Free == 0:
		return "exhausted, with no free address"
	case !settledState.MatchString(state):
		return strings.TrimSuffix(state+": "+word(s.Message), ": ")
	case s.Ready == false:
		return strings.TrimSuffix("not ready: "+word(s.Message), ": ")
	default:
		return ""
	}
}

// silent reports whether a server holds the object, and no controller has written the status that its kind has.
func (g *graph) silent(o *object.Object) bool {
	statusRemoved := o.CutShort || o.Manifest && o.Managers != nil
	if hasStatus(o) || o.UID == "" || statusRemoved || strings.HasSuffix(o.Kind, "Template") {
		return false
	}
	if o.Role != object.Linked {
		return o.Role.ByProvider() || o.Role == object.Host
	}
	keptInSpec := bytes.Contains(o.Spec.Bytes(), []byte(`"status":`))
	return !keptInSpec && (g.reporting.Has(o.Kind) || reportingKind.MatchString(o.Kind))
}
