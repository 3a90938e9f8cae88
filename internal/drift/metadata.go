package drift

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var metadataDrift = register(Rule{
	Name: "metadata-drift", Family: MetadataFamily, Severity: Warning, Grace: SettleGrace,
	Fires: "A label, annotation or taint is missing, different or left over on its way from a deployment or set's template to the Machine, " +
		"mirror, infra machine and Node. There is one finding for each key, with a verdict: will heal, or never heals. " +
		"A hook or delete mark that only the CAPI mirror still has counts too. An extra key of unknown origin is only `info`.",
	Quiet: "Keys that a person or another controller set, going by `managedFields` and the `*-from-machine` records; " +
		"a Node's own keys and taints; the controllers' bookkeeping; copies that a flip makes between MAPI's two maps.",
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
	f := metadataDrift.on(m.CAPI, "annotation")
	f.Cause = StaleMirrorAnnotation
	f.Key = key
	f.at("metadata.annotations["+key+"]", "", lookup(m.CAPI.Annotations, key).field())
	f.Since = lastWrite(m.MAPI, m.CAPI)
	f.keyDiffers(keyValue{}, lookup(m.CAPI.Annotations, key), false)
	f.Message = fmt.Sprintf("Annotation %s is left over on the CAPI mirror; its Machine no longer asks for it. "+
		"This never heals, and Cluster API would obey it.", key)
	f.Remedy = "Remove the annotation from the mirror."
	if predict.GuardedOnCAPIMirror(r.Cluster, object.Annotations, key) {
		f.Remedy = guardedRemedy
	}
	f.Commands = []string{object.Command("annotate", m.CAPI.Ref, key+"-")}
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
	var involved []*object.Object
	for _, m := range p.maps() {
		involved = append(involved, m.object)
	}
	f.Since = lastWrite(involved...)
	for _, m := range mismatches {
		f.relate(m.object)
	}
	if !top.heals && top.level == AtMachine {
		f.Grace = BriefGrace
	}
	if lacksEvidence(mismatches) {
		f.Severity = Info
	}
	f.Message = p.describe(key, mismatches)
	f.keyDiffers(top.want, top.got, lacksEvidence(mismatches))
	f.sharedMessage = prognosis(mismatches)
	f.Fix = p.fix(key, mismatches)
	f.Commands = patchCommands(f.Fix.Edits)

	switch {
	case f.Fix.OptIn != "":
		f.Remedy = unknownOriginRemedy
	case len(f.Fix.Edits) > 0 && f.Fix.Removes:
		f.Remedy = fmt.Sprintf("Repair removes %s from %s.", key, describeHolders(mismatches))
		f.sharedRemedy = "Repair removes each key at every level that still has it."
	case len(f.Fix.Edits) > 0:
		f.Remedy = fmt.Sprintf("Repair sets %s=%s on %s.", key, top.want.field(), describeHolders(mismatches))
		f.sharedRemedy = "Repair sets each key on the Machines and their Nodes."
	case verdictOf(mismatches) == WillHeal:
		f.Remedy = "Only the sync controller may write this mirror. Check that it is running."
		f.Commands = []string{operatorPods(nil)}
	case p.machine != nil:
		f.Remedy = guardedRemedy
		f.Commands = patchCommands(p.edits(key, top))
	case predict.MirrorTemplateLocked(r.Cluster):
		f.Remedy = "A mirror's template is locked, and the key is harmless until a flip back. After one, remove it there before the set makes a machine."
		f.Commands = p.commandsForAll(key, mismatches)
	default:
		f.Remedy = "Remove the key from the mirror's template, or it takes effect on a flip back."
		f.Commands = p.commandsForAll(key, mismatches)
	}
	return f
}

func (p *propagationPath) commandsForAll(key string, mismatches []mismatch) []string {
	var edits []Edit
	for _, m := range mismatches {
		edits = append(edits, p.edits(key, m)...)
	}
	return patchCommands(edits)
}

// describeHolders lists the objects on which a key is wrong.
func describeHolders(mismatches []mismatch) string {
	var holders []string
	for _, m := range mismatches {
		if m.level == AtMirror {
			holders = append(holders, "the "+m.object.Role.Side().Short()+" mirror")
		} else {
			holders = append(holders, "the "+m.object.Noun())
		}
	}
	return text.List(slices.Compact(holders))
}

func (p *propagationPath) describe(key string, mismatches []mismatch) string {
	top := mismatches[0]
	where := describeHolders(mismatches)
	source := "the template"
	switch {
	case p.machine == nil:
		source = "the authoritative set"
	case top.level != AtMachine && (p.template == nil || top.want != mergedValue(p.template, key)):
		source = "its Machine"
	}

	var clause string
	switch {
	case lacksEvidence(mismatches):
		return text.Sentence(fmt.Sprintf("%s %s is %s on %s; %s does not have it, and nothing records who set it", p.noun(), key, top.got, where, source))
	case !top.want.present:
		clause = fmt.Sprintf("is left over as %s on %s; %s does not have it", top.got, where, source)
	case !top.got.present:
		clause = fmt.Sprintf("is missing from %s; %s has it as %s", where, source, top.want)
	default:
		clause = fmt.Sprintf("is %s on %s; %s has %s", top.got, where, source, top.want)
	}
	message := text.Sentence(p.noun() + " " + key + " " + clause)
	if top.holdsRoleAsValue(key) {
		message += fmt.Sprintf(" Machine API spells a role as %s, which is %s.", object.MAPIRoleLabel, lookup(top.raw, object.MAPIRoleLabel))
	}
	return message + " " + prognosis(mismatches)
}

// holdsRoleAsValue reports whether the key is a role that this map, a MAPI Machine's own labels, spells as two other keys.
func (m *metadataMap) holdsRoleAsValue(key string) bool {
	return m.in == object.Labels && m.object.Role == object.MAPIMachine && isRole(key) && !lookup(m.raw, key).present
}

func prognosis(mismatches []mismatch) string {
	i := slices.IndexFunc(mismatches, func(m mismatch) bool { return !m.heals })
	switch {
	case lacksEvidence(mismatches):
		return "The template does not have these keys, and nothing records who set them."
	case i < 0:
		return willHeal
	case mismatches[i].level == AtMachine && mismatches[i].object.Role == object.MAPIMachine:
		return "This never heals: a template edit does not reach an existing Machine API machine."
	case mismatches[i].want.present:
		return "This never heals: a Machine API set does not update existing machines."
	default:
		return "This never heals: no controller removes it."
	}
}

// fix edits the topmost wrong map, and each one below that will not follow by itself.
func (p *propagationPath) fix(key string, mismatches []mismatch) Fix {
	top := mismatches[0]
	fix := Fix{Value: top.want.text, Removes: !top.want.present}
	for _, m := range mismatches {
		belowMachine := top.level == AtMachine && m.level != AtMachine
		// A removal is not passed on reliably, and a CAPI Machine passes nothing to its infra machine.
		passedOn := m.locked || m.want.present && (m.level != AtInfra || p.side == object.MAPI)
		switch {
		case belowMachine && m.heals && passedOn:
		case m.locked:
			fix.Partial = true
		default:
			fix.Edits = append(fix.Edits, p.edits(key, m)...)
		}
		if m.unknownOrigin {
			fix.OptIn = unknownOriginOptIn
		}
		if m.level == AtNode {
			fix.ReachesNode = true
		}
	}
	return fix
}

func (p *propagationPath) edits(key string, m mismatch) []Edit {
	edit := func(key string, v keyValue) Edit {
		e := Edit{Object: m.object, Path: append(m.fieldPath(), key)}
		if v.present {
			e.Value = v.text
		}
		return e
	}
	literalInTemplate := len(p.template) == 2 && lookup(p.template[0].raw, key).present
	if m.level != AtMachine || !m.holdsRoleAsValue(key) || literalInTemplate {
		return []Edit{edit(key, m.want)}
	}
	labels := p.template[0].raw
	if len(p.template) == 1 {
		own, _ := convert.MetadataToMAPI(object.Metadata{Labels: labels})
		labels = own.Labels
	}
	var edits []Edit
	for _, key := range []string{object.MAPIRoleLabel, object.MAPITypeLabel} {
		if want := lookup(labels, key); want != lookup(m.raw, key) {
			edits = append(edits, edit(key, want))
		}
	}
	return edits
}

// patchCommands spells edits of labels and annotations as one oc patch for each object.
func patchCommands(edits []Edit) []string {
	var commands []string
	patch := map[string]any{}
	for i, e := range edits {
		_ = unstructured.SetNestedField(patch, e.Value, e.Path...) // The patch holds nothing but maps on the way.
		if i == len(edits)-1 || edits[i+1].Object != e.Object {
			data, _ := json.Marshal(patch) // Maps of strings always marshal.
			commands = append(commands, object.PatchCommand(e.Object.Ref, string(data)))
			clear(patch)
		}
	}
	return commands
}
