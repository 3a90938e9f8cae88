package platform

import (
	"slices"
	"strings"
)

// Finality says whether Machine API gives up on an error.
type Finality uint8

const (
	// Varies is for an error that may go either way.
	Varies Finality = iota
	// Retried errors leave the machine Provisioning, and can clear by themselves.
	Retried
	// Final errors leave the machine Failed.
	Final
)

// Failure is a known error of a provider.
type Failure struct {
	// Phrases are what the message holds: any one of them, in any case.
	Phrases []string
	// Cause is a clause, such as "the zone has no capacity for this instance type".
	Cause    string
	Finality Finality
}

const (
	noCapacity    = "the zone has no capacity for this instance type"
	quotaExceeded = "the account's quota is used up"
	notOffered    = "the instance type is not offered in this zone"
)

// commonFailures come from the machine controller, on every platform.
var commonFailures = []Failure{
	{[]string{"can't find created instance"}, "the instance was removed outside the API, or reclaimed as a spot instance", Final},
	{[]string{"Failed to check if machine exists"}, "the provider cannot query the platform: check its credentials and endpoint", Retried},
}

// Diagnose recognises a provider's error message. Finality is Machine API's: the providers of
// Cluster API mostly retry.
func (p *Platform) Diagnose(message string) (Failure, bool) {
	message = strings.ToLower(message)
	inMessage := func(phrase string) bool { return strings.Contains(message, strings.ToLower(phrase)) }
	for _, failure := range slices.Concat(commonFailures, p.Failures) {
		if slices.ContainsFunc(failure.Phrases, inMessage) {
			return failure, true
		}
	}
	return Failure{}, false
}
