package readiness

import (
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// OtherMasters are the MAPI Machines of the control plane, but for m's. A master's verdict rests on them.
func OtherMasters(s *fleet.Snapshot, m *join.Machine) []*object.Object {
	var masters []*object.Object
	for _, other := range otherMasters(s, m) {
		masters = append(masters, other.MAPI)
	}
	return masters
}

func otherMasters(s *fleet.Snapshot, m *join.Machine) []*join.Machine {
	var masters []*join.Machine
	for g := range s.Groups.All() {
		for _, other := range g.Machines {
			if other.MAPI != nil && other.Namespace == m.Namespace && other.Name != m.Name && other.ControlPlane() {
				masters = append(masters, other)
			}
		}
	}
	return masters
}

// oneMasterAtATime blocks a master while another is between the APIs, or can be at any moment. No
// controller runs a machine in Migrating, and a flip can get stuck there.
func (a *assessment) oneMasterAtATime(m *join.Machine) {
	if !m.ControlPlane() {
		return
	}
	const field = "status.authoritativeAPI"
	for _, other := range otherMasters(a.snapshot, m) {
		switch {
		case other.Migrating():
			a.add(MasterFlipping, field, "Masters flip one at a time, and "+other.Name+" is Migrating",
				"Wait for that flip to finish. If it does not, machinetui check says why.")
		case other.Pending():
			a.add(MasterFlipping, field, "Masters flip one at a time, and a flip of "+other.Name+" is pending",
				"Wait for it, or withdraw it by flipping that master to "+other.Side.Flag()+".")
		}
	}
}
