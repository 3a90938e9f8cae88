package drift

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

var metadataDrift = register(Rule{
	Name: "metadata-drift", Family: MetadataFamily, Severity: Warning, Grace: SettleGrace,
	Fires: "A label, annotation or taint is missing, different or left over between a template and its Nodes, or only the CAPI mirror " +
		"still has a hook, delete mark or taint.",
	Quiet: "[Keys that others set](#where-a-key-came-from), a Node's own taints, the controllers' bookkeeping, and a flip's copies.",
})

const (
	unknownOriginOptIn  = "its origin is unknown"
	unknownOriginRemedy = "Leave it if a person or a tool set it. Otherwise repair removes it, with --include-unknown."
	guardedRemedy       = "Admission guards this key on a mirror. Remove it once that side is authoritative."
	willHeal            = "This will heal when the controller next runs."
)

func (r *report) machineMetadata(s *join.Pair, m *join.Machine) {
	if m.Migrating() || s != nil && s.Migrating() {
		return
	}
	r.keysOnPaths(machinePaths(r.Cluster, s, m))
	r.taints(s, m)
	for _, key := range StaleHookAnnotations(s, m) {
		r.add(r.staleHookFinding(m, key))
	}
}

// StaleHookAnnotations lists the hooks and the delete mark that a MAPI Machine has lost and its mirror
// has kept. Unlike other bookkeeping, Cluster API acts on them once it is authoritative.
func StaleHookAnnotations(s *join.Pair, m *join.Machine) []string {
	if m.Side != object.MAPI || !m.MAPI.FullyDecoded() || !m.CAPI.FullyDecoded() || !m.MirrorCurrent() {
		return nil
	}
	lostHook := func(key, stage, prefix string) bool {
		name, isHook := strings.CutPrefix(key, prefix)
		return isHook && !slices.ContainsFunc(m.MAPI.Machine.Hooks, func(h object.Hook) bool { return h.Stage == stage && h.Name == name })
	}
	var keys []string
	for key := range m.CAPI.Annotations {
		lostMark := key == object.CAPIDeleteMachine && !m.MAPI.HasAnnotation(object.MAPIDeleteMachine)
		lost := lostMark || lostHook(key, object.PreDrain, object.PreDrainHookPrefix) || lostHook(key, object.PreTerminate, object.PreTerminateHookPrefix)
		fromMachine := m.MAPI.HasAnnotation(key) || m.MAPI.Machine.NodeMetadata.HasAnnotation(key)
		fromSet := s != nil && s.Side == object.CAPI && (!s.CAPI.FullyDecoded() || s.CAPI.Set.TemplateMetadata.HasAnnotation(key))
		if lost && !fromMachine && !fromSet {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (r *report) staleHookFinding(m *join.Machine, key string) Finding {
	f := metadataDrift.on(m.CAPI, "annotation left on mirror")
	f.MigrationOnly = true
	f.Cause = StaleMirrorAnnotation
	f.Key = key
	f.at("metadata.annotations["+key+"]", "", lookup(m.CAPI.Annotations, key).field())
	f.Since = lastWrite(m.MAPI, m.CAPI)
	f.keyDiffers(keyValue{}, lookup(m.CAPI.Annotations, key), false)
	f.Message = fmt.Sprintf("After a flip Cluster API would obey the annotation %s, which is left over on the CAPI mirror of %s. "+
		"This never heals: no controller removes it.", key, m.Name)
	f.Remedy = "Remove the annotation from the mirror."
	f.orCure(RemoveAnnotation, annotating(m.CAPI, key, nil))
	if predict.GuardedOnCAPIMirror(r.Cluster, object.Annotations, key) {
		f.advise(guardedRemedy, f.commands...)
	}
	return f
}

func (r *report) keysOnPaths(paths []propagationPath) {
	for i := range paths {
		p := &paths[i]
		for _, key := range p.keys() {
			if ControllerKey(key) {
				continue
			}
			if mismatches := p.findMismatches(key); len(mismatches) > 0 {
				r.add(r.keyFinding(p, key, mismatches))
			}
		}
	}
}

func (v keyValue) String() string {
	if !v.present {
		return "absent"
	}
	return strconv.Quote(v.text)
}

// field is how findings spell a value that may be absent.
func (v keyValue) field() string {
	if v.present && v.text == "" {
		return `""`
	}
	return v.text
}

func (r *report) keyFinding(p *propagationPath, key string, mismatches []mismatch) Finding {
	top := mismatches[0]
	f := metadataDrift.on(top.object, p.noun())
	f.Cause = p.cause()
	f.Key = key
	f.at(strings.Join(top.fieldPath(), ".")+"["+key+"]", top.want.field(), top.got.field())
	f.Since = p.lastWrite()
	f.Related = make([]object.Ref, 0, len(mismatches)-1)
	for _, m := range mismatches {
		f.relate(m.object)
	}
	if !top.heals && top.level == AtMachine {
		f.Grace = BriefGrace
	}
	if lacksEvidence(mismatches) {
		f.Severity = Info
	}
	holders := describeHolders(mismatches)
	f.Message = p.describe(key, holders, mismatches)
	f.keyDiffers(top.want, top.got, lacksEvidence(mismatches))
	f.sharedMessage = prognosis(mismatches)
	f.Fix = p.fix(key, mismatches)

	switch {
	case f.Fix.OptIn != "":
		f.Remedy = unknownOriginRemedy
	case len(f.Fix.Edits) > 0 && f.Fix.Removes:
		f.Remedy = fmt.Sprintf("Repair removes %s from %s.", key, holders)
		f.sharedRemedy = "Repair removes each key at every level that still has it."
	case len(f.Fix.Edits) > 0:
		f.Remedy = fmt.Sprintf("Repair sets %s=%s on %s.", key, top.want.field(), holders)
		f.sharedRemedy = "Repair sets each key on the Machines and their Nodes."
	case verdictOf(mismatches) == WillHeal:
		f.Remedy = "Only the sync controller may write this mirror. Check that it is running."
		f.commands = []string{operatorPods(nil)}
	case top.level == AtNode:
		f.Remedy = "Get the machine's sync working first. Until then Machine API puts the key back on the Node, from the mirror."
		f.commands = []string{object.Command("describe", p.subject.MAPI.Ref)}
	case p.machine != nil:
		f.Remedy = guardedRemedy
		f.commands = patchCommands(p.edits(key, top))
	case predict.MirrorTemplateLocked(r.Cluster):
		f.Remedy = "A mirror's template is locked, and the key is harmless until a flip back. After one, remove it there before the set makes a machine."
		f.commands = p.commandsForAll(key, mismatches)
	default:
		f.Remedy = "Remove the key from the mirror's template, or it takes effect on a flip back."
		f.commands = p.commandsForAll(key, mismatches)
	}
	return f
}
