package watch

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/machinetui/machinetui/internal/object"
)

// scope says in which namespaces kinds are read.
type scope struct {
	// apis are the namespaces of the two APIs.
	apis object.Namespaces
	all  bool
	// other is a namespace besides those two, or empty.
	other string
}

func newScope(options Options) (scope, error) {
	for _, namespace := range []string{options.MAPINamespace, options.CAPINamespace, options.Namespace} {
		if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
			return scope{}, fmt.Errorf("%q is not a namespace: use lower-case letters, digits and hyphens", namespace)
		}
	}
	s := scope{apis: object.Namespaces{MAPI: options.MAPINamespace, CAPI: options.CAPINamespace}, all: options.AllNamespaces}
	if options.Namespace != s.apis.Of(object.MAPI) && options.Namespace != s.apis.Of(object.CAPI) {
		s.other = options.Namespace
	}
	return s, nil
}

// preferred lists where a kind is read if the user may. The empty namespace stands for all.
func (s scope) preferred(kind object.Kind) []string {
	if s.all || !namespaced(kind) {
		return []string{metav1.NamespaceAll}
	}
	return s.named(kind)
}

// named lists where a namespaced kind is read when that is not everywhere.
func (s scope) named(kind object.Kind) []string {
	if s.other != "" && !s.all {
		return []string{s.other}
	}
	var namespaces []string
	for _, side := range sidesOf(kind) {
		namespaces = append(namespaces, s.apis.Of(side))
	}
	if s.other != "" {
		namespaces = append(namespaces, s.other)
	}
	return slices.Compact(namespaces)
}

// sidesOf lists the APIs whose namespaces hold objects of a kind: none for a cluster-scoped one.
func sidesOf(kind object.Kind) []object.Side {
	if kind.Role == object.Event || kind.Role == object.Host || kind.Role == object.JobLease {
		return []object.Side{object.MAPI, object.CAPI}
	}
	if side := kind.Role.Side(); side != "" {
		return []object.Side{side}
	}
	return nil
}

func namespaced(kind object.Kind) bool { return len(sidesOf(kind)) > 0 }

// eventSelector leaves out the Events of workloads, which are nearly all of a cluster's. A field
// selector has no "or", and the server scans etcd once for each request for Events, so one
// request that excludes costs it less than one for each API of interest.
var eventSelector = strings.Join([]string{
	"involvedObject.kind!=Pod",
	"involvedObject.kind!=Node",
	"involvedObject.apiVersion!=v1",
	"involvedObject.apiVersion!=apps/v1",
	"involvedObject.apiVersion!=batch/v1",
	"involvedObject.apiVersion!=policy/v1",
	"involvedObject.apiVersion!=autoscaling/v2",
	"involvedObject.apiVersion!=coordination.k8s.io/v1",
	"involvedObject.apiVersion!=networking.k8s.io/v1",
	"involvedObject.apiVersion!=apps.openshift.io/v1",
	"involvedObject.apiVersion!=build.openshift.io/v1",
	"involvedObject.apiVersion!=operators.coreos.com/v1alpha1",
}, ",")

// fieldSelector is what the server is asked to narrow a kind to, or empty.
func fieldSelector(kind object.Kind) string {
	if kind.Role == object.Event {
		return eventSelector
	}
	return ""
}

// labelSelector is like fieldSelector. It keeps out the Leases that every Node renews all the while.
func labelSelector(kind object.Kind) string {
	if kind.Role == object.JobLease {
		return object.JobLabel
	}
	return ""
}

// relevant reports whether an object concerns machines, where a selector cannot tell.
func relevant(o *object.Object) bool {
	switch o.Role {
	case object.Operator:
		return slices.Contains(object.MachineOperators, o.Name)
	case object.JobLease:
		return o.HasLabel(object.JobLabel)
	case object.Event:
		return o.Event.Regarding.Key().Role != object.Unrelated
	default:
		return true
	}
}
