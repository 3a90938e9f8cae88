package platform

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Path says how one field reads, where that differs from the usual: a scalar is compared as it is
// spelled, and null, "", {} and [] are absent. So are 0 and false, except in a *bool.
type Path struct {
	// Name spells list items as [], as in blockDevices[].ebs.iops.
	Name string
	// Aspect and Effect hold for everything below the path too. Effect is what its loss leads to.
	Aspect Aspect
	Effect string

	// Default tells the values that mean the same as absent.
	Default Test
	// Inert tells the values that make no difference to a machine, yet whose loss is reported.
	Inert Test
	// Present marks a field that means something even when it is empty.
	Present bool
	// Ignore leaves the field out.
	Ignore bool
	// SameAs is the name of a sibling that the value may move to.
	SameAs string

	// Show makes one field of everything below the path. With Parts, losses still name the part.
	Show  func(value any) string
	Parts bool
	// Pairs names the key and the value in the items of a list that is really a map. The first of a key counts.
	Pairs [2]string
	// Order gives the indexes of a list's items in an order that does not depend on their spelling.
	Order func(items []any) []int
}

// Test judges a field's value.
type Test func(env *Env, value string) bool

// Is holds for the given values.
func Is(values ...string) Test {
	return func(_ *Env, value string) bool { return slices.Contains(values, value) }
}

// Always holds for every value.
func Always(*Env, string) bool { return true }

// Vocabulary is how the JSON of one type reads.
type Vocabulary struct{ root func() *node }

// NewVocabulary takes the spelling of keys from T, and the rest from paths. A key that T lacks is
// still read. T may be any.
func NewVocabulary[T any](paths ...Path) *Vocabulary {
	return &Vocabulary{sync.OnceValue(func() *node {
		root := &node{}
		root.describe(reflect.TypeFor[T]())
		for _, path := range paths {
			n := root
			for step := range strings.SplitSeq(strings.ReplaceAll(path.Name, "[]", ".[]"), ".") {
				n = n.add(step)
			}
			n.Path = path
		}
		return root
	})}
}

// node is a place in a type. Children go by their key in lower case, and list items by "[]".
type node struct {
	Path
	key                 string
	children            map[string]*node
	isMap, optionalBool bool
}

var unknownNode = &node{}

func (n *node) child(key string) *node {
	if child := n.children[strings.ToLower(key)]; child != nil {
		return child
	}
	return unknownNode
}

func (n *node) add(key string) *node {
	if n.child(key) == unknownNode {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		n.children[strings.ToLower(key)] = &node{key: key}
	}
	return n.child(key)
}

func (n *node) describe(t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer:
		n.optionalBool = t.Elem().Kind() == reflect.Bool
		n.describe(t.Elem())
	case reflect.Slice:
		n.add("[]").describe(t.Elem())
	case reflect.Map:
		n.isMap = true
	case reflect.Struct:
		for field := range t.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case name == "" && field.Anonymous:
				n.describe(field.Type)
			case name != "" && name != "-":
				n.add(name).describe(field.Type)
			}
		}
	}
}
