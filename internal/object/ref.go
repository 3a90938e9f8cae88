package object

import "strings"

// Ref names an object as commands and JSON output do.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// Group is the API group, empty for the core one.
func (r Ref) Group() string { return groupOf(r.APIVersion) }

// Resource is the group-qualified resource. A bare "machines" is ambiguous where both APIs are served.
func (r Ref) Resource() string { return KindOf(r.Group(), r.Kind).String() }

// String names the object for people: "MAPI Machine worker-a", "Node ip-10-0-1-2".
func (r Ref) String() string { return r.Noun() + " " + r.Name }

// Noun is the kind, with its API where both have a kind of that name.
func (r Ref) Noun() string {
	role := r.Key().Role
	if role.IsSet() || role.IsMachine() {
		return role.Side().Short() + " " + r.Kind
	}
	return r.Kind
}

func groupOf(apiVersion string) string {
	group, _, versioned := strings.Cut(apiVersion, "/")
	if !versioned {
		return ""
	}
	return group
}

// Key is the identity of the object referred to.
func (r Ref) Key() Key {
	return Key{Role: KindOf(r.Group(), r.Kind).Role, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// Key identifies an object, in any version of its API.
type Key struct {
	Role      Role
	Kind      string
	Namespace string
	Name      string
}

// LocalRef points at an object in the referrer's namespace.
type LocalRef struct{ Group, Kind, Name string }

// Key is the identity of the object referred to, which plays the given role.
func (r LocalRef) Key(role Role, namespace string) Key {
	return Key{Role: role, Kind: r.Kind, Namespace: namespace, Name: r.Name}
}
