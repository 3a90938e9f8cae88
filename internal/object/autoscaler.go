package object

// ScalerInfo is a MachineAutoscaler.
type ScalerInfo struct {
	// Set is the name of its target.
	Set      string
	Min, Max int32
}

// AutoscalingInfo is the ClusterAutoscaler.
type AutoscalingInfo struct {
	ScaleDown bool
}

func (o *Object) decodeAutoscaler() {
	var spec struct {
		Min    int32     `json:"minReplicas"`
		Max    int32     `json:"maxReplicas"`
		Target wireNamed `json:"scaleTargetRef"`
	}
	o.readPart(o.Spec, &spec, "spec")
	o.Scaler = &ScalerInfo{Set: spec.Target.Name, Min: spec.Min, Max: spec.Max}
}

func (o *Object) decodeClusterAutoscaler() {
	var spec struct {
		ScaleDown *struct {
			Enabled bool `json:"enabled"`
		} `json:"scaleDown"`
	}
	o.readPart(o.Spec, &spec, "spec")
	// Without the block, the autoscaler's own default holds.
	o.Autoscaling = &AutoscalingInfo{ScaleDown: spec.ScaleDown == nil || spec.ScaleDown.Enabled}
}
