package openstack

// These types are the part of the OpenStack provider's v1beta1 machine spec that conversion reads,
// writes or refuses. Other fields are dropped, which the comparison of a round trip reports.
// A pointer marks a field whose presence counts even when it is empty.

type capiSpec struct {
	Flavor                 *string           `json:"flavor,omitempty"`
	FlavorID               *string           `json:"flavorID,omitempty"`
	Image                  imageParam        `json:"image"`
	SSHKeyName             string            `json:"sshKeyName,omitempty"`
	Ports                  []port            `json:"ports,omitempty"`
	SecurityGroups         []param[filter]   `json:"securityGroups,omitempty"`
	Trunk                  bool              `json:"trunk,omitempty"`
	Tags                   []string          `json:"tags,omitempty"`
	ServerMetadata         []keyValue        `json:"serverMetadata,omitempty"`
	ConfigDrive            *bool             `json:"configDrive,omitempty"`
	RootVolume             *rootVolume       `json:"rootVolume,omitempty"`
	AdditionalBlockDevices []blockDevice     `json:"additionalBlockDevices,omitempty"`
	ServerGroup            *param[nameField] `json:"serverGroup,omitempty"`
	IdentityRef            *identityRef      `json:"identityRef,omitempty"`
}

// param refers to a resource by id or by filter.
type param[F any] struct {
	ID     *string `json:"id,omitempty"`
	Filter *F      `json:"filter,omitempty"`
}

type nameField struct {
	Name *string `json:"name,omitempty"`
}

type imageParam struct {
	param[imageFilter]
	ImageRef *nameField `json:"imageRef,omitempty"`
}

type imageFilter struct {
	Name *string  `json:"name,omitempty"`
	Tags []string `json:"tags,omitempty"`
}

// filter finds a network or a security group.
type filter struct {
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	ProjectID   string   `json:"projectID,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	TagsAny     []string `json:"tagsAny,omitempty"`
	NotTags     []string `json:"notTags,omitempty"`
	NotTagsAny  []string `json:"notTagsAny,omitempty"`
}

type subnetFilter struct {
	filter
	IPVersion       int    `json:"ipVersion,omitempty"`
	GatewayIP       string `json:"gatewayIP,omitempty"`
	CIDR            string `json:"cidr,omitempty"`
	IPv6AddressMode string `json:"ipv6AddressMode,omitempty"`
	IPv6RAMode      string `json:"ipv6RAMode,omitempty"`
}

type port struct {
	Network               *param[filter]  `json:"network,omitempty"`
	Description           *string         `json:"description,omitempty"`
	NameSuffix            *string         `json:"nameSuffix,omitempty"`
	FixedIPs              []fixedIP       `json:"fixedIPs,omitempty"`
	SecurityGroups        []param[filter] `json:"securityGroups,omitempty"`
	Tags                  []string        `json:"tags,omitempty"`
	Trunk                 *bool           `json:"trunk,omitempty"`
	AdminStateUp          *bool           `json:"adminStateUp,omitempty"`
	MACAddress            string          `json:"macAddress,omitempty"`
	AllowedAddressPairs   []addressPair   `json:"allowedAddressPairs,omitempty"`
	HostID                *string         `json:"hostID,omitempty"`
	VNICType              string          `json:"vnicType,omitempty"`
	Profile               bindingProfile  `json:"profile,omitzero"`
	DisablePortSecurity   *bool           `json:"disablePortSecurity,omitempty"`
	PropagateUplinkStatus *bool           `json:"propagateUplinkStatus,omitempty"`
	ValueSpecs            []keyValue      `json:"valueSpecs,omitempty"`
}

type fixedIP struct {
	Subnet    *param[subnetFilter] `json:"subnet,omitempty"`
	IPAddress *string              `json:"ipAddress,omitempty"`
}

type addressPair struct {
	IPAddress  string `json:"ipAddress"`
	MACAddress string `json:"macAddress,omitempty"`
}

type bindingProfile struct {
	OVSHWOffload *bool `json:"ovsHWOffload,omitempty"`
	TrustedVF    *bool `json:"trustedVF,omitempty"`
}

type keyValue struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type rootVolume struct {
	SizeGiB int `json:"sizeGiB"`
	volume
}

type volume struct {
	Type             string      `json:"type,omitempty"`
	AvailabilityZone *volumeZone `json:"availabilityZone,omitempty"`
}

type volumeZone struct {
	From string  `json:"from,omitempty"`
	Name *string `json:"name,omitempty"`
}

type blockDevice struct {
	Name    string `json:"name"`
	SizeGiB int    `json:"sizeGiB"`
	Storage struct {
		Type   string  `json:"type"`
		Volume *volume `json:"volume,omitempty"`
	} `json:"storage"`
}

type identityRef struct {
	Type      string `json:"type,omitempty"`
	Name      string `json:"name"`
	CloudName string `json:"cloudName"`
}
