package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// These bound an impact that is not verbose.
const (
	mostPods   = 12
	mostHolds  = 6
	mostDrains = 10
)

// Impact is what draining a subject's machines would do.
type Impact struct {
	*Subject
	Drain predict.Impact
}

// Outcome finds a drain that would block or be skipped, or a pod that would never come back.
func (i Impact) Outcome() (bool, error) {
	losesPods := slices.ContainsFunc(i.Drain.Machines, func(m predict.MachineImpact) bool {
		return slices.ContainsFunc(m.Pods, func(p predict.PodImpact) bool { return p.Lost })
	})
	found := i.Drain.Verdict > predict.DrainUnseen || losesPods
	err := CheckAccess(i.Snapshot)
	switch {
	case err != nil:
	case i.Drain.Verdict == predict.DrainUnseen:
		err = errors.New("whether the drain would block is unknown; the report says why")
	case !found && i.Incomplete:
		err = errIncomplete
	}
	return found, err
}

// Document has the worst machine first.
func (i Impact) Document() Document {
	return Document{i.Header(impactSummary(i.Drain)), i.drain(i.Drain)}
}

var drainWords = [...]string{
	predict.DrainClear:   "will finish",
	predict.DrainDelayed: "will wait",
	predict.DrainUnseen:  "is unknown",
	predict.DrainSkipped: "is skipped",
	predict.DrainBlocked: "will block",
}

// drainFlag is text behind the glyph, and in the colour, of a verdict.
func (r Renderer) drainFlag(verdict predict.DrainVerdict, s string) canvas.Line {
	switch verdict {
	case predict.DrainClear:
		return canvas.Of(themes.OK, r.OK+" "+s)
	case predict.DrainDelayed:
		return canvas.Plain(r.Dot + " " + s)
	case predict.DrainBlocked:
		return canvas.Of(themes.Error, r.Error+" "+s)
	default:
		return canvas.Of(themes.Drift, r.Warning+" "+s)
	}
}

// impactSummary says in one line how the drain of some machines will go.
func impactSummary(impact predict.Impact) string {
	if len(impact.Machines) == 0 {
		return "There is no machine to drain."
	}
	var evicted, lost, losingData int
	for _, m := range impact.Machines {
		evicted += len(m.PodNames(func(p predict.PodImpact) bool { return p.Fate == predict.PodEvicted }))
		lost += len(m.PodNames(func(p predict.PodImpact) bool { return p.Lost }))
		losingData += len(m.PodNames(func(p predict.PodImpact) bool { return p.LosesData }))
	}
	var facts []string
	if evicted > 0 || impact.Verdict <= predict.DrainDelayed {
		facts = append(facts, text.Count(evicted, "pod")+" to evict")
	}
	if lost > 0 {
		facts = append(facts, fmt.Sprint(lost, " never recreated"))
	}
	if losingData > 0 {
		facts = append(facts, fmt.Sprint(losingData, " losing emptyDir data"))
	}
	return strings.TrimSuffix(worstDrains(impact)+": "+strings.Join(facts, ", "), ": ") + "."
}

// worstDrains says the worst outcome, and how many of the machines have it.
func worstDrains(impact predict.Impact) string {
	var worst, skipped int
	for _, m := range impact.Machines {
		if m.Verdict == impact.Verdict {
			worst++
		}
		if m.Drain.Skipped() {
			skipped++
		}
	}
	outcome := drainWords[impact.Verdict]
	switch {
	case impact.Verdict != predict.DrainSkipped:
	case skipped == 0:
		outcome = "will time out"
	default:
		worst = skipped
	}
	machines := text.Count(len(impact.Machines), "machine")
	if worst < len(impact.Machines) {
		machines = fmt.Sprintf("%d of %s", worst, machines)
	}
	return "The drain of " + machines + " " + outcome
}

// Impact draws what a drain will do, the worst machine first. Unless verbose, it counts the pods and
// machines of which there is nothing to say.
func (r Renderer) Impact(impact predict.Impact, verbose bool) []canvas.Line {
	r.Verbose = verbose
	return r.Lines(r.drain(impact))
}

func (r Renderer) drain(impact predict.Impact) Document {
	shared, own := impact.SharedHolds()
	document := Document{
		Either{
			Text:     Document{Section{Heading: r.drainFlag(impact.Verdict, impactSummary(impact)).Bold(), Body: r.holds(shared)}},
			Markdown: r.holds(shared),
		},
	}
	machines := slices.Clone(impact.Machines)
	for i := range machines {
		machines[i].Holds = own[i]
	}
	slices.SortStableFunc(machines, func(a, b predict.MachineImpact) int { return cmp.Compare(b.Verdict, a.Verdict) })
	listed := withRoom(r, machines, mostDrains)
	for _, m := range listed {
		document = append(document, Gap{}, r.machineDrain(m))
	}
	if len(listed) < len(machines) {
		document = append(document, Gap{}, more(len(machines)-len(listed), "machine"))
	}
	return document
}

func (r Renderer) machineDrain(m predict.MachineImpact) Section {
	name := r.Name(m.Machine.Shown().Ref)
	nodeName := cmp.Or(m.Machine.NodeName(), m.Machine.LocalNodeName())
	node := "Node " + nodeName
	if m.Drain == predict.NothingToDrain {
		node = "has no Node to drain"
	}
	return Section{
		Heading: canvas.Join(canvas.Space(2), canvas.Plain(name).Bold(), canvas.Faint(node)),
		Name:    name,
		Body:    Document{Either{Markdown: Document{Fact{"Node", nodeName}, Fact{"Drain", m.Verdict.String()}}}, r.holds(m.Holds), r.podTable(m.Pods)},
	}
}

func (r Renderer) holds(holds []predict.Hold) Document {
	var document Document
	for _, hold := range withRoom(r, holds, mostHolds) {
		document = append(document, Item{Lead: r.drainFlag(hold.Verdict, ""), Body: canvas.Plain(holdSentence(hold))})
	}
	return append(document, more(len(holds)-len(document), ""))
}

// holdSentence says what keeps a drain from being clear, consequence first.
func holdSentence(hold predict.Hold) string {
	consequence := [...]string{
		predict.DrainDelayed: "Waits",
		predict.DrainUnseen:  "Unknown",
		predict.DrainSkipped: "Not drained",
		predict.DrainBlocked: "Blocks",
	}[hold.Verdict]
	if hold.Timeout > 0 {
		consequence = "Times out"
	}
	return consequence + ": " + hold.Reason + "."
}

func (r Renderer) podTable(pods []predict.PodImpact) Document {
	pods = slices.SortedStableFunc(slices.Values(pods), func(a, b predict.PodImpact) int { return cmp.Compare(podGravity(b), podGravity(a)) })
	table := Table{row(themes.Faint, "POD", "FATE", "NOTE")}
	listed := withRoom(r, pods, mostPods)
	for _, pod := range listed {
		role := themes.Text
		if podGravity(pod) == 0 {
			role = themes.Faint
		}
		table = append(table, append(row(role, pod.String(), string(pod.Fate)), r.podNote(pod)))
	}
	return Document{table, more(len(pods)-len(listed), "pod")}
}

// podGravity orders pods by how much an operator needs to see them.
func podGravity(pod predict.PodImpact) int {
	blocked := slices.ContainsFunc(pod.Budgets, func(b *predict.BudgetImpact) bool { return b.Verdict == predict.DrainBlocked })
	switch {
	case blocked:
		return 5
	case pod.Lost:
		return 4
	case pod.LosesData:
		return 3
	case len(pod.Budgets) > 0 || pod.Fate == predict.PodAwaited:
		return 2
	case pod.Fate == predict.PodEvicted:
		return 1
	default:
		return 0
	}
}

func (r Renderer) podNote(pod predict.PodImpact) canvas.Line {
	notes := []canvas.Line{canvas.Faint(pod.Why)}
	for _, b := range pod.Budgets {
		notes = append(notes, r.drainFlag(b.Verdict, "budget "+b.Name))
	}
	if pod.Lost {
		notes = append(notes, canvas.Of(themes.Drift, r.Warning+" no controller: never recreated"))
	}
	if pod.LosesData {
		notes = append(notes, canvas.Of(themes.Drift, "loses its emptyDir"))
	}
	return canvas.Join(canvas.Space(2), notes...)
}
