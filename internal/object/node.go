package object

import "github.com/go-json-experiment/json/jsontext"

// NodeInfo is a Node.
type NodeInfo struct {
	ProviderID    string    `json:"providerID"`
	Unschedulable bool      `json:"unschedulable"`
	Taints        []Taint   `json:"taints"`
	Addresses     []Address `json:"-"`
}

// decodeNode keeps the status without its images and heartbeat times, which are large or change
// every few seconds.
func (o *Object) decodeNode() {
	o.Node = &NodeInfo{}
	o.readPart(o.Spec, o.Node, "spec")
	var status struct {
		Addresses   []Address      `json:"addresses,omitzero"`
		Allocatable jsontext.Value `json:"allocatable,omitzero"`
		Capacity    jsontext.Value `json:"capacity,omitzero"`
		Conditions  []Condition    `json:"conditions,omitempty"`
		NodeInfo    jsontext.Value `json:"nodeInfo,omitzero"`
	}
	if o.Status == nil {
		return
	}
	o.readPart(o.Status, &status, "status")
	o.Node.Addresses = status.Addresses
	o.Conditions = status.Conditions
	o.Status = NewRaw(encode(&status))
}
