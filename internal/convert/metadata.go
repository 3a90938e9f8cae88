package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// MetadataToCAPI merges a MAPI Machine's two sets of metadata by the newest release's key rules.
// It adds no cluster name, hooks or pause.
func MetadataToCAPI(machine, node object.Metadata) object.Metadata {
	return keyRules{}.toCAPI(machine, node)
}

// MetadataToMAPI fills a MAPI Machine's two sets of metadata by the newest release's key rules.
// It adds no display keys. Of two roles it takes the first by name, where OpenShift takes either.
func MetadataToMAPI(metadata object.Metadata) (machine, node object.Metadata) {
	return keyRules{}.toMAPI(metadata)
}

// keyRules are one release's rules for label and annotation keys.
type keyRules struct{ release mapping.Release }

func (k keyRules) renamesDeleteMark() bool { return k.release.AtLeast(4, 20) }

func (k keyRules) rebuildsDisplayKeys() bool { return k.release.AtLeast(4, 21) }

func isCAPIKey(key string) bool { return strings.Contains(key, "cluster.x-k8s.io/") }

// isDisplayKey tells the keys in which Machine API shows facts about the instance.
func isDisplayKey(key string) bool {
	return key == object.MAPIInstanceTypeLabel || key == object.MAPIRegionLabel || key == object.MAPIZoneLabel || key == object.MAPIInstanceState
}

func (k keyRules) toCAPI(machine, node object.Metadata) (out object.Metadata) {
	for key, value := range machine.Labels {
		isRole := key == object.MAPIRoleLabel || key == object.MAPITypeLabel
		rebuilt := k.rebuildsDisplayKeys() && isDisplayKey(key)
		if !isRole && !rebuilt {
			put(&out.Labels, key, value)
		}
	}
	for _, key := range [...]string{object.MAPIRoleLabel, object.MAPITypeLabel} {
		if role, ok := machine.Labels[key]; ok {
			put(&out.Labels, object.NodeRolePrefix+role, "")
		}
	}
	for key, value := range machine.Annotations {
		renamed := key == object.MAPIDeleteMachine && k.renamesDeleteMark()
		rebuilt := key == object.MAPIInstanceState && k.rebuildsDisplayKeys()
		if !renamed && !rebuilt {
			put(&out.Annotations, key, value)
		}
	}
	if mark, ok := machine.Annotations[object.MAPIDeleteMachine]; ok && k.renamesDeleteMark() {
		put(&out.Annotations, object.CAPIDeleteMachine, mark)
	}
	for key, value := range node.Labels {
		put(&out.Labels, key, value)
	}
	for key, value := range node.Annotations {
		put(&out.Annotations, key, value)
	}
	return out
}

func (k keyRules) toMAPI(in object.Metadata) (machine, node object.Metadata) {
	for key, value := range in.Labels {
		if !isCAPIKey(key) {
			put(&node.Labels, key, value)
			if !strings.HasPrefix(key, object.NodeRolePrefix) {
				put(&machine.Labels, key, value)
			}
		}
	}
	if roles := rolesIn(in.Labels); len(roles) > 0 {
		put(&machine.Labels, object.MAPIRoleLabel, roles[0])
		put(&machine.Labels, object.MAPITypeLabel, roles[0])
	}
	for key, value := range in.Annotations {
		if !isCAPIKey(key) {
			put(&node.Annotations, key, value)
		}
	}
	machine.Annotations = maps.Clone(node.Annotations)
	if mark, ok := in.Annotations[object.CAPIDeleteMachine]; ok && k.renamesDeleteMark() {
		put(&machine.Annotations, object.MAPIDeleteMachine, mark)
	}
	return machine, node
}

// rolesIn lists the roles that Node role labels name, in order.
func rolesIn(labels map[string]string) []string {
	var roles []string
	for key := range labels {
		if role, ok := strings.CutPrefix(key, object.NodeRolePrefix); ok {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return roles
}

func put(into *map[string]string, key, value string) {
	if *into == nil {
		*into = map[string]string{}
	}
	(*into)[key] = value
}

func hookKey(hook object.Hook) string {
	if hook.Stage == object.PreDrain {
		return object.PreDrainHookPrefix + hook.Name
	}
	return object.PreTerminateHookPrefix + hook.Name
}

// hooksIn lists the hooks that annotations stand for, by name.
func hooksIn(annotations map[string]string) []object.Hook {
	var hooks []object.Hook
	for key, owner := range annotations {
		if name, ok := strings.CutPrefix(key, object.PreDrainHookPrefix); ok {
			hooks = append(hooks, object.Hook{Stage: object.PreDrain, Name: name, Owner: owner})
		} else if name, ok := strings.CutPrefix(key, object.PreTerminateHookPrefix); ok {
			hooks = append(hooks, object.Hook{Stage: object.PreTerminate, Name: name, Owner: owner})
		}
	}
	slices.SortFunc(hooks, func(a, b object.Hook) int { return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Name, b.Name)) })
	return hooks
}
