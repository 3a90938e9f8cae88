//go:build modules

package lab

// These imports keep the modules that hold the CRDs in go.mod, whatever the product imports.
import (
	_ "github.com/openshift/api/machine/v1beta1"
	_ "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
	_ "sigs.k8s.io/cluster-api/api/core/v1beta2"
)
