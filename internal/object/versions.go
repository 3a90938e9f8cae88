package object

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// CurrentSpec is the spec in the newest version of its API: a CAPI v1beta1 set or Machine is
// respelled as v1beta2, and any other spec is returned as it is.
func (o *Object) CurrentSpec() []byte {
	if (o.Role != CAPISet && o.Role != CAPIMachine) || !strings.HasSuffix(o.APIVersion, "/v1beta1") {
		return o.Spec.Bytes()
	}
	var spec map[string]any
	if json.Unmarshal(o.Spec.Bytes(), &spec, lenient) != nil || spec == nil {
		return o.Spec.Bytes()
	}
	machine := spec
	if o.Role == CAPISet {
		move(spec, "deletePolicy", "deletion", "order")
		move(spec, "machineNamingStrategy", "machineNaming")
		move(spec, "minReadySeconds", "template", "spec", "minReadySeconds")
		template, _, _ := unstructured.NestedFieldNoCopy(spec, "template", "spec")
		machine, _ = template.(map[string]any)
	}
	for _, timeout := range []string{"nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout"} {
		text, _ := machine[timeout].(string)
		if d, err := time.ParseDuration(text); err == nil {
			machine[timeout] = int64(d.Seconds())
			move(machine, timeout, "deletion", timeout+"Seconds")
		}
	}
	for _, path := range [][]string{{"infrastructureRef"}, {"bootstrap", "configRef"}} {
		if ref, found, _ := unstructured.NestedStringMap(machine, path...); found && ref["apiVersion"] != "" {
			current := map[string]string{"apiGroup": groupOf(ref["apiVersion"]), "kind": ref["kind"], "name": ref["name"]}
			_ = unstructured.SetNestedStringMap(machine, current, path...) // The path was just read.
		}
	}
	return encode(spec)
}

// move gives a field a new path. It leaves the field alone if something that is no map is in the way.
func move(in map[string]any, from string, to ...string) {
	if value, ok := in[from]; ok && unstructured.SetNestedField(in, value, to...) == nil {
		delete(in, from)
	}
}
