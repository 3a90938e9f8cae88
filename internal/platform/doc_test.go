package platform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// TestGeneratedPlatformTable keeps the manual's table equal to the descriptors. It names each field by its top key.
func TestGeneratedPlatformTable(t *testing.T) {
	columns := [][]platform.Aspect{
		{platform.Zone, platform.Region}, {platform.InstanceType}, {platform.Image}, {platform.Subnet}, {platform.Disk}, {platform.Spot},
	}
	var b strings.Builder
	b.WriteString("| | Zone, region | Size | Image | Network | Disk | Spot |\n|---|---|---|---|---|---|---|\n")
	all := platform.All()
	slices.SortFunc(all, func(a, b *platform.Platform) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range all {
		fmt.Fprintf(&b, "| %s |", p.Name)
		for _, aspects := range columns {
			var keys []string
			for _, field := range p.Fields {
				top, _, _ := strings.Cut(field.MAPI, ".")
				key := "`" + strings.TrimSuffix(top, "[]") + "`"
				if top != "" && slices.Contains(aspects, field.Aspect) && !slices.Contains(keys, key) {
					keys = append(keys, key)
				}
			}
			fmt.Fprintf(&b, " %s |", strings.Join(keys, ", "))
		}
		b.WriteString("\n")
	}
	fixture.GoldenSection(t, "../../docs/platforms.md", b.String())
}
