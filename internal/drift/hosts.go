package drift

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

// DedicatedHostRule names the findings that a repair fixes by a choice of host settings.
const DedicatedHostRule = "dedicated-host"

var dedicatedHost = register(Rule{
	Name: DedicatedHostRule, Family: PlacementFamily, Severity: Error, Grace: SettleGrace, MigrationOnly: true,
	Fires: "Sync fails on host settings that Cluster API allows and Machine API does not: " +
		"an affinity or host ID without host tenancy, or affinity `host` without an ID.",
	Quiet: "`hostAffinity: default`, which every AWSMachine has.",
	many:  "%s have host settings that fail to sync",
})

// hostFailure explains an issue of the aspect Host, which only a platform with DedicatedHosts reports.
func (r *report) hostFailure(p *join.Pair, issue convert.Issue) Finding {
	hosts := r.Converter.Descriptor(p.Source(object.CAPI)).DedicatedHosts
	specPath := []string{"spec"}
	if p.Infra.Role == object.InfraTemplate {
		specPath = []string{"spec", "template", "spec"}
	}
	spec, _ := p.Infra.Field(specPath...).(map[string]any)
	settings := hosts.Settings(spec)
	shown := make([]string, len(settings))
	for i, setting := range settings {
		shown[i] = setting.Field + ": " + cmp.Or(setting.Value, "unset")
	}

	holder, field := predict.Locate(p, object.CAPI, "spec."+settings[0].Field)
	f := dedicatedHost.on(holder, "host settings cannot sync")
	f.relate(p.CAPI, p.MAPI)
	f.Field = field
	f.Aspect = convert.Host
	f.Since = p.Synchronized().Since
	f.Want = "no host affinity, or host tenancy with a host ID"
	f.Got = strings.Join(shown, ", ")
	f.Message = fmt.Sprintf("Sync fails for %s, because Machine API cannot express its host settings. %s",
		p.Name, text.Sentence(issue.Clause("the "+holder.Kind, field)))
	f.because(f.Got)
	if holder.Role != object.InfraTemplate {
		f.Remedy = "An instance cannot change host. Fix its set's template, then replace the machine."
		f.commands = []string{ours("replace", machineTarget(p.ID))}
		return f
	}
	choices := "drop the affinity, or give a host ID"
	if hosts.LacksTenancy(spec) {
		choices = "drop the affinity, set host tenancy, or give another host ID"
	}
	f.Remedy = "Choose: " + choices + ". The template is immutable, so repair creates a new one and points the set at it."
	f.commands = []string{ours("repair", setTarget(p.ID), "--host", "drop-affinity")}
	return f
}
