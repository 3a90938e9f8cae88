// Package diff compares two snapshots of a fleet. It leaves out what changes on an idle cluster, and
// never takes an object of a kind that one side could not see for one that was added or removed.
package diff

import (
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Type says what became of an object.
type Type string

// The types of change, as JSON output spells them.
const (
	Added   Type = "added"
	Removed Type = "removed"
	Changed Type = "changed"
)

// Topic is what a change is about. Reports take the topics in this order.
type Topic uint8

// The topics.
const (
	// Membership is the topic of all that is Added or Removed.
	Membership Topic = iota
	Authority
	Replicas
	Template
	Placement
	// Settings is the rest of a set, a Machine or the cluster.
	Settings
	Nodes
)

func (t Topic) String() string {
	return [...]string{"Added and removed", "Authority", "Replicas", "Templates", "Placement", "Settings and state", "Nodes"}[t]
}

// Change is one object that came or went, or one field of an object that stayed.
type Change struct {
	Object object.Ref
	// Group is where the object is in the tree, or was.
	Group join.GroupID
	Type  Type
	Topic Topic
	// Field, Old and New are set if the Type is Changed. An empty value stands for an unset field.
	Field, Old, New string
}
