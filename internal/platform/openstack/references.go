package openstack

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	machinev1alpha1 "github.com/openshift/api/machine/v1alpha1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
	"github.com/machinetui/machinetui/internal/text"
)

// reference describes a field that points at a resource by id or by filter.
func reference(name string) paths { return paths{{Name: name, Show: showReference, Parts: true}} }

func showReference(ref any) string {
	id := mapping.Take(ref, "id")
	uuid := mapping.Take(ref, "uuid")
	name := mapping.Take(ref, "name")
	filter := mapping.Take(ref, "filter")
	return mapping.Join(" ", mapping.Each([]any{id, uuid, name, mapping.Take(filter, "name"), filter, ref}, mapping.Inline)...)
}

var uuidPattern = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)

// admit predicts what the provider's schema makes of a reference that the conversion has written.
func admit[F any](r *run, path string, ref *param[F]) {
	const verdict = ", which the OpenStack provider's schema is likely to refuse"
	filter, _ := json.Marshal(ref.Filter) // Filters always encode.
	id := mapping.Value(ref.ID)
	switch {
	case ref.ID != nil && ref.Filter != nil:
		r.LikelyReject(path, "becomes a reference with both an id (%q) and a filter (%s)"+verdict, id, filter)
	case ref.ID != nil && !uuidPattern.MatchString(id) && !text.Masked(id):
		r.LikelyReject(path, "becomes a reference whose id %q is no UUID"+verdict, id)
	case ref.ID == nil && (ref.Filter == nil || string(filter) == "{}"):
		r.LikelyReject(path, "becomes an empty reference"+verdict)
	}
}

// Machine API spells a filter's list of tags with commas.
func splitTags(tags string) []string {
	return strings.FieldsFunc(tags, func(r rune) bool { return r == ',' })
}

func joinTags(tags []string) string { return strings.Join(tags, ",") }

func filterToCAPI(f machinev1alpha1.Filter) filter {
	return filter{
		Name: f.Name, Description: f.Description, ProjectID: cmp.Or(f.ProjectID, f.TenantID),
		Tags: splitTags(f.Tags), TagsAny: splitTags(f.TagsAny), NotTags: splitTags(f.NotTags), NotTagsAny: splitTags(f.NotTagsAny),
	}
}

func filterToMAPI(f filter) machinev1alpha1.Filter {
	return machinev1alpha1.Filter{
		Name: f.Name, Description: f.Description, ProjectID: f.ProjectID,
		Tags: joinTags(f.Tags), TagsAny: joinTags(f.TagsAny), NotTags: joinTags(f.NotTags), NotTagsAny: joinTags(f.NotTagsAny),
	}
}

func groupFilterToCAPI(group machinev1alpha1.SecurityGroupParam) filter {
	f := group.Filter
	return filterToCAPI(machinev1alpha1.Filter{
		Name: cmp.Or(group.Name, f.Name), Description: f.Description, ProjectID: f.ProjectID,
		Tags: f.Tags, TagsAny: f.TagsAny, NotTags: f.NotTags, NotTagsAny: f.NotTagsAny,
	})
}

func groupFilterToMAPI(group filter) machinev1alpha1.SecurityGroupParam {
	f := filterToMAPI(group)
	return machinev1alpha1.SecurityGroupParam{Name: f.Name, Filter: machinev1alpha1.SecurityGroupFilter{
		Description: f.Description, ProjectID: f.ProjectID,
		Tags: f.Tags, TagsAny: f.TagsAny, NotTags: f.NotTags, NotTagsAny: f.NotTagsAny,
	}}
}

func subnetFilterToCAPI(f machinev1alpha1.SubnetFilter) *subnetFilter {
	return &subnetFilter{
		filter: filterToCAPI(machinev1alpha1.Filter{
			Name: f.Name, Description: f.Description, ProjectID: f.ProjectID, TenantID: f.TenantID,
			Tags: f.Tags, TagsAny: f.TagsAny, NotTags: f.NotTags, NotTagsAny: f.NotTagsAny,
		}),
		IPVersion: f.IPVersion, GatewayIP: f.GatewayIP, CIDR: f.CIDR, IPv6AddressMode: f.IPv6AddressMode, IPv6RAMode: f.IPv6RAMode,
	}
}

func subnetFilterToMAPI(subnet subnetFilter) machinev1alpha1.SubnetFilter {
	f := filterToMAPI(subnet.filter)
	return machinev1alpha1.SubnetFilter{
		Name: f.Name, Description: f.Description, ProjectID: f.ProjectID,
		Tags: f.Tags, TagsAny: f.TagsAny, NotTags: f.NotTags, NotTagsAny: f.NotTagsAny,
		IPVersion: subnet.IPVersion, GatewayIP: subnet.GatewayIP, CIDR: subnet.CIDR, IPv6AddressMode: subnet.IPv6AddressMode, IPv6RAMode: subnet.IPv6RAMode,
	}
}
