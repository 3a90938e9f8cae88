package aws

import (
	"cmp"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// throughputSince is the first release that converts a volume's throughput. Earlier ones drop it.
var throughputSince = mapping.OpenShift(4, 22)

var volumes = rule{
	MAPI: append(reference("blockDevices[].ebs.kmsKey"), paths{
		{Name: "blockDevices", Order: rootFirst},
		{Name: "blockDevices[].ebs.kmsKey.arn", SameAs: "id", Effect: "an id beside it wins, even an empty one, so the volume is not encrypted with this key"},
		{Name: "blockDevices[].ebs.deleteOnTermination", Default: mapping.Is("true")},
	}...),
	CAPI: paths{{Name: "rootVolume.deviceName", Effect: "in Machine API a named device is an extra disk, so the root volume is left unset"}},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		root := ""
		c.RootVolume = &capiVolume{}
		for i, device := range m.BlockDevices {
			path := mapping.Item("blockDevices", i)
			volume, ok := volumeToCAPI(r, path, device)
			switch {
			case !ok:
			case device.DeviceName == nil:
				root = path
				*c.RootVolume = volume
			default:
				c.NonRootVolumes = append(c.NonRootVolumes, volume)
				admitCAPIVolume(r, path, volume)
			}
		}
		if root == "" {
			r.Reject("blockDevices",
				"has no root device (an entry without deviceName), so it becomes a rootVolume of size 0, which Cluster API's schema refuses")
			r.Lose("blockDevices", "has no root device, and the image's own size becomes rootVolume.size 0")
		} else {
			admitCAPIVolume(r, root, *c.RootVolume)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		if root := mapping.Value(c.RootVolume); root != (capiVolume{}) {
			m.BlockDevices = append(m.BlockDevices, volumeToMAPI(r, "rootVolume", root))
		}
		for i, volume := range c.NonRootVolumes {
			m.BlockDevices = append(m.BlockDevices, volumeToMAPI(r, mapping.Item("nonRootVolumes", i), volume))
		}
	},
}

// rootFirst orders devices as a round trip leaves them: the root, the extra disks, and then the
// entries that do not convert.
func rootFirst(devices []any) []int {
	var root, extra, rest []int
	for i, device := range devices {
		switch {
		case mapping.Get(device, "ebs") == nil:
			rest = append(rest, i)
		case mapping.Get(device, "deviceName") != nil:
			extra = append(extra, i)
		default:
			rest = append(rest, root...)
			root = []int{i}
		}
	}
	return slices.Concat(root, extra, rest)
}

func volumeToCAPI(r *run, path string, device machinev1.BlockDeviceMappingSpec) (capiVolume, bool) {
	if device.NoDevice != nil {
		r.Refuse(path+".noDevice", "is set (%q), and Cluster API cannot suppress a device of the image", *device.NoDevice)
	}
	if device.VirtualName != nil {
		r.Refuse(path+".virtualName", "is %q, and Cluster API has no instance store volumes", *device.VirtualName)
	}
	ebs := device.EBS
	if ebs == nil {
		r.Warn(path+".ebs", "is missing, so the device is skipped")
		return capiVolume{}, false
	}
	if deleted := ebs.DeprecatedDeleteOnTermination; deleted != nil && !*deleted { //nolint:staticcheck // OpenShift warns of deprecated fields.
		report := r.Refuse
		if device.DeviceName == nil {
			report = r.Warn
		}
		report(path+".ebs.deleteOnTermination", "is false, and Cluster API always deletes a volume with its instance")
	}
	volume := capiVolume{
		DeviceName: mapping.Value(device.DeviceName), Type: mapping.Value(ebs.VolumeType),
		Size: 120, IOPS: mapping.Value(ebs.Iops),
		Encrypted: ebs.Encrypted, EncryptionKey: mapping.Value(cmp.Or(ebs.KMSKey.ID, ebs.KMSKey.ARN)),
	}
	if ebs.VolumeSize != nil {
		volume.Size = *ebs.VolumeSize
	}
	if ebs.ThroughputMib != nil && r.Release.Reached(throughputSince) {
		volume.Throughput = new(int64(*ebs.ThroughputMib))
	}
	return volume, true
}

func admitCAPIVolume(r *run, path string, volume capiVolume) {
	if volume.Size < 8 {
		r.Reject(path+".ebs.volumeSize", "is %d, and Cluster API's schema wants at least 8", volume.Size)
	}
	if (volume.Type == "io1" || volume.Type == "io2") && volume.IOPS == 0 {
		r.Reject(path+".ebs.iops", "is unset, and Cluster API's webhook requires it for type %s", volume.Type)
	}
	if volume.Throughput != nil && volume.Type != "gp3" {
		r.Reject(path+".ebs.throughputMib", "is %d for type %q, and Cluster API's webhook allows it only for gp3", *volume.Throughput, volume.Type)
	}
}

func volumeToMAPI(r *run, path string, volume capiVolume) machinev1.BlockDeviceMappingSpec {
	ebs := &machinev1.EBSBlockDeviceSpec{
		VolumeSize: new(volume.Size), VolumeType: mapping.NonZero(volume.Type), Iops: mapping.NonZero(volume.IOPS), Encrypted: volume.Encrypted,
	}
	if key := volume.EncryptionKey; strings.HasPrefix(key, "arn:") {
		ebs.KMSKey.ARN = &key
	} else {
		ebs.KMSKey.ID = &key
	}
	if r.Release.Before(4, 20) {
		ebs.DeprecatedDeleteOnTermination = new(true) //nolint:staticcheck // 4.19 writes it.
	}
	if volume.Throughput != nil && r.Release.Reached(throughputSince) {
		ebs.ThroughputMib = narrow(r, path+".throughput", *volume.Throughput)
	}
	if n := ebs.ThroughputMib; n != nil && volume.Type != "" && (volume.Type != "gp3" || *n < 125 || *n > 2000) {
		r.Reject(path+".throughput", "is %d for type %s, and Machine API's webhook allows only 125 to 2000, on gp3", *n, volume.Type)
	}
	return machinev1.BlockDeviceMappingSpec{DeviceName: mapping.NonZero(volume.DeviceName), EBS: ebs}
}
