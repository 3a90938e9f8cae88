package aws

import (
	"cmp"
	"encoding/json"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/mapping"
	"github.com/machinetui/machinetui/internal/text"
)

// clusterSpec is the spec of an AWSCluster. It is nil without one that can be read.
func clusterSpec(infraCluster *object.Object) *capiClusterSpec {
	if !infraCluster.FullyDecoded() || infraCluster.Kind != "AWSCluster" {
		return nil
	}
	var spec capiClusterSpec
	if len(infraCluster.Spec.Bytes()) > 0 && json.Unmarshal(infraCluster.Spec.Bytes(), &spec) != nil {
		return nil
	}
	return &spec
}

// origin is the providerSpec that a round trip began with, or a zero one.
func origin(r *run) (m mapiSpec) {
	_ = json.Unmarshal([]byte(r.Origin), &m) // It has been decoded before, or is empty.
	return m
}

const credentialsSecret = "aws-cloud-credentials"

var credentials = rule{
	MAPI: paths{{Name: "credentialsSecret.name", Default: mapping.Is(credentialsSecret)}},
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) {
		if secret := m.CredentialsSecret; secret != nil && secret.Name != credentialsSecret {
			r.Refuse("credentialsSecret", "is %q, and only %s converts: Cluster API has one identity for the whole cluster", secret.Name, credentialsSecret)
		}
	},
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) {
		m.CredentialsSecret = &corev1.LocalObjectReference{Name: credentialsSecret}
		cluster := clusterSpec(r.InfraCluster)
		if cluster == nil {
			r.Note("no AWSCluster: the default identity is assumed")
			return
		}
		identity := mapping.Value(cluster.IdentityRef)
		if identity.Kind != "" && identity.Kind != controllerIdentityKind {
			r.Refuse("identityRef.kind", "is %s on the AWSCluster, and only %s converts", identity.Kind, controllerIdentityKind)
		}
		if identity.Name != "" && identity.Name != "default" {
			r.Refuse("identityRef.name", "is %q on the AWSCluster, and only default converts", identity.Name)
		}
	},
}

var regionOfZone = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+`)

var region = rule{
	// Machine API's webhook fills in the Infrastructure's region.
	MAPI: paths{{Name: "placement.region", Default: func(env *mapping.Env, region string) bool { return cmp.Or(env.Region, region) == region }}},
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) {
		if region := m.Placement.Region; region != "" && r.Region != "" && region != r.Region && !text.Masked(region+" "+r.Region) {
			r.Refuse("placement.region", "is %s, and Cluster API runs every machine in the cluster's region, %s", region, r.Region)
		}
	},
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) {
		if cluster := clusterSpec(r.InfraCluster); cluster != nil {
			m.Placement.Region = cluster.Region
		} else {
			m.Placement.Region = inferRegion(r)
		}
		r.ShowRegion(m.Placement.Region)
	},
}

func inferRegion(r *run) string {
	if r.Region != "" {
		r.Note("no AWSCluster: region %s is taken from the Infrastructure", r.Region)
		return r.Region
	}
	region := cmp.Or(origin(r).Placement.Region, regionOfZone.FindString(r.Zone))
	if region == "" {
		r.Note("no AWSCluster, Infrastructure or zone: the region is left for Machine API's webhook to fill in")
	} else {
		r.Note("no AWSCluster or Infrastructure: region %s is inferred from zone %s", region, r.Zone)
	}
	return region
}
