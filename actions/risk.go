package actions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/readiness"
)

// RiskCode names a kind of risk. Codes are stable: scripts accept risks by them. A flip's risks
// have the codes that readiness gives them.
type RiskCode string

// The codes that other planners share with readiness.
const (
	riskDrainSkipped  = RiskCode(readiness.DrainSkipped)
	riskClusterPaused = RiskCode(readiness.ClusterPaused)
	riskUnseen        = RiskCode(readiness.Unseen)
	riskManagedBy     = RiskCode(readiness.ManagedBy)
	riskFlipPending   = RiskCode(readiness.FlipPending)
	riskNodeLabels    = RiskCode(readiness.NodeLabels)
	riskNodeTaints    = RiskCode(readiness.NodeTaints)
)

var ownRiskCodes []RiskCode

// newRiskCode declares a code that readiness does not have, so that --accept knows it.
func newRiskCode(name string) RiskCode {
	ownRiskCodes = append(ownRiskCodes, RiskCode(name))
	return RiskCode(name)
}

var (
	riskSurplusMachine    = newRiskCode("surplus-machine")
	riskNewNodesUntainted = newRiskCode("new-nodes-untainted")
	riskScaleToZero       = newRiskCode("scale-to-zero")
	riskLargeChange       = newRiskCode("large-change")
	riskAutoscaled        = newRiskCode("autoscaled")
	riskPaused            = newRiskCode("paused")
	riskDrainBlocked      = newRiskCode("drain-blocked")
	riskDrainUnknown      = newRiskCode("drain-unknown")
	riskPodsLost          = newRiskCode("pods-lost")
	riskCapacityDrop      = newRiskCode("capacity-drop")
	riskEvictsPods        = newRiskCode("evicts-pods")
	riskStopsSync         = newRiskCode("stops-sync")
	riskPoolMove          = newRiskCode("pool-move")
	riskOtherJob          = newRiskCode("other-job")
	riskLiveNode          = newRiskCode("live-node")
)

// gravest lists the codes whose risks lose data, quorum or workloads, worst first. Others follow.
var gravest = []RiskCode{
	RiskCode(readiness.EtcdHook), riskScaleToZero, riskDrainSkipped, riskPodsLost, riskEvictsPods, riskNodeTaints, riskPoolMove,
	riskOtherJob, riskDrainBlocked, RiskCode(readiness.UserDataNotCopied), RiskCode(readiness.NoWayBack), riskNodeLabels,
	RiskCode(readiness.AutoscalingLost),
}

func (c RiskCode) rank() int {
	if i := slices.Index(gravest, c); i >= 0 {
		return i
	}
	return len(gravest)
}

// Risk is one way in which a plan may do harm.
type Risk struct {
	Code RiskCode
	// Target is zero for a risk of the whole plan.
	Target Target
	// Message does not name the target, so that the same risk to many targets is said once.
	Message string
	// values are those in the message. With Code and Target, they are the risk's identity.
	values string
}

func newRisk(code RiskCode, t Target, format string, args []any) Risk {
	return Risk{Code: code, Target: t, Message: fmt.Sprintf(format, args...), values: fmt.Sprintln(args...)}
}

func (r Risk) String() string {
	if r.Target == (Target{}) {
		return r.Message
	}
	return r.Target.String() + ": " + r.Message
}

func (r Risk) same(other Risk) bool {
	return r.Code == other.Code && r.Target == other.Target && r.values == other.values
}

// addRisk records a risk to the part's target. A risk with other args is another risk, and stops
// a run, so they must not change with time alone.
func (p *part) addRisk(code RiskCode, format string, args ...any) {
	r := newRisk(code, p.target, format, args)
	if !slices.ContainsFunc(p.risks, r.same) {
		p.risks = append(p.risks, r)
	}
}

// addReason records what readiness holds against a flip as a risk of the same code.
func (p *part) addReason(r readiness.Reason) {
	p.addRisk(RiskCode(r.Code), "%s", strings.TrimSpace(r.Message+" "+r.Remedy))
}

// riskBeyond returns a risk that the part has and the confirmed one had not.
func (p *part) riskBeyond(confirmed *part) (Risk, bool) {
	for _, r := range p.risks {
		if !slices.ContainsFunc(confirmed.risks, r.same) {
			return r, true
		}
	}
	return Risk{}, false
}

// addRisk records a risk of the whole plan.
func (p *Plan) addRisk(code RiskCode, format string, args ...any) {
	p.record(newRisk(code, Target{}, format, args))
}

func (p *Plan) record(r Risk) {
	known := len(p.Risks)
	p.say(&p.Risks, r.String())
	if len(p.Risks) > known {
		p.risks = append(p.risks, r)
	}
}

// RiskGroups returns the plan's risks, worst first, with those of one code together.
func (p *Plan) RiskGroups() []Cause {
	causes := groupByCause(p.risks)
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(a.Code.rank(), b.Code.rank()), cmp.Compare(a.Code, b.Code))
	})
	return causes
}

// RiskCodes returns the codes of the plan's risks, worst first.
func (p *Plan) RiskCodes() []RiskCode {
	var codes []RiskCode
	for _, g := range p.RiskGroups() {
		codes = append(codes, g.Code)
	}
	return slices.Compact(codes)
}

// KnownRiskCodes returns every code that a plan can have, sorted.
func KnownRiskCodes() []RiskCode {
	codes := slices.Clone(ownRiskCodes)
	for _, code := range readiness.Codes {
		if code.Verdict != readiness.Blocked {
			codes = append(codes, RiskCode(code.Name))
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
