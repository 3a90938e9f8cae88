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
	"github.com/machinetui/machinetui/internal/text"
)

var metadataDrift = register(Rule{
	Name: "metadata-drift", Family: MetadataFamily, Severity: Warning, Grace: SettleGrace,
	Fires: "A label, annotation or taint is missing, different or left over on its way from the template to the Machine, mirror, infra machine and Node. There is one finding for each key, with a verdict: will heal, or never heals. A hook or delete mark that only the CAPI mirror still has counts too.",
	Quiet: "Keys that a person or another controller set, going by `managedFields` and the `*-from-machine` records; a Node's own keys and taints; the controllers' bookkeeping; copies that a flip makes between MAPI's two maps.",
})

const (
	unknownOriginOptIn = "nothing records who set this key"
	guardedRemedy      = "Admission guards this key on a mirror. Remove it once that side is in charge."
)

func (r *report) machineMetadata(s *join.Pair, m *join.Machine) {
	if m.Migrating() || s != nil && s.Migrating() {
		return
	}
	r.judgeChains(chainsOf(r.Cluster, s, m))
	r.taints(s, m)
	for _, key := range StaleHookAnnotations(s, m) {
		r.add(lingeringOrder(m, key))
	}
}

// StaleHookAnnotations lists the hooks and the delete mark that a MAPI Machine has lost and its mirror
// has kept. Unlike other bookkeeping, Cluster API acts on them once it is in charge.
func StaleHookAnnotations(s *join.Pair, m *join.Machine) (keys []string) {
	if m.Side != object.MAPI || !m.MAPI.FullyDecoded() || !m.CAPI.FullyDecoded() || !m.MirrorCurrent() {
		return nil
	}
	hooked := func(key, stage, prefix string) (isHook, held bool) {
		name, isHook := strings.CutPrefix(key, prefix)
		return isHook, isHook && slices.ContainsFunc(m.MAPI.Machine.Hooks, func(h object.Hook) bool { return h.Stage == stage && h.Name == name })
	}
	for key := range m.CAPI.Annotations {
		preDrain, drainHeld := hooked(key, "preDrain", object.PreDrainHookPrefix)
		preTerminate, terminationHeld := hooked(key, "preTerminate", object.PreTerminateHookPrefix)
		unmarked := key == object.CAPIDeleteMachine && !m.MAPI.HasAnnotation(object.MAPIDeleteMachine)
		supplied := m.MAPI.HasAnnotation(key) || m.MAPI.Machine.NodeMetadata.HasAnnotation(key) ||
			s != nil && s.Side == object.CAPI && (!s.CAPI.FullyDecoded() || s.CAPI.Set.TemplateMetadata.HasAnnotation(key))
		if (preDrain && !drainHeld || preTerminate && !terminationHeld || unmarked) && !supplied {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func lingeringOrder(m *join.Machine, key string) Finding {
	f := metadataDrift.on(m.CAPI, "annotation")
	f.Cause = StaleMirrorAnnotation
	f.Key, f.Field, f.Got = key, "metadata.annotations["+key+"]", at(m.CAPI.Annotations, key).field()
	f.Since = lastWrite(m.MAPI, m.CAPI)
	f.Message = fmt.Sprintf("Annotation %s is left over on the CAPI mirror; its Machine no longer asks for it. It never heals, and Cluster API would obey it.", key)
	f.Remedy, f.Commands = guardedRemedy, []string{object.Command("annotate", m.CAPI.Ref, key+"-")}
	return f
}

func (r *report) setMetadata(s *join.Set) {
	if s.Migrating() || s.Mirror() == nil {
		return
	}
	r.judgeChains(templateChains(&s.Pair))
	if s.MirrorCurrent() && s.MAPI.FullyDecoded() && s.CAPI.FullyDecoded() {
		r.setOwnKeys(&s.Pair)
	}
}

func (r *report) judgeChains(chains []chain) {
	for i := range chains {
		c := &chains[i]
		for _, key := range c.keys(false) {
			if faults := c.judge(key); len(faults) > 0 {
				r.add(c.finding(key, faults))
			}
		}
	}
}

// setOwnKeys compares a set's own labels and annotations with its mirror's. They go no further down.
func (r *report) setOwnKeys(s *join.Pair) {
	for _, in := range []object.Map{object.Labels, object.Annotations} {
		own := func(o *object.Object, level Level) []place {
			return []place{{level: level, object: o, in: in, raw: pick(o.Metadata, in)}}
		}
		c := chain{in: in, template: own(s.Authoritative(), AtTemplate), mirror: own(s.Mirror(), AtMirror)}
		for _, key := range c.keys(false) {
			j := judgement{chain: &c, key: key}
			if j.expect(fault{place: &c.mirror[0], want: union(c.template, key), heals: true, locked: true}); j.faults != nil && !onlyInCAPI(key) && !isRole(key) {
				r.add(c.finding(key, j.faults))
			}
		}
	}
}

func (v value) String() string {
	if !v.present {
		return "absent"
	}
	return strconv.Quote(v.text)
}

// field is how findings spell a value that may be absent.
func (v value) field() string {
	if v.present && v.text == "" {
		return `""`
	}
	return v.text
}

func (c *chain) finding(key string, faults []fault) Finding {
	top := faults[0]
	f := metadataDrift.on(top.object, c.noun())
	f.Cause = Cause(c.noun())
	f.Key, f.Field, f.Want, f.Got = key, strings.Join(top.path(), ".")+"["+key+"]", top.want.field(), top.got.field()
	var where []string
	involved := []*object.Object{}
	for _, p := range c.places() {
		involved = append(involved, p.object)
	}
	f.Since = lastWrite(involved...)
	for _, fault := range faults {
		f.relate(fault.object)
		if fault.level == AtMirror {
			where = append(where, "the "+fault.object.Role.Side().Short()+" mirror")
		} else {
			where = append(where, "the "+fault.object.Noun())
		}
	}
	source := "the template"
	switch {
	case c.machine == nil:
		source = "the set in charge"
	case top.level != AtMachine && (c.template == nil || top.want != union(c.template, key)):
		source = "its Machine"
	}
	subject, places := strings.ToUpper(c.noun()[:1])+c.noun()[1:]+" "+key, text.List(slices.Compact(where))
	switch {
	case !top.want.present:
		f.Message = fmt.Sprintf("%s is left over as %s on %s; %s does not have it.", subject, top.got, places, source)
	case !top.got.present:
		f.Message = fmt.Sprintf("%s is missing from %s; %s has it as %s.", subject, places, source, top.want)
	default:
		f.Message = fmt.Sprintf("%s is %s on %s; %s has %s.", subject, top.got, places, source, top.want)
	}
	if top.in == object.Labels && top.object.Role == object.MAPIMachine && isRole(key) && !at(top.raw, key).present {
		f.Message += fmt.Sprintf(" Machine API spells a role as %s, which is %s.", object.MAPIRoleLabel, at(top.raw, object.MAPIRoleLabel))
	}
	f.Message += " " + prognosis(faults)
	if !top.heals && top.level == AtMachine {
		f.Grace = BriefGrace
	}
	f.Fix = c.fix(key, faults)
	f.Remedy, f.Commands = "Repair it from the top down.", commandsFor(f.Fix.Edits)
	switch {
	case f.Fix.OptIn != "":
		f.Remedy = "Nothing records who set it. If it is not wanted, repair it with --include-unknown."
	case len(f.Fix.Edits) > 0:
	case verdictOf(faults) == WillHeal:
		f.Remedy, f.Commands = "Only the sync controller may write this mirror. Check that it is running.", []string{operatorPods(nil)}
	case c.machine == nil:
		f.Remedy = "A mirror's template is locked, and the key comes alive on a flip back. Flip the set to Machine API, remove the key there, and flip again."
		f.Commands = []string{text.Command("machinetui", "flip", "machineset/"+top.object.Name, "--to", object.MAPI.Flag())}
	default:
		f.Remedy, f.Commands = guardedRemedy, commandsFor(c.edits(key, top))
	}
	return f
}

func prognosis(faults []fault) string {
	i := slices.IndexFunc(faults, func(f fault) bool { return !f.heals })
	switch {
	case i < 0:
		return "It will heal when its controller next runs."
	case faults[i].level == AtMachine && faults[i].object.Role == object.MAPIMachine:
		return "It never heals: a template edit does not reach an existing Machine API machine."
	case faults[i].want.present:
		return "It never heals: a Machine API set does not update existing machines."
	default:
		return "It never heals: no controller removes it."
	}
}

// fix edits the topmost wrong place and each one below that will not follow by itself.
func (c *chain) fix(key string, faults []fault) Fix {
	fix := Fix{Value: faults[0].want.text, Removes: !faults[0].want.present}
	for i, f := range faults {
		fix.ReachesNode = fix.ReachesNode || f.level == AtNode
		// Only the Machine passes changes on, and a removal is not passed on reliably.
		follows := i > 0 && faults[0].level == AtMachine && f.level != AtMachine && f.heals &&
			(f.locked || f.want.present && (f.level != AtInfra || c.side == object.MAPI))
		switch {
		case follows:
		case f.locked:
			fix.Partial = true
		default:
			fix.Edits = append(fix.Edits, c.edits(key, f)...)
		}
		if f.unexplained {
			fix.OptIn = unknownOriginOptIn
		}
	}
	return fix
}

func (c *chain) edits(key string, f fault) []Edit {
	edit := func(key string, v value) Edit {
		e := Edit{Object: f.object, Path: append(f.path(), key)}
		if v.present {
			e.Value = v.text
		}
		return e
	}
	if f.in != object.Labels || f.level != AtMachine || f.object.Role != object.MAPIMachine || !isRole(key) || at(f.raw, key).present || at(c.template[0].raw, key).present && len(c.template) == 2 {
		return []Edit{edit(key, f.want)}
	}
	// In a MAPI Machine's own labels a role is spelled as two other keys.
	labels := c.template[0].raw
	if len(c.template) == 1 {
		own, _ := convert.MetadataToMAPI(object.Metadata{Labels: labels})
		labels = own.Labels
	}
	var edits []Edit
	for _, key := range []string{object.MAPIRoleLabel, object.MAPITypeLabel} {
		if want := at(labels, key); want != at(f.raw, key) {
			edits = append(edits, edit(key, want))
		}
	}
	return edits
}

// commandsFor spells edits of labels and annotations as one oc patch for each object.
func commandsFor(edits []Edit) []string {
	var commands []string
	patch := map[string]any{}
	for i, e := range edits {
		_ = unstructured.SetNestedField(patch, e.Value, e.Path...) // The patch holds nothing but maps on the way.
		if i == len(edits)-1 || edits[i+1].Object != e.Object {
			data, _ := json.Marshal(patch)
			commands = append(commands, object.PatchCommand(e.Object.Ref, string(data)))
			clear(patch)
		}
	}
	return commands
}
