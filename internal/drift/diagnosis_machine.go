package drift

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Diagnose follows a machine's chain to the deepest object that says something specific about what is
// wrong with it. It does not look at the Node, or at a mirror, whose status lags.
func Diagnose(c *join.Cluster, m *join.Machine) Diagnosis {
	o := m.Shown()
	infra := authoritativeInfra(&m.Pair)
	// Until an instance exists, its Events can only be about making one.
	launching := m.ProviderID() == "" && m.NodeName() == ""
	// Some providers give the machine an ID before the instance is known to work.
	unfinished := m.NodeName() == "" && m.Phase() == "Provisioning"
	var provider Diagnosis
	if launching || unfinished || m.Failed() {
		provider = inProviderStatus(o)
	}
	aboutLaunch := func(string) bool { return launching || unfinished }
	events := best(inEvents(infra, m.Events, aboutLaunch), inEvents(o, m.Events, aboutLaunch))
	if !launching {
		events.weight = min(events.weight, waits) // A later attempt may have succeeded.
	}
	return best(
		inFailure(m.Host),
		inObject(m.Bootstrap),
		inObject(infra),
		inFailure(o),
		provider,
		inInstanceState(c, m),
		events,
		inConditions(o, notAboutNode),
	)
}

// authoritativeInfra is the pair's infra object, unless that is a paused mirror.
func authoritativeInfra(p *join.Pair) *object.Object {
	if p.Side != object.CAPI {
		return nil
	}
	return p.Infra
}

// nodeConditions are those in which a CAPI Machine repeats the state of its Node.
var nodeConditions = []string{"NodeReady", "NodeHealthy"}

func notAboutNode(c object.Condition) bool { return !aboutNode(c) }

func aboutNode(c object.Condition) bool {
	sumsUpNode := slices.Contains(summaryConditions, c.Type) && strings.Contains(c.Message, "* Node")
	return slices.Contains(nodeConditions, c.Type) || sumsUpNode
}

// inInstanceState reports an instance that is powered off or gone.
func inInstanceState(c *join.Cluster, m *join.Machine) Diagnosis {
	d := Diagnosis{Field: "status.instanceState", weight: describes}
	o := m.Shown()
	infra := authoritativeInfra(&m.Pair)
	instanceDown := func(state string) bool {
		return state != "" && c.Converter.Descriptor(m.Source(o.Role.Side())).NotRunning(state)
	}
	if m.NodeName() == "" && m.Phase() != "Provisioned" {
		d.weight = waits // An instance is made powered off on some platforms.
	}
	switch {
	case m.Host != nil && m.Host.Host.PoweredOff && m.NodeName() != "":
		d.Object = m.Host
		d.Field = "status.poweredOn"
		d.Message = "that it is powered off"
	case infra != nil && instanceDown(infra.Infra.InstanceState):
		d.Object = infra
		d.Message = "that its instance is " + infra.Infra.InstanceState
	case instanceDown(o.Machine.InstanceState):
		d.Object = o
		d.Field = "metadata.annotations[" + object.MAPIInstanceState + "]"
		d.Message = "that its instance is " + o.Machine.InstanceState
	default:
		return Diagnosis{}
	}
	return d
}

// inReadyFlag reports an infra machine that says only that it is not ready, as a provider without conditions does.
func inReadyFlag(m *join.Machine) Diagnosis {
	infra := authoritativeInfra(&m.Pair)
	if !infra.FullyDecoded() || infra.Infra.Ready || infra.Field("status", "ready") != false {
		return Diagnosis{}
	}
	return Diagnosis{Object: infra, Field: "status.ready", Message: "that it is not ready", Since: lastActivity(infra), weight: restates}
}
