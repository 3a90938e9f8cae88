// Package platform is what a platform's converter is written in: rules that hold both directions of
// a field beside its equivalences, the run that they report to, and the flat form in which provider
// configuration is compared. It knows no platform, and nothing of sets and Machines.
package platform

import (
	"encoding/json"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// Release is an OpenShift release, by its minor version within 4.
type Release int

// Newest stands for every release after 4.22, and for an unknown one.
const Newest Release = 1000

// ParseRelease reads a version such as "4.22.3".
func ParseRelease(version string) Release {
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(version, "v"), "4."); ok {
		digits, _, _ := strings.Cut(rest, ".")
		if minor, err := strconv.Atoi(digits); err == nil {
			return Release(minor)
		}
	}
	return Newest
}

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
	Aspect Aspect
	// MAPI and CAPI list the paths that have an aspect or an equivalence. Others need no entry.
	MAPI, CAPI []Path
	// Either direction may be nil. A rule writes what it can even when it refuses.
	ToCAPI func(*Run, *M, *C)
	ToMAPI func(*Run, *C, *M)
}

// Platform is the converter of one platform.
type Platform struct {
	// Name is spelled as the Infrastructure spells it.
	Name string
	// Since is the first release with a sync controller.
	Since Release
	// APIVersion and MachineKind are those of the infra machine.
	APIVersion, MachineKind string
	// InstanceID finds the instance in a provider ID. Where it is nil, the infra machine is told
	// nothing about the instance.
	InstanceID func(providerID string) (id string, ok bool)
	// OneWay says why this release cannot sync from Cluster API at all, or is empty. It may be nil.
	OneWay func(Release) string

	mapi, capi     *Vocabulary
	toCAPI, toMAPI func(*Run, string)
	keptEmpty      []string
}

// Define completes a platform with its rules.
func Define[M, C any](p Platform, rules ...Rule[M, C]) *Platform {
	var mapi, capi []Path
	for _, rule := range rules {
		mapi = append(mapi, withAspect(rule.MAPI, rule.Aspect)...)
		capi = append(capi, withAspect(rule.CAPI, rule.Aspect)...)
	}
	p.mapi, p.capi = NewVocabulary[M](mapi...), NewVocabulary[C](capi...)
	for _, path := range append(mapi, capi...) {
		if path.Present {
			p.keptEmpty = append(p.keptEmpty, path.Name[strings.LastIndex(path.Name, ".")+1:])
		}
	}
	p.toCAPI = direction(&p, rules, func(r *Rule[M, C]) func(*Run, *M, *C) { return r.ToCAPI })
	p.toMAPI = direction(&p, rules, func(r *Rule[M, C]) func(*Run, *C, *M) { return r.ToMAPI })
	return &p
}

func withAspect(paths []Path, aspect Aspect) []Path {
	for i := range paths {
		if paths[i].Aspect == "" {
			paths[i].Aspect = aspect
		}
	}
	return paths
}

func direction[M, C, From, To any](p *Platform, rules []Rule[M, C], pick func(*Rule[M, C]) func(*Run, *From, *To)) func(*Run, string) {
	return func(r *Run, spec string) {
		from, to := new(From), new(To)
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
		r.out.Spec, r.out.Hash = string(p.Prune(data)), hash.Sum32()
	}
}

// Convert turns the provider's part of one side, given as JSON, into the other side's.
func (p *Platform) Convert(env *Env, from object.Side, spec string, machine Machine) *Outcome {
	r := &Run{Env: env, Machine: machine, from: from, out: &Outcome{}}
	if from == object.MAPI {
		p.toCAPI(r, spec)
	} else {
		p.toMAPI(r, spec)
	}
	r.out.Zone, r.out.UserData = r.Zone, r.UserData
	return r.out
}

// Vocabulary is how one side's provider configuration reads.
func (p *Platform) Vocabulary(side object.Side) *Vocabulary {
	if side == object.MAPI {
		return p.mapi
	}
	return p.capi
}

// Root is the path that issues put before a provider's field.
func Root(side object.Side) string {
	if side == object.MAPI {
		return "spec.providerSpec.value"
	}
	return "spec"
}
