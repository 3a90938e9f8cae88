package object

// HostInfo is a BareMetalHost.
type HostInfo struct {
	// Consumer is the MAPI Machine or the Metal3Machine that has claimed the host. It is zero if none has.
	Consumer Ref
	// State is status.provisioning.state.
	State string
	// Failure is status.errorMessage.
	Failure    string
	PoweredOff bool
	// Free reports whether a new machine could claim the host.
	Free bool
}

func (o *Object) decodeHost() {
	var spec struct {
		Consumer              Ref  `json:"consumerRef"`
		ExternallyProvisioned bool `json:"externallyProvisioned"`
	}
	var status struct {
		ErrorMessage string `json:"errorMessage"`
		PoweredOn    *bool  `json:"poweredOn"`
		Provisioning struct {
			State string `json:"state"`
		} `json:"provisioning"`
	}
	o.readPart(o.Spec, &spec, "spec")
	o.readPart(o.Status, &status, "status")
	state := status.Provisioning.State
	claimable := state == "available" || state == "ready"
	o.Host = &HostInfo{
		Consumer: spec.Consumer,
		State:    state,
		Failure:  status.ErrorMessage,
		// Without access to its BMC, a host's power is not known.
		PoweredOff: status.PoweredOn != nil && !*status.PoweredOn && state != "unmanaged",
		Free:       claimable && spec.Consumer.Name == "" && !spec.ExternallyProvisioned && status.ErrorMessage == "" && !o.Deleting(),
	}
}
