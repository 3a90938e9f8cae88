package object

import (
	"crypto/x509"
	"encoding/pem"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
)

// NodeUserPrefix and a Node's name make up the name by which the server knows its kubelet.
const NodeUserPrefix = "system:node:"

// RequestInfo is a CertificateSigningRequest.
type RequestInfo struct {
	// Node is the Node that a kubelet's request is for.
	Node string
	// Serving tells a request for the kubelet's serving certificate from one for its client certificate.
	Serving bool
	Pending bool

	Signer string
	// Requester and Groups are who the server took the request from.
	Requester string
	Groups    []string
	Usages    []string
	// Organizations are the groups that the certificate would grant.
	Organizations []string
	// Addresses are the DNS names and IP addresses that it would vouch for, and OtherNames any further alternative names.
	Addresses, OtherNames []string
}

// decodeRequest drops the certificate, and all of the spec that does not tell who asks for what.
func (o *Object) decodeRequest() {
	var spec struct {
		Request    []byte   `json:"request"`
		SignerName string   `json:"signerName"`
		Username   string   `json:"username,omitempty"`
		Groups     []string `json:"groups,omitempty"`
		Usages     []string `json:"usages,omitempty"`
	}
	var status struct {
		Conditions []Condition `json:"conditions,omitempty"`
	}
	o.readPart(o.Spec, &spec, "spec")
	o.readPart(o.Status, &status, "status")
	o.Spec = NewRaw(encode(&spec))
	o.Status = NewRaw(encode(&status))
	o.Conditions = status.Conditions
	o.Request = &RequestInfo{
		Serving:   spec.SignerName == certificatesv1.KubeletServingSignerName,
		Pending:   len(status.Conditions) == 0,
		Signer:    spec.SignerName,
		Requester: spec.Username,
		Groups:    spec.Groups,
		Usages:    spec.Usages,
	}
	o.Request.readSubject(spec.Request)
}

// readSubject takes the names from a kubelet's request, and nothing from any other.
func (r *RequestInfo) readSubject(encoded []byte) {
	block, _ := pem.Decode(encoded)
	if block == nil {
		return
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return
	}
	node, isNode := strings.CutPrefix(request.Subject.CommonName, NodeUserPrefix)
	if !isNode {
		return
	}
	r.Node = node
	r.Organizations = request.Subject.Organization
	r.Addresses = request.DNSNames
	for _, ip := range request.IPAddresses {
		r.Addresses = append(r.Addresses, ip.String())
	}
	r.OtherNames = request.EmailAddresses
	for _, uri := range request.URIs {
		r.OtherNames = append(r.OtherNames, uri.String())
	}
}
