package drift

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var mirrorDrift = register(Rule{
	Name: "mirror-drift", Family: SyncFamily, Severity: Warning, Grace: SettleGrace, MigrationOnly: true,
	Fires: "A mirror differs from what the authoritative copy converts to, although `Synchronized` is True.",
	Quiet: "Defaults and spellings that mean the same.",
	many:  "%s are mirrors that differ from their source",
})

// MirrorDifferences compares a mirror with what the authoritative copy converts to. Load balancers
// have a rule of their own.
func MirrorDifferences(c *join.Cluster, p *join.Pair) []convert.Difference {
	if !p.MAPI.FullyDecoded() || !p.CAPI.FullyDecoded() {
		return nil
	}
	var differences []convert.Difference
	add := func(path, want, got string) {
		if want != got && !text.Masked(want) && !text.Masked(got) {
			differences = append(differences, convert.Difference{Path: path, Want: want, Got: got})
		}
	}
	source := p.Authoritative()
	mirror := p.Mirror()
	if source.Set != nil {
		policy := "spec.deletePolicy"
		if mirror.Role == object.CAPISet && !strings.HasSuffix(mirror.APIVersion, "/v1beta1") {
			policy = "spec.deletion.order"
		}
		add("spec.replicas", fmt.Sprint(source.Set.Desired()), fmt.Sprint(mirror.Set.Desired()))
		add(policy, cmp.Or(source.Set.DeletePolicy, "Random"), cmp.Or(mirror.Set.DeletePolicy, "Random"))
	} else {
		add("spec.providerID", source.Machine.ProviderID, mirror.Machine.ProviderID)
	}
	for _, d := range specDifferences(c, p, p.Side, p, p.Side.Other()) {
		_, d.Path = specHolder(p, p.Side.Other(), d.Path)
		differences = append(differences, d)
	}
	return differences
}

func (r *report) compareMirror(p *join.Pair) {
	differences := MirrorDifferences(r.Cluster, p)
	if len(differences) == 0 {
		return
	}
	f := mirrorDrift.on(p.Mirror(), "mirror differs")
	f.relate(p.Authoritative())
	if differences[0].Path != "spec.replicas" {
		f.relate(p.Infra)
	}
	f.at(differences[0].Path, differences[0].Want, differences[0].Got)
	f.detail = f.Field
	f.Since = lastWrite(p.MAPI, p.CAPI, p.Infra)
	f.Message = fmt.Sprintf("A flip of %s would make wrong values authoritative. Synchronized is True, but in the %s mirror %s.",
		p.Name, p.Side.Other().Title(), describe(differences))
	f.Remedy = "The sync controller overwrites the mirror when it next runs. Check that it is running."
	f.commands = []string{operatorPods(p.CAPI)}
	r.add(f)
}
