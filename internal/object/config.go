package object

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterInfo holds the few cluster-wide facts that matter. Each kind sets its own.
type ClusterInfo struct {
	// Infrastructure.
	Name, Platform, Region, IPFamily string
	// ClusterVersion.
	Version string
	// FeatureGate: whether MachineAPIMigration is enabled.
	MigrationGate bool
	// CAPI Cluster.
	Paused   bool
	InfraRef InfraRef
	// ControlPlaneMachineSet.
	Active bool
}

// PoolInfo is a MachineConfigPool.
type PoolInfo struct {
	NodeSelector *metav1.LabelSelector
	Paused       bool
	// Target is the config being rolled out; Finished is the last that every Node reached.
	Target, Finished string
	Nodes, Updated   int32
}

// ScalerInfo is a MachineAutoscaler.
type ScalerInfo struct {
	Set      string
	Min, Max int32
}

// RequestInfo is a CertificateSigningRequest.
type RequestInfo struct {
	// Node is the Node that a kubelet's request is for.
	Node    string
	Pending bool
}

// EventInfo is a Kubernetes Event.
type EventInfo struct {
	Regarding             Ref
	Type, Reason, Message string
	Count                 int32
	Last                  time.Time
}

type wireNamed struct {
	Name string `json:"name"`
}

func (o *Object) decodeConfig() {
	switch o.Role {
	case Infrastructure:
		o.decodeInfrastructure()
	case ClusterVersion, FeatureGate:
		o.decodeRelease()
	case CAPICluster, ControlPlaneSet:
		var spec struct {
			Paused            bool    `json:"paused"`
			InfrastructureRef wireRef `json:"infrastructureRef"`
			State             string  `json:"state"`
		}
		o.readPart(o.Spec, &spec, "spec")
		o.Cluster = &ClusterInfo{Paused: spec.Paused, InfraRef: spec.InfrastructureRef.infraRef(), Active: spec.State == "Active"}
	case ConfigPool:
		o.decodePool()
	case Autoscaler:
		var spec struct {
			Min    int32     `json:"minReplicas"`
			Max    int32     `json:"maxReplicas"`
			Target wireNamed `json:"scaleTargetRef"`
		}
		o.readPart(o.Spec, &spec, "spec")
		o.Scaler = &ScalerInfo{spec.Target.Name, spec.Min, spec.Max}
	case CSR:
		o.decodeRequest()
	}
}

func (o *Object) decodeInfrastructure() {
	var status struct {
		Name           string `json:"infrastructureName"`
		Platform       string `json:"platform"`
		PlatformStatus struct {
			Type string `json:"type"`
			AWS  struct {
				Region   string `json:"region"`
				IPFamily string `json:"ipFamily"`
			} `json:"aws"`
		} `json:"platformStatus"`
	}
	o.readPart(o.Status, &status, "status")
	p := status.PlatformStatus
	o.Cluster = &ClusterInfo{Name: status.Name, Platform: cmp.Or(p.Type, status.Platform), Region: p.AWS.Region, IPFamily: p.AWS.IPFamily}
}

func (o *Object) decodeRelease() {
	var status struct {
		Desired struct {
			Version string `json:"version"`
		} `json:"desired"`
		FeatureGates []struct {
			Enabled []wireNamed `json:"enabled"`
		} `json:"featureGates"`
	}
	o.readPart(o.Status, &status, "status")
	o.Cluster = &ClusterInfo{Version: status.Desired.Version}
	for _, gates := range status.FeatureGates {
		o.Cluster.MigrationGate = o.Cluster.MigrationGate || slices.Contains(gates.Enabled, wireNamed{"MachineAPIMigration"})
	}
}

func (o *Object) decodePool() {
	var spec struct {
		NodeSelector  *metav1.LabelSelector `json:"nodeSelector"`
		Paused        bool                  `json:"paused"`
		Configuration wireNamed             `json:"configuration"`
	}
	var status struct {
		Configuration wireNamed   `json:"configuration"`
		Conditions    []Condition `json:"conditions"`
		Nodes         int32       `json:"machineCount"`
		Updated       int32       `json:"updatedMachineCount"`
	}
	o.readPart(o.Spec, &spec, "spec")
	o.readPart(o.Status, &status, "status")
	o.Conditions = status.Conditions
	o.Pool = &PoolInfo{spec.NodeSelector, spec.Paused, spec.Configuration.Name, status.Configuration.Name, status.Nodes, status.Updated}
}

// decodeRequest keeps only the Node's name: the request and the certificate are of no further use.
func (o *Object) decodeRequest() {
	var spec struct {
		Request []byte `json:"request"`
	}
	var status struct {
		Conditions []Condition `json:"conditions,omitempty"`
	}
	o.readPart(o.Spec, &spec, "spec")
	o.readPart(o.Status, &status, "status")
	o.Spec, o.Status, o.Conditions = nil, encode(&status), status.Conditions
	o.Request = &RequestInfo{Pending: len(status.Conditions) == 0}
	if block, _ := pem.Decode(spec.Request); block != nil && o.Request.Pending {
		if request, err := x509.ParseCertificateRequest(block.Bytes); err == nil {
			if node, ok := strings.CutPrefix(request.Subject.CommonName, "system:node:"); ok {
				o.Request.Node = node
			}
		}
	}
}

func (o *Object) decodeEvent(data []byte) {
	var w struct {
		InvolvedObject Ref       `json:"involvedObject"`
		Type           string    `json:"type"`
		Reason         string    `json:"reason"`
		Message        string    `json:"message"`
		Count          int32     `json:"count"`
		LastTimestamp  time.Time `json:"lastTimestamp"`
		EventTime      time.Time `json:"eventTime"`
	}
	o.readPart(data, &w, "")
	o.Event = &EventInfo{w.InvolvedObject, w.Type, w.Reason, w.Message, w.Count, cmp.Or(w.LastTimestamp, w.EventTime, o.Created)}
}
