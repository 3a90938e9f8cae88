package drift

import (
	"cmp"
	"fmt"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// DedicatedHostRule names the findings that a repair mends by a choice of host settings.
const DedicatedHostRule = "dedicated-host"

var dedicatedHost = register(Rule{
	Name: DedicatedHostRule, Family: PlacementFamily, Severity: Error, Grace: SettleGrace,
	Fires: "Sync fails on host settings that Cluster API allows and Machine API does not: an affinity or host ID without host tenancy, or affinity `host` without an ID.",
	Quiet: "`hostAffinity: default`, which every AWSMachine has.",
})

func (r *report) hostFailure(t *join.Pair, issue convert.Issue) Finding {
	o, field := Locate(t, object.CAPI, "spec.hostAffinity")
	setting := func(name string) string {
		_, field := Locate(t, object.CAPI, "spec."+name)
		return name + ": " + cmp.Or(o.Text(field), "unset")
	}
	f := dedicatedHost.on(o, "dedicated host")
	f.relate(t.CAPI, t.MAPI)
	f.Field, f.Aspect, f.Since = field, convert.Host, t.Synchronized().Since
	f.Want = "no host affinity, or host tenancy with a host ID"
	f.Got = fmt.Sprintf("%s, %s, %s", setting("hostAffinity"), setting("hostID"), setting("tenancy"))
	f.Message = fmt.Sprintf("Synchronized is False, because Machine API cannot express its host settings. %s", Sentence(Clause(field, issue)))
	if o.Role != object.InfraTemplate {
		f.Remedy = "An instance cannot change host. Mend its set's template, then replace the machine."
		f.Commands = []string{object.Command("describe", o.Ref)}
		return f
	}
	choices := "drop the affinity, or give a host ID"
	if template := "spec.template.spec."; o.Text(template+"tenancy") != "host" && o.Text(template+"hostID")+o.Text(template+"dynamicHostAllocation") != "" {
		choices = "drop the affinity, set host tenancy, or give another host ID"
	}
	f.Remedy = "Choose: " + choices + ". The template is immutable, so repair creates a new one and points the set at it."
	f.Commands = []string{text.Command("machinetui", "repair", "machineset/"+t.Name, "--host", "drop-affinity")}
	return f
}
