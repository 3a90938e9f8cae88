// Package mapping is what a platform's converter is written in: rules that hold both directions of
// a field beside its equivalences, the run that they report to, and the flat form in which provider
// configuration is compared. It knows no platform, and nothing of sets and Machines.
package mapping

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// Env is what a rule may know of the cluster.
type Env struct {
	Release Release
	// Region and IPFamily are the Infrastructure's, and empty without one.
	Region, IPFamily string
	// InfraCluster may be nil.
	InfraCluster  *object.Object
	MAPINamespace string
}

// Machine is what a rule may know of the Machine or template around the provider's part. It holds
// nothing that differs among siblings, so that they can share one conversion.
type Machine struct {
	// Set marks a set's template. Master is the role; ControlPlane is Cluster API's label.
	Set, Master, ControlPlane bool
	// Zone and UserData are kept on the Machine by Cluster API and in the providerSpec by Machine API.
	// Rules read them on the way to Machine API, and write them on the way to Cluster API.
	Zone, UserData string
	// Origin is the providerSpec that a round trip began with. It stands in for a missing infra cluster.
	Origin string
}

// Rule is one field, or a few that depend on each other. M is the providerSpec and C the infra machine spec.
type Rule[M, C any] struct {
	// Aspect is given to the issues that the rule reports.
	Aspect Aspect
	// MAPI and CAPI list the paths that have an equivalence. Others need no entry.
	MAPI, CAPI []Path
	// Either direction may be nil. A rule writes what it can even when it refuses.
	ToCAPI func(*Run, *M, *C)
	ToMAPI func(*Run, *C, *M)
}

// Converter converts the provider's part of one platform's machines.
type Converter struct {
	// Since is the first release with a sync controller.
	Since Release
	// APIVersion and MachineKind are those of the infra machine.
	APIVersion, MachineKind string
	// InstanceIDField is the key under which an infra machine's spec names its instance.
	InstanceIDField string
	// InstanceID finds the instance in a provider ID. Where it is nil, the infra machine is told
	// nothing about the instance.
	InstanceID func(providerID string) (id string, ok bool)
	// OneWay says why this release cannot sync from Cluster API at all, or is empty. It may be nil.
	OneWay func(Release) string

	vocabulary     func(side object.Side, extra []Path) *Vocabulary
	toCAPI, toMAPI func(*Run, string)
	keptEmpty      []string
}

// Define completes a converter with its rules.
func Define[M, C any](p Converter, rules ...Rule[M, C]) *Converter {
	var mapi, capi []Path
	for _, rule := range rules {
		mapi = append(mapi, rule.MAPI...)
		capi = append(capi, rule.CAPI...)
	}
	p.vocabulary = func(side object.Side, extra []Path) *Vocabulary {
		if side == object.MAPI {
			return NewVocabulary[M](slices.Concat(mapi, extra)...)
		}
		return NewVocabulary[C](slices.Concat(capi, extra)...)
	}
	for _, path := range slices.Concat(mapi, capi) {
		if path.Present {
			p.keptEmpty = append(p.keptEmpty, path.Name[strings.LastIndex(path.Name, ".")+1:])
		}
	}
	p.toCAPI = direction(&p, rules, func(r *Rule[M, C]) func(*Run, *M, *C) { return r.ToCAPI })
	p.toMAPI = direction(&p, rules, func(r *Rule[M, C]) func(*Run, *C, *M) { return r.ToMAPI })
	return &p
}

func direction[M, C, From, To any](p *Converter, rules []Rule[M, C], pick func(*Rule[M, C]) func(*Run, *From, *To)) func(*Run, string) {
	return func(r *Run, spec string) {
		from := new(From)
		to := new(To)
		if issue, ok := Decode([]byte(spec), from, Root(r.from)); !ok {
			r.out.Errors = append(r.out.Errors, issue)
			return
		}
		for i := range rules {
			if convert := pick(&rules[i]); convert != nil {
				r.aspect = rules[i].Aspect
				convert(r, from, to)
			}
		}
		data, _ := json.Marshal(to) // API types always encode.
		hash := fnv.New32a()
		hash.Write(data)
		r.out.Spec = string(p.Prune(data))
		r.out.Hash = hash.Sum32()
	}
}

// Convert turns the provider's part of one side, given as JSON, into the other side's.
func (p *Converter) Convert(env *Env, from object.Side, spec string, machine Machine) *Outcome {
	r := &Run{Env: env, Machine: machine, from: from, out: &Outcome{}}
	if from == object.MAPI {
		p.toCAPI(r, spec)
	} else {
		p.toMAPI(r, spec)
	}
	r.out.Zone = r.Zone
	r.out.UserData = r.UserData
	return r.out
}

// Vocabulary is how one side's provider configuration reads, by the rules' paths and the extra ones.
func (p *Converter) Vocabulary(side object.Side, extra ...Path) *Vocabulary {
	return p.vocabulary(side, extra)
}

// Root is the path that issues put before a provider's field.
func Root(side object.Side) string {
	if side == object.MAPI {
		return "spec.providerSpec.value"
	}
	return "spec"
}
