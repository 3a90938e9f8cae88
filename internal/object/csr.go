package object

import (
	"crypto/x509"
	"encoding/pem"
	"strings"
)

// RequestInfo is a CertificateSigningRequest.
type RequestInfo struct {
	// Node is the Node that a kubelet's request is for.
	Node string
	// Serving tells a request for the kubelet's serving certificate from one for its client certificate.
	Serving bool
	Pending bool
}

// decodeRequest drops the certificate, and all of the spec that does not tell which Node asks for what.
func (o *Object) decodeRequest() {
	var spec struct {
		Request    []byte `json:"request"`
		SignerName string `json:"signerName"`
	}
	var status struct {
		Conditions []Condition `json:"conditions,omitempty"`
	}
	o.readPart(o.Spec, &spec, "spec")
	o.readPart(o.Status, &status, "status")
	o.Spec = encode(&spec)
	o.Status = encode(&status)
	o.Conditions = status.Conditions
	o.Request = &RequestInfo{
		Node:    requestingNode(spec.Request),
		Serving: spec.SignerName == "kubernetes.io/kubelet-serving",
		Pending: len(status.Conditions) == 0,
	}
}

func requestingNode(encoded []byte) string {
	block, _ := pem.Decode(encoded)
	if block == nil {
		return ""
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return ""
	}
	node, ok := strings.CutPrefix(request.Subject.CommonName, "system:node:")
	if !ok {
		return ""
	}
	return node
}
