package openstack

import (
	machinev1alpha1 "github.com/openshift/api/machine/v1alpha1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

func zoneNamed(name string) *volumeZone { return &volumeZone{From: "Name", Name: &name} }

func (v volume) zoneName() string { return mapping.Value(mapping.Value(v.AvailabilityZone).Name) }

func admitSize(r *run, path string, size int) {
	if size < 1 {
		r.LikelyReject(path, "is %d, and the OpenStack provider's schema is likely to want at least 1", size)
	}
}

var rootDisk = rule{
	CAPI: paths{{Name: "rootVolume.availabilityZone.from", Default: mapping.Is("Name")}},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		root := m.RootVolume
		if root == nil {
			return
		}
		c.RootVolume = &rootVolume{SizeGiB: root.Size, volume: volume{Type: root.VolumeType}}
		if root.Zone != "" {
			c.RootVolume.AvailabilityZone = zoneNamed(root.Zone)
		}
		admitSize(r, "rootVolume.diskSize", root.Size)
		//nolint:staticcheck // OpenShift warns of deprecated fields.
		for _, field := range [...][2]string{{"deviceType", root.DeprecatedDeviceType}, {"sourceType", root.DeprecatedSourceType},
			{"sourceUUID", root.SourceUUID}} {
			if field[1] != "" {
				r.Warn("rootVolume."+field[0], "is %q, which is ignored", field[1])
			}
		}
	},
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) {
		if root := c.RootVolume; root != nil {
			m.RootVolume = &machinev1alpha1.RootVolume{Size: root.SizeGiB, VolumeType: root.Type, Zone: root.zoneName()}
		}
	},
}

const volumeStorage = "Volume"

var extraDisks = rule{
	CAPI: paths{{Name: "additionalBlockDevices[].storage.volume.availabilityZone.from", Default: mapping.Is("Name")}},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		for i, device := range m.AdditionalBlockDevices {
			path := mapping.Item("additionalBlockDevices", i)
			out := blockDevice{Name: device.Name, SizeGiB: device.SizeGiB}
			out.Storage.Type = string(device.Storage.Type)
			admitSize(r, path+".sizeGiB", device.SizeGiB)
			options := device.Storage.Volume
			switch {
			case out.Storage.Type != volumeStorage:
			case options == nil:
				r.Refuse(path+".volume", "is missing on device %q, which has type Volume", device.Name)
			default:
				out.Storage.Volume = &volume{Type: options.Type, AvailabilityZone: zoneNamed(options.AvailabilityZone)}
				if options.AvailabilityZone == "" {
					r.LikelyReject(path+".storage.volume.availabilityZone",
						"is unset, so it becomes a zone with an empty name, which the OpenStack provider's schema is likely to refuse")
				}
			}
			c.AdditionalBlockDevices = append(c.AdditionalBlockDevices, out)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		for i, device := range c.AdditionalBlockDevices {
			path := mapping.Item("additionalBlockDevices", i)
			out := machinev1alpha1.AdditionalBlockDevice{Name: device.Name, SizeGiB: device.SizeGiB}
			out.Storage.Type = machinev1alpha1.BlockDeviceType(device.Storage.Type)
			options := device.Storage.Volume
			switch {
			case device.Storage.Type != volumeStorage:
			case options == nil:
				r.Refuse(path, "has type Volume but no storage.volume, on device %q", device.Name)
			default:
				out.Storage.Volume = &machinev1alpha1.BlockDeviceVolume{Type: options.Type, AvailabilityZone: options.zoneName()}
				if options.AvailabilityZone == nil {
					r.Refuse(path+".storage.volume.availabilityZone", "is missing on device %q, which crashes the sync controller", device.Name)
				}
			}
			m.AdditionalBlockDevices = append(m.AdditionalBlockDevices, out)
		}
	},
}
