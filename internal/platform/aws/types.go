package aws

// These types are the wire form of the AWS provider's v1beta2 API. They are declared here because
// the provider's package links the AWS SDK. A test holds them against that package.
// A pointer marks a field whose presence counts even when it is empty.

type capiSpec struct {
	ProviderID                    *string                `json:"providerID,omitempty"`
	InstanceID                    *string                `json:"instanceID,omitempty"`
	InstanceMetadataOptions       *metadataOptions       `json:"instanceMetadataOptions,omitempty"`
	AMI                           amiReference           `json:"ami,omitempty"`
	ImageLookupFormat             string                 `json:"imageLookupFormat,omitempty"`
	ImageLookupOrg                string                 `json:"imageLookupOrg,omitempty"`
	ImageLookupBaseOS             string                 `json:"imageLookupBaseOS,omitempty"`
	InstanceType                  string                 `json:"instanceType"`
	CPUOptions                    processorOptions       `json:"cpuOptions,omitempty,omitzero"`
	AdditionalTags                map[string]string      `json:"additionalTags,omitempty"`
	IAMInstanceProfile            string                 `json:"iamInstanceProfile,omitempty"`
	PublicIP                      *bool                  `json:"publicIP,omitempty"`
	ElasticIPPool                 *elasticIPPool         `json:"elasticIpPool,omitempty"`
	AdditionalSecurityGroups      []resourceReference    `json:"additionalSecurityGroups,omitempty"`
	Subnet                        *resourceReference     `json:"subnet,omitempty"`
	SecurityGroupOverrides        map[string]string      `json:"securityGroupOverrides,omitempty"`
	SSHKeyName                    *string                `json:"sshKeyName,omitempty"`
	RootVolume                    *capiVolume            `json:"rootVolume,omitempty"`
	NonRootVolumes                []capiVolume           `json:"nonRootVolumes,omitempty"`
	NetworkInterfaces             []string               `json:"networkInterfaces,omitempty"`
	NetworkInterfaceType          string                 `json:"networkInterfaceType,omitempty"`
	AssignPrimaryIPv6             *string                `json:"assignPrimaryIPv6,omitempty"`
	UncompressedUserData          *bool                  `json:"uncompressedUserData,omitempty"`
	CloudInit                     cloudInit              `json:"cloudInit,omitempty"`
	Ignition                      *ignitionOptions       `json:"ignition,omitempty"`
	SpotMarketOptions             *spotMarketOptions     `json:"spotMarketOptions,omitempty"`
	PlacementGroupName            string                 `json:"placementGroupName,omitempty"`
	PlacementGroupPartition       int64                  `json:"placementGroupPartition,omitempty"`
	Tenancy                       string                 `json:"tenancy,omitempty"`
	PrivateDNSName                *privateDNSName        `json:"privateDnsName,omitempty"`
	CapacityReservationID         *string                `json:"capacityReservationId,omitempty"`
	MarketType                    string                 `json:"marketType,omitempty"`
	HostID                        *string                `json:"hostID,omitempty"`
	HostAffinity                  *string                `json:"hostAffinity,omitempty"`
	DynamicHostAllocation         *dynamicHostAllocation `json:"dynamicHostAllocation,omitempty"`
	CapacityReservationPreference string                 `json:"capacityReservationPreference,omitempty"`
}

type metadataOptions struct {
	HTTPEndpoint            string `json:"httpEndpoint,omitempty"`
	HTTPProtocolIPv6        string `json:"httpProtocolIpv6,omitempty"`
	HTTPPutResponseHopLimit int64  `json:"httpPutResponseHopLimit,omitempty"`
	HTTPTokens              string `json:"httpTokens,omitempty"`
	InstanceMetadataTags    string `json:"instanceMetadataTags,omitempty"`
}

type amiReference struct {
	ID                     *string `json:"id,omitempty"`
	EKSOptimizedLookupType *string `json:"eksLookupType,omitempty"`
}

type processorOptions struct {
	ConfidentialCompute  string `json:"confidentialCompute,omitempty"`
	NestedVirtualization string `json:"nestedVirtualization,omitempty"`
}

type elasticIPPool struct {
	Pool          *string `json:"publicIpv4Pool,omitempty"`
	FallbackOrder *string `json:"publicIpv4PoolFallbackOrder,omitempty"`
}

type resourceReference struct {
	ID      *string          `json:"id,omitempty"`
	Filters []resourceFilter `json:"filters,omitempty"`
}

type resourceFilter struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

type capiVolume struct {
	DeviceName    string `json:"deviceName,omitempty"`
	Size          int64  `json:"size"`
	Type          string `json:"type,omitempty"`
	IOPS          int64  `json:"iops,omitempty"`
	Throughput    *int64 `json:"throughput,omitempty"`
	Encrypted     *bool  `json:"encrypted,omitempty"`
	EncryptionKey string `json:"encryptionKey,omitempty"`
}

type cloudInit struct {
	InsecureSkipSecretsManager bool   `json:"insecureSkipSecretsManager,omitempty"`
	SecretCount                int32  `json:"secretCount,omitempty"`
	SecretPrefix               string `json:"secretPrefix,omitempty"`
	SecureSecretsBackend       string `json:"secureSecretsBackend,omitempty"`
}

type ignitionOptions struct {
	Version     string         `json:"version,omitempty"`
	StorageType string         `json:"storageType,omitempty"`
	Proxy       *ignitionProxy `json:"proxy,omitempty"`
	TLS         *ignitionTLS   `json:"tls,omitempty"`
}

type ignitionProxy struct {
	HTTPProxy  *string  `json:"httpProxy,omitempty"`
	HTTPSProxy *string  `json:"httpsProxy,omitempty"`
	NoProxy    []string `json:"noProxy,omitempty"`
}

type ignitionTLS struct {
	CASources []string `json:"certificateAuthorities,omitempty"`
}

type spotMarketOptions struct {
	MaxPrice *string `json:"maxPrice,omitempty"`
}

type privateDNSName struct {
	EnableResourceNameDNSAAAARecord *bool   `json:"enableResourceNameDnsAAAARecord,omitempty"`
	EnableResourceNameDNSARecord    *bool   `json:"enableResourceNameDnsARecord,omitempty"`
	HostnameType                    *string `json:"hostnameType,omitempty"`
}

type dynamicHostAllocation struct {
	Tags map[string]string `json:"tags,omitempty"`
}

// capiClusterSpec is the part of an AWSCluster's spec that conversion reads.
type capiClusterSpec struct {
	Region                            string             `json:"region,omitempty"`
	ControlPlaneLoadBalancer          *loadBalancerSpec  `json:"controlPlaneLoadBalancer,omitempty"`
	SecondaryControlPlaneLoadBalancer *loadBalancerSpec  `json:"secondaryControlPlaneLoadBalancer,omitempty"`
	IdentityRef                       *identityReference `json:"identityRef,omitempty"`
}

type loadBalancerSpec struct {
	Name             *string `json:"name,omitempty"`
	LoadBalancerType string  `json:"loadBalancerType,omitempty"`
}

type identityReference struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// Values of the provider's enums.
const (
	controllerIdentityKind = "AWSClusterControllerIdentity"
	unencryptedUserData    = "UnencryptedUserData"
	loadBalancerNLB        = "nlb"
	loadBalancerELB        = "elb"
	loadBalancerClassic    = "classic"
)
