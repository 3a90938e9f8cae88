package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/vectortest"
)

// family is the vectors of one platform, side and kind, whose fields the generator mixes.
type family []*input

func families(t *testing.T, keep func(*input) bool) (all []family) {
	byName := map[string]family{}
	for _, c := range vectortest.Cases(t) {
		if in := load(t, c); keep(in) {
			name := strings.Join(strings.SplitN(c.Name, "-", 3)[:2], "-")
			byName[name] = append(byName[name], in)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	// Sets have by far the most fields to mix.
	return append(all, slices.DeleteFunc(slices.Clone(all), func(f family) bool { return f[0].Object.Set == nil })...)
}

func tree(data []byte) (value any) {
	_ = json.Unmarshal(data, &value) // A nil tree fails the comparison that follows.
	return value
}

var junk = rapid.SampledFrom([]any{nil, "", "text", 0, -1, 1.5, 1e30, true, false, []any{}, []any{nil}, []any{"a", 1}, map[string]any{},
	map[string]any{"a": nil}})

// mix draws a value that is made of the samples' parts, with the odd key that no API has.
// A wild one also has values of any type.
func mix(t *rapid.T, samples []any, wild bool) any {
	chance := func(oneIn int) bool { return rapid.IntRange(0, 1000).Draw(t, "die")%oneIn == oneIn-1 }
	if wild && chance(150) {
		return junk.Draw(t, "junk")
	}
	switch base := rapid.SampledFrom(samples).Draw(t, "base").(type) {
	case map[string]any:
		members := map[string][]any{}
		for _, sample := range samples {
			other, _ := sample.(map[string]any)
			for key, value := range other {
				members[key] = append(members[key], value)
			}
		}
		out := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if _, inBase := base[key]; inBase && (!wild || !chance(40)) || !inBase && chance(6) {
				out[key] = mix(t, members[key], wild)
			}
		}
		if chance(40) {
			out["novel"] = "novelty"
		}
		return out
	case []any:
		var items, out []any
		for _, sample := range samples {
			other, _ := sample.([]any)
			items = append(items, other...)
		}
		for n := min(len(items), rapid.IntRange(1, 3).Draw(t, "length")); n > 0; n-- {
			out = append(out, mix(t, items, wild))
		}
		return out
	default:
		return base
	}
}

var sampleTrees memo[*object.Object, any]

func (f family) draw(t *rapid.T, wild bool) *input {
	in := *rapid.SampledFrom(f).Draw(t, "cluster")
	redraw := func(pick func(*input) *object.Object) *object.Object {
		base := pick(&in)
		if base == nil {
			return nil
		}
		var samples []any
		for _, member := range f {
			samples = append(samples, sampleTrees.get(pick(member), func() any { return tree(pick(member).JSON()) }))
		}
		data, _ := json.Marshal(mix(t, samples, wild))
		o, err := object.DecodeAs(data, object.KindOf(base.Group(), base.Kind), base.APIVersion)
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	in.Object = redraw(func(in *input) *object.Object { return in.Object })
	in.Infra = redraw(func(in *input) *object.Object { return in.Infra })
	in.Version = rapid.SampledFrom([]string{"", "", "4.22.0", "4.21.0", "4.20.0"}).Draw(t, "version")
	return &in
}

func (in *input) dump() []byte {
	var all []byte
	for _, o := range []*object.Object{in.Object, in.Infra, in.Infrastructure, in.InfraCluster} {
		if o != nil {
			decoded, _ := json.Marshal([]any{o.Set, o.Machine, o.Infra})
			all = slices.Concat(all, o.JSON(), decoded)
		}
	}
	return all
}

// checkSound holds for any input at all.
func checkSound(t rapid.TB, in *input) {
	before := in.dump()
	c := New(in.Cluster)
	first := c.Assess(in.Source)
	for _, again := range []Report{c.Assess(in.Source), in.assess()} {
		if !reflect.DeepEqual(first, again) {
			t.Fatalf("two runs differ:\n%v\n%v", first, again)
		}
	}
	for _, side := range []object.Side{object.MAPI, object.CAPI} {
		if a, b := c.Spec(in.Source, side), in.spec(side); !reflect.DeepEqual(a, b) || Compare(a, b) != nil {
			t.Fatalf("two Specs differ:\n%v\n%v", a, b)
		}
	}
	if !bytes.Equal(before, in.dump()) {
		t.Fatalf("the input changed from\n%s\nto\n%s", before, in.dump())
	}
	if (len(first.Errors) == 0) == (len(first.Objects) == 0) || slices.ContainsFunc(first.Objects, func(o json.RawMessage) bool { return !json.Valid(o) }) {
		t.Fatalf("want either errors or valid objects, got %v and %s", first.Errors, first.Objects)
	}
	for _, issue := range slices.Concat(first.Errors, first.Warnings, first.Losses, first.Return) {
		if issue.Field == "" || issue.Detail == "" {
			t.Fatalf("%+v lacks a field or a detail", issue)
		}
	}
}

func TestAnyInputIsSound(t *testing.T) {
	fixture.Seed(t)
	t.Parallel()
	all := families(t, func(*input) bool { return true })
	rapid.Check(t, func(t *rapid.T) { checkSound(t, rapid.SampledFrom(all).Draw(t, "family").draw(t, true)) })
}

func FuzzProviderSpec(f *testing.F) {
	var bases []*input
	for _, name := range []string{awsSet, awsMaster, awsCAPISet, stackSet, stackCAPISet} {
		bases = append(bases, vector(f, name))
	}
	for _, c := range vectortest.Cases(f) {
		in := load(f, c)
		for i, base := range bases {
			if base.Object.Role == in.Object.Role && base.InfraCluster.Kind == in.InfraCluster.Kind {
				f.Add(uint8(i), New(in.Cluster).providerOf(in.Source).text)
			}
		}
	}
	f.Fuzz(func(t *testing.T, base uint8, text string) {
		in := *bases[int(base)%len(bases)]
		if in.Infra != nil {
			in.Infra = new(*in.Infra)
			in.Infra.Infra = &object.InfraInfo{ProviderSpec: text}
		} else {
			in.Object = decode(t, in.Object.JSON())
			machineSpec(in.Object).ProviderSpec = text
		}
		checkSound(t, &in)
	})
}

// facts lists a value's scalars as path=value, with no knowledge of any API. List indexes are left out.
func facts(path string, value any, into map[string]bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			facts(path+"."+key, member, into)
		}
	case []any:
		for _, item := range value {
			facts(path, item, into)
		}
	case nil:
	default:
		into[fmt.Sprintf("%s=%v", path, value)] = true
	}
}

var machineShape = strings.NewReplacer("spec.template.spec.", "spec.", "spec.template.", "")

func (s Source) facts() map[string]bool {
	all := map[string]bool{}
	metadata, _ := json.Marshal(s.Object.Metadata)
	facts("metadata", tree(metadata), all)
	facts("spec", tree(s.Object.Spec.Bytes()), all)
	if s.Infra != nil {
		facts("spec", tree([]byte(s.Infra.Infra.ProviderSpec)), all)
	}
	shaped := map[string]bool{}
	for fact := range all {
		shaped[machineShape.Replace(fact)] = true
	}
	return shaped
}

// The equivalences, written out apart from the converter's own.
var (
	mayComeOrGo = regexp.MustCompile(strings.Join([]string{
		`=(0|)$`, `\.(trunk|noAllowedAddressPairs)=false$`, `authoritativeAPI=`, `value\.(apiVersion|kind)=`, `^spec\.infrastructureRef\.`,
		`cluster\.x-k8s\.io/(cluster-name|set-name|paused)=`, `(deletePolicy|order)=Random$`, `nodeDeletionTimeoutSeconds=10$`,
		`deleteOnTermination=true$`, `authentication=Optional$`, `credentialsSecret\.name=aws-cloud-credentials$`, `allocationStrategy=UserProvided$`,
		`hostAffinity=(default|host)$`, `confidentialCompute=Disabled$`, `instanceMetadataOptions\.\w+=(enabled|disabled|optional|1)$`,
		`ignition\.version=3\.4$`, `cloudsSecret\.namespace=openshift-machine-api$`, `identityRef\.type=Secret$`, `\.from=Name$`,
		`machine\.openshift\.io/(instance-type|zone|region|instance-state)=`,
	}, "|"))
	// Keys are copied between Machine API's two maps, and a role is spelled three ways.
	mayCome = regexp.MustCompile(`^(spec\.)?metadata\.(labels|annotations)\.|matchLabels\.machine\.openshift\.io/cluster-api-machine-type=`)
	indexes = regexp.MustCompile(`\[\d+\]`)
	// These are reported as one field, or under a key that the facts spell as a value.
	wholes = regexp.MustCompile(`^.*?\.(filters|loadBalancers|tags|serverMetadata|configRef|readinessGates|preDrain|preTerminate|ports|networks)\b`)
)

func reported(fact string, losses []Issue) bool {
	return slices.ContainsFunc(losses, func(loss Issue) bool {
		field := machineShape.Replace(strings.NewReplacer("[", ".", "]", "").Replace(indexes.ReplaceAllString(loss.Field, "")))
		path, value, _ := strings.Cut(fact, "=")
		if _, to, ok := strings.Cut(loss.Detail, " comes back as "); ok && strings.HasPrefix(loss.Detail, value) {
			to, _, _ = strings.Cut(indexes.ReplaceAllString(to, ""), ":")
			if strings.HasSuffix(path, strings.NewReplacer("[", ".", "]", "").Replace(to)) {
				return true
			}
		}
		if whole := wholes.FindString(path); whole != "" && strings.HasPrefix(field, whole) && strings.Contains(loss.Field+loss.Detail, value) {
			return true
		}
		return field == path || strings.HasSuffix(path, "machine-type") && strings.HasSuffix(field, "machine-role")
	})
}

func TestEveryDifferenceIsKnownOrReported(t *testing.T) {
	fixture.Seed(t)
	t.Parallel()
	all := families(t, func(in *input) bool { return in.assess().Errors == nil })
	trips := 0
	rapid.Check(t, func(rt *rapid.T) {
		for range 5 {
			in := rapid.SampledFrom(all).Draw(rt, "family").draw(rt, false)
			c := New(in.Cluster)
			report := c.Assess(in.Source)
			if report.Errors != nil {
				continue
			}
			mirror := sourceOf(t, report.Result)
			if differences := Compare(c.Spec(in.Source, report.To), c.Spec(mirror, report.To)); differences != nil {
				rt.Fatalf("a fresh mirror differs: %v", differences)
			}
			back := c.Convert(mirror)
			if back.Errors != nil {
				if report.Return == nil {
					rt.Fatalf("the way back fails with %v, which is not reported", back.Errors)
				}
				continue
			}
			trips++
			before := in.facts()
			after := sourceOf(t, back).facts()
			for _, fact := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
				sameKey := strings.NewReplacer("kmsKey.id", "kmsKey.arn", "kmsKey.arn", "kmsKey.id").Replace(fact)
				known := mayComeOrGo.MatchString(fact) || !before[fact] && (mayCome.MatchString(fact) || before[sameKey]) || !after[fact] && after[sameKey]
				if before[fact] != after[fact] && !known && !reported(fact, report.Losses) {
					rt.Fatalf("%s (in the source: %t) is not among the losses %v\n%s", fact, before[fact], report.Losses, in.dump())
				}
			}
		}
	})
	if trips < 50 {
		t.Errorf("only %d inputs made the round trip", trips)
	}
}
