package dump

import (
	"bytes"
	"maps"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
)

var (
	placeholder = regexp.MustCompile(`^(?:\{\{.*\}\}|\$\{.*\}|\$\(.*\)|\$[A-Za-z_]\w*|<[^<>]+>|[A-Z]+(?:_[A-Z]+)+|__\w+__)$`)
)

// findPlaceholders lists the values at or below a node that are still to be filled in.
func findPlaceholders(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.ScalarNode && placeholder.MatchString(n.Value) {
		return []*yaml.Node{n}
	}
	var found []*yaml.Node
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if !isKey {
			found = append(found, findPlaceholders(child)...)
		}
	}
	return found
}

// unsetPlaceholders makes null the placeholders that stand where text cannot, such as in
// spec.replicas, and returns them. It changes nothing unless that makes the object well-formed.
func unsetPlaceholders(n *yaml.Node, wellFormed func() bool) []*yaml.Node {
	const maxPlaceholders = 200
	all := findPlaceholders(n)
	if len(all) == 0 || len(all) > maxPlaceholders {
		return nil
	}
	for _, p := range all {
		p.Tag = "!!null"
	}
	curable := wellFormed()
	var unset []*yaml.Node
	for _, p := range all {
		p.Tag = "!!str"
		if curable && !wellFormed() {
			p.Tag = "!!null"
			unset = append(unset, p)
		}
	}
	return unset
}

// served reports whether an object was ever on a server.
func served(o *object.Object) bool { return o.UID != "" || o.ResourceVersion != "" }

// statusNeverWritten reports whether managedFields prove that no controller has written a status yet.
func statusNeverWritten(o *object.Object, data []byte) bool {
	return o.Managers != nil && o.Role != object.Node && !bytes.Contains(data, []byte(`"f:status"`))
}

// isManifest reports whether an object was written by hand, or exported with its status removed. One
// that merely has no status yet is live, and a rule may find that no controller attends to it.
func (doc *rawDocument) isManifest(o *object.Object, data []byte, from scan.Origin) bool {
	hasStatus := !o.Status.Unset() && !o.Status.Is("{}")
	switch {
	case hasStatus, o.Role == object.Event, doc.layout != noLayout:
		return false
	case !served(o) && o.Created.IsZero():
		return true
	case o.Managers != nil:
		return !statusNeverWritten(o, data)
	case o.Role.IsMachine():
		return o.Machine.ProviderID != ""
	default:
		return from != scan.Listed
	}
}

// lacksPart reports whether an object from a server has lost a part that its kind always has.
func (doc *rawDocument) lacksPart(o *object.Object, data []byte) bool {
	noStatus := o.Status.Unset()
	expectsStatus := served(o) && !statusNeverWritten(o, data)
	switch {
	case o.Role.Optional(), o.Role == object.CSR, o.Role == object.FeatureGate, o.Role == object.ClusterVersion:
		return false
	case isSetOrMachine(o.Role):
		// The status comes last, so without it only the spec can show that the text is whole.
		mayBeCut := !doc.Closed && (doc.layout == gatherLayout || !specEndsProperly(o))
		if noStatus && expectsStatus && mayBeCut {
			return true
		}
	case o.Role == object.Node, o.Role == object.ConfigPool, o.Role == object.Infrastructure:
		if noStatus && expectsStatus {
			return true
		}
	case o.Role == object.InfraMachine:
		if noStatus && bytes.Contains(data, []byte(`"f:status"`)) {
			return true
		}
	}
	specIsOptional := !noStatus && (o.Role == object.Node || o.Role == object.Infrastructure)
	// The uid comes last in metadata, so an object cut before it is told by its creation time.
	fromServer := served(o) || !o.Created.IsZero()
	return o.Spec.Unset() && !specIsOptional && fromServer
}

// specEndsProperly reports whether a set or Machine has the required field that oc prints near the end of its spec.
func specEndsProperly(o *object.Object) bool {
	var spec *object.MachineSpec
	if o.Role.IsSet() {
		spec = &o.Set.Template
	} else {
		spec = &o.Machine.MachineSpec
	}
	return spec.InfraRef.Name != "" || userDataRef.MatchString(spec.ProviderSpec)
}

var userDataRef = regexp.MustCompile(`"userData\w*":\{"name":`)

// maskedValue is a value that text.Masked takes for unknown.
const maskedValue = "xxxxxxxx"

// markAnonymized makes the values that Insights hid on a Node recognisable as unknown. Outside the
// keys of Kubernetes and OpenShift it blanks annotations, and it turns each character of a label to x.
func markAnonymized(node *object.Object) {
	node.Labels = maps.Clone(node.Labels)
	node.Annotations = maps.Clone(node.Annotations)
	for key, value := range node.Labels {
		if value != "" && strings.Trim(value, "x") == "" {
			node.Labels[key] = maskedValue
		}
	}
	for key, value := range node.Annotations {
		isProductKey := strings.Contains(key, "openshift.io/") || strings.Contains(key, "k8s.io/") || strings.Contains(key, "kubernetes.io/")
		if value == "" && !isProductKey {
			node.Annotations[key] = maskedValue
		}
	}
}
