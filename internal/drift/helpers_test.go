package drift_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
	"github.com/machinetui/machinetui/internal/text"
)

// The objects of the recording healthy-mixed, by the ends of their names.
const (
	capiSet     = "worker-us-east-2a" // flipped to Cluster API
	mapiSet     = "worker-us-east-2b" // flipped there and back
	emptySet    = "worker-us-east-2c" // never flipped
	capiOnlySet = "capi-only-us-east-2c"

	flipped, flippedNode   = "tkpcx", "ip-10-0-29-5.us-east-2.compute.internal"  // of capiSet, on Cluster API
	stayed                 = "wrzls"                                             // of capiSet, on Machine API
	onMAPI, onMAPINode     = "m7z6z", "ip-10-0-56-33.us-east-2.compute.internal" // of mapiSet
	capiOnly, capiOnlyNode = "fdpz5", "ip-10-0-84-249.us-east-2.compute.internal"
)

// edit changes a recording.
type edit func(*fixture.Cluster)

func edits(all ...edit) edit {
	return func(c *fixture.Cluster) {
		for _, e := range all {
			e(c)
		}
	}
}

// set puts a value at a path whose steps are parted by spaces. A json.RawMessage is taken as it is.
func set(role object.Role, suffix, path string, value any) edit {
	for _, step := range slices.Backward(strings.Fields(path)) {
		value = map[string]any{step: value}
	}
	patch, _ := json.Marshal(value)
	return func(c *fixture.Cluster) { c.Patch(role, suffix, string(patch)) }
}

type raw = json.RawMessage

func remove(role object.Role, suffix string) edit {
	return func(c *fixture.Cluster) { c.Remove(role, suffix) }
}

func add(document string) edit {
	return func(c *fixture.Cluster) {
		u := &unstructured.Unstructured{}
		if err := u.UnmarshalJSON([]byte(document)); err != nil {
			panic(err)
		}
		c.Items = append(c.Items, u)
	}
}

func ago(d time.Duration) string { return text.Stamp(fleettest.Now.Add(-d)) }

// condition replaces one condition with one that has lasted five minutes, or removes it if the status is empty.
func condition(role object.Role, suffix, name, status, reason, message string) edit {
	return conditionSince(5*time.Minute, role, suffix, name, status, reason, message)
}

func conditionSince(age time.Duration, role object.Role, suffix, name, status, reason, message string) edit {
	return func(c *fixture.Cluster) {
		all, _, _ := unstructured.NestedSlice(c.Find(role, suffix).Object, "status", "conditions")
		all = slices.DeleteFunc(all, func(c any) bool { return c.(map[string]any)["type"] == name })
		if status != "" {
			all = append(all, map[string]any{"type": name, "status": status, "reason": reason, "message": message, "lastTransitionTime": ago(age)})
		}
		set(role, suffix, "status conditions", all)(c)
	}
}

// labelBy sets a label as that field manager.
func labelBy(manager string, role object.Role, suffix, key, value string) edit {
	return func(c *fixture.Cluster) {
		all, _, _ := unstructured.NestedSlice(c.Find(role, suffix).Object, "metadata", "managedFields")
		owned := raw(fmt.Sprintf(`{"manager":%q,"time":%q,"fieldsV1":{"f:metadata":{"f:labels":{"f:%s":{}}}}}`, manager, ago(time.Hour), key))
		edits(set(role, suffix, "metadata managedFields", append(all, owned)), set(role, suffix, "metadata labels "+key, value))(c)
	}
}

func withoutManagers(c *fixture.Cluster) {
	for _, u := range c.Items {
		u.SetManagedFields(nil)
	}
}

func judge(t *testing.T, recording string, change edit, forbidden ...object.Role) *fleet.Snapshot {
	t.Helper()
	c := fixture.Recording(t, recording)
	if change != nil {
		change(c)
	}
	s := fleettest.Store(c.Objects(), forbidden...).Snapshot()
	checkForm(t, s)
	return s
}

func problems(s *fleet.Snapshot) []*drift.Finding {
	return slices.DeleteFunc(s.Findings(), func(f *drift.Finding) bool { return f.Severity == drift.Info })
}

func expectSilence(t *testing.T, s *fleet.Snapshot) {
	t.Helper()
	for _, f := range problems(s) {
		t.Errorf("false alarm: %s", spell(f))
	}
}

func spell(f *drift.Finding) string {
	return fmt.Sprintf("%s %s on %s at %s, want <%s> got <%s>: %s %s", f.Severity, f.Rule, f.Object, f.Field, f.Want, f.Got, f.Message,
		fmt.Sprint(f.Remedy, f.Commands()))
}

var (
	sentence      = regexp.MustCompile(`^([A-Z]|[a-z0-9]+[-.]).*[.]$`)
	clumsy        = regexp.MustCompile(`%!|  |\.\.|: \.| [.,](\s|$)|\(\)|machinetui failed`)
	bareResources = regexp.MustCompile(`^oc \w+ (machine|machineset|awsmachine|cluster)s?[/ ]`)
)

// checkForm holds every finding that any test raises to what all findings promise.
func checkForm(t *testing.T, s *fleet.Snapshot) {
	t.Helper()
	for g := range s.Groups.All() {
		ids := map[string]bool{}
		for _, f := range g.Raw {
			for promise, kept := range map[string]bool{
				"a unique ID":                   !ids[f.ID()],
				"a known rule":                  slices.Contains(drift.RuleNames(), f.Rule),
				"a summary, field and value":    f.Summary != "" && f.Field != "" && f.Want+f.Got != "",
				"a message and remedy in prose": sentence.MatchString(f.Message) && sentence.MatchString(f.Remedy) && !clumsy.MatchString(f.Message),
				"a command":                     len(f.Commands()) > 0 || f.Severity == drift.Info,
				"qualified resources":           !slices.ContainsFunc(f.Commands(), bareResources.MatchString),
				"not to be related to itself":   !slices.Contains(f.Related, f.Object),
			} {
				if !kept {
					t.Errorf("want %s: %s", promise, spell(f))
				}
			}
			checkAsSeveral(t, f)
			ids[f.ID()] = true
		}
	}
}

// checkAsSeveral holds a finding to having a title for when other objects show its cause too.
func checkAsSeveral(t *testing.T, f *drift.Finding) {
	t.Helper()
	title := (&drift.Problem{Findings: []*drift.Finding{f, f}}).Title()
	if !strings.Contains(title, "1 ") || strings.Contains(title, "%") || clumsy.MatchString(title) {
		t.Errorf("several would have the title %q: %s", title, spell(f))
	}
}

// scenario is a recording with a change, and all that is then to be reported.
type scenario struct {
	name string
	// rule is what the scenario fires or, without says, nearly fires.
	rule string
	// recording defaults to healthy-mixed.
	recording string
	edit      edit
	forbidden []object.Role
	// says holds pieces of the rule's one finding, as spell words it.
	says []string
	// also names the other rules that raise warnings or errors.
	also []string
}

func (sc scenario) run(t *testing.T) {
	if sc.recording == "" {
		sc.recording = "healthy-mixed"
	}
	var found []string
	others := map[string]bool{}
	s := judge(t, sc.recording, sc.edit, sc.forbidden...)
	for _, f := range s.Findings() {
		switch {
		case f.Rule == sc.rule:
			found = append(found, spell(f))
			sc.checkRemedy(t, s, f)
		case f.Severity == drift.Info:
		case slices.Contains(sc.also, f.Rule):
			others[f.Rule] = true
		default:
			t.Errorf("false alarm: %s", spell(f))
		}
	}
	if len(others) != len(sc.also) {
		t.Errorf("the other rules are %v, want %v", others, sc.also)
	}
	if want := min(len(sc.says), 1); len(found) != want {
		t.Fatalf("%d findings of %s, want %d:\n%s", len(found), sc.rule, want, strings.Join(found, "\n"))
	}
	for _, piece := range sc.says {
		if !strings.Contains(found[0], piece) {
			t.Errorf("the finding does not say %q: %s", piece, found[0])
		}
	}
}
