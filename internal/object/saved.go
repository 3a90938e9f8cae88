package object

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
)

// doubts is what the file that an object came from showed, and the object itself cannot.
type doubts struct {
	CutShort  bool   `json:"cutShort,omitzero"`
	Manifest  bool   `json:"manifest,omitzero"`
	Malformed string `json:"malformed,omitzero"`
}

type wireSavedEvent struct {
	Regarding Ref       `json:"involvedObject"`
	Type      string    `json:"type"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
	Count     int32     `json:"count"`
	Last      time.Time `json:"lastTimestamp,omitzero"`
}

// Save is the object as JSON from which Restore makes an equal one. It has the parts of managedFields that are kept.
func (o *Object) Save() []byte {
	saved := struct {
		wireObject
		*wireSavedEvent
		Doubts doubts `json:"machinetui,omitzero"`
	}{wireObject: o.wire(), Doubts: doubts{o.CutShort, o.Manifest, o.Malformed}}
	saved.Metadata.ManagedFields = o.wireManagers()
	if e := o.Event; e != nil {
		saved.wireSavedEvent = new(wireSavedEvent(*e))
	}
	if o.Role == Bootstrap || o.Role == ControlPlane {
		saved.dropBootstrapData()
	}
	return encode(&saved)
}

// controlPlaneFields are those of a control plane's spec that every provider gives the same meaning.
var controlPlaneFields = []string{"clusterName", "machineTemplate", "paused", "replicas", "rollout", "selector", "strategy", "version"}

// dropBootstrapData removes the places in which a provider's object can hold join tokens and the content of files.
func (w *wireObject) dropBootstrapData() {
	w.Metadata.Annotations = maps.Clone(w.Metadata.Annotations)
	delete(w.Metadata.Annotations, corev1.LastAppliedConfigAnnotation)
	var spec map[string]jsontext.Value
	if json.Unmarshal(w.Spec, &spec, lenient) == nil {
		maps.DeleteFunc(spec, func(field string, _ jsontext.Value) bool { return !slices.Contains(controlPlaneFields, field) })
		w.Spec = encode(spec)
	}
}

// Restore reads what Save wrote. The kinds tell the role of a provider's kind whose name does not.
func Restore(data []byte, kinds []Kind) (*Object, error) {
	var head struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Doubts     doubts `json:"machinetui"`
	}
	if err := json.Unmarshal(data, &head, lenient); err != nil {
		return nil, err
	}
	var kind Kind
	if i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == head.Kind && k.Group == groupOf(head.APIVersion) }); i >= 0 {
		kind = kinds[i]
	}
	o, err := DecodeAs(data, kind, head.APIVersion)
	if err != nil {
		return nil, err
	}
	o.CutShort = head.Doubts.CutShort
	o.Manifest = head.Doubts.Manifest
	o.Malformed = cmp.Or(head.Doubts.Malformed, o.Malformed)
	return o, nil
}
