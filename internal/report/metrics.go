package report

import (
	"cmp"
	"io"
	"maps"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// gauge is a family of samples in Prometheus's text format.
type gauge struct{ dto.MetricFamily }

func newGauge(name, help string) *gauge {
	return &gauge{dto.MetricFamily{Name: new("machinetui_" + name), Help: new(help), Type: dto.MetricType_GAUGE.Enum()}}
}

// add takes labels as name, value, name, value.
func (g *gauge) add(value int64, labels ...string) {
	metric := &dto.Metric{Gauge: &dto.Gauge{Value: new(float64(value))}}
	for pair := range slices.Chunk(labels, 2) {
		metric.Label = append(metric.Label, &dto.LabelPair{Name: new(pair[0]), Value: new(text.Line(pair[1]))})
	}
	g.Metric = append(g.Metric, metric)
}

// WriteMetrics writes a check's gauges for a textfile collector or a Pushgateway. No label names an object, so
// the number of series does not grow with the fleet.
func WriteMetrics(w io.Writer, clusters []Cluster) error {
	up := newGauge("up", "1 if the machines and all that the rules need could be read.")
	info := newGauge("cluster_info", "The cluster's name, platform and release.")
	timestamp := newGauge("check_timestamp_seconds", "When the objects were as reported.")
	sets := newGauge("machinesets", "MachineSets, by authoritative API.")
	machines := newGauge("machines", "Machines, by authoritative API.")
	findings := newGauge("findings", "Findings, by severity.")
	byRule := newGauge("rule_findings", "Findings of each rule that has any, by severity.")
	for _, cluster := range clusters {
		context := cluster.Context
		if !cluster.complete() {
			up.add(0, "context", context)
		} else {
			up.add(1, "context", context)
		}
		if cluster.Err != nil {
			continue
		}
		c := cluster.Report.(*Check)
		about := c.About()
		info.add(1, "context", context, "cluster", about.Cluster, "platform", about.Platform, "release", about.Release)
		if !c.Source.Undated {
			timestamp.add(c.Snapshot.Now().Unix(), "context", context)
		}
		t := c.totals()
		sets.add(int64(t.Sets-t.SetsOnCAPI), "context", context, "api", object.MAPI.Flag())
		sets.add(int64(t.SetsOnCAPI), "context", context, "api", object.CAPI.Flag())
		machines.add(int64(t.Machines-t.MachinesOnCAPI), "context", context, "api", object.MAPI.Flag())
		machines.add(int64(t.MachinesOnCAPI), "context", context, "api", object.CAPI.Flag())
		for severity, n := range c.bySeverity() {
			findings.add(int64(n), "context", context, "severity", drift.Severity(severity).String())
		}
		addByRule(byRule, context, c.findings)
	}
	for _, g := range []*gauge{up, info, timestamp, sets, machines, findings, byRule} {
		if len(g.Metric) == 0 {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(w, &g.MetricFamily); err != nil {
			return err
		}
	}
	return nil
}

func addByRule(g *gauge, context string, findings []*drift.Finding) {
	type series struct {
		rule     string
		severity drift.Severity
	}
	counts := map[series]int64{}
	for _, f := range findings {
		counts[series{rule: f.Rule, severity: f.Severity}]++
	}
	compare := func(a, b series) int { return cmp.Or(cmp.Compare(a.rule, b.rule), cmp.Compare(a.severity, b.severity)) }
	for _, s := range slices.SortedFunc(maps.Keys(counts), compare) {
		g.add(counts[s], "context", context, "rule", s.rule, "severity", s.severity.String())
	}
}

func (c *Check) bySeverity() (counts [drift.Error + 1]int) {
	for _, f := range c.findings {
		counts[f.Severity]++
	}
	return counts
}
