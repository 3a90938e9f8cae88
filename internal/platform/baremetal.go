package platform

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// BareMetal is Metal3. A machine's size and disks are those of its host.
var BareMetal = register(Platform{
	Name:         "BareMetal",
	KindPrefixes: []string{"Metal3"},
	Fields: []Field{
		{Aspect: Zone, MAPI: "hostSelector", CAPI: "hostSelector", Show: showHostSelector, Minor: true},
		{Aspect: Image, MAPI: "image", CAPI: "image", Minor: true},
		{Aspect: Image, MAPI: "image.url", CAPI: "image.url"},
		{Aspect: Image, MAPI: "customDeploy.method", CAPI: "customDeploy.method"},
		{Aspect: UserData, MAPI: "userData.name", CAPI: "userData.name"},
	},
	Slowness: 4,
	Failures: []Failure{
		{[]string{"No available BareMetalHost found"}, "no free host matches the machine's host selector", Retried},
	},
	Inventory: &Inventory{Selector: hostSelector, AutoscaleAnnotation: "metal3.io/autoscale-to-hosts"},
})

func showHostSelector(selector any) string {
	return mapping.Join(" ", mapping.Inline(mapping.Get(selector, "matchLabels")), mapping.Inline(mapping.Get(selector, "matchExpressions")))
}

// hostSelector reads Metal3's selector, whose operators are those of package selection, in any case.
// One that is invalid selects nothing.
func hostSelector(providerSpec string) labels.Selector {
	var spec struct {
		HostSelector struct {
			MatchLabels      map[string]string `json:"matchLabels"`
			MatchExpressions []struct {
				Key      string   `json:"key"`
				Operator string   `json:"operator"`
				Values   []string `json:"values"`
			} `json:"matchExpressions"`
		} `json:"hostSelector"`
	}
	if err := json.Unmarshal([]byte(providerSpec), &spec); err != nil {
		return labels.Nothing()
	}
	selector := labels.SelectorFromSet(spec.HostSelector.MatchLabels)
	for _, expression := range spec.HostSelector.MatchExpressions {
		operator := selection.Operator(strings.ToLower(expression.Operator))
		requirement, err := labels.NewRequirement(expression.Key, operator, expression.Values)
		if err != nil {
			return labels.Nothing()
		}
		selector = selector.Add(*requirement)
	}
	return selector
}
