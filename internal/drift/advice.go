package drift

import (
	"cmp"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// errorClasses say where to look for the errors that every provider has, in words of its own. The first that matches counts.
var errorClasses = []struct {
	phrases phrases
	advice  string
}{
	{
		phrases{"ignition"},
		"Check that the instance can resolve and reach the ignition endpoint: its DNS, routes and security groups. Its console log shows each attempt.",
	},
	{
		phrases{
			"exhausted ip", "ip pool", "ippool", "address pool", "no free ip",
			"no free address", "no available ip", "no more ip", "ip allocation", "freeaddresses", "poolexhausted",
		},
		"Add addresses to the pool or subnet, or free those of machines that are gone.",
	},
	{
		phrases{"rate limit", "ratelimit", "throttl", "requestlimitexceeded", "too many requests"},
		"Find what else calls the provider's API with this account, or have its rate limit raised. The controller retries by itself.",
	},
	{
		phrases{"quota", "limitexceeded", "limit exceeded", "limitreached", "limit reached"},
		"Compare the account's usage with its quota for this region at the provider. Free some, or have the quota raised.",
	},
	{
		phrases{
			"no available *host", "no suitable *host", "no free *host",
			"no matching *host", "no host*available", "no hardware", "nosuitableagents",
		},
		"Add or free a host, and check that its labels match the template's selector.",
	},
	{
		phrases{
			"capacity", "insufficient memory", "insufficient cpu", "insufficient disk", "insufficient resource", "no valid host", "cannot reserve",
			"out of stock", "unschedulable", "skunotavailable", "allocationfailed", "resource_pool_exhausted", "not enough", "no space left",
		},
		"Choose another zone, host or size in the template, or free capacity there.",
	},
	{
		phrases{"x509", "certificate has expired", "certificate signed by", "certificate verify", "thumbprint"},
		"Renew the endpoint's certificate, or give the controller its current CA or thumbprint.",
	},
	{
		phrases{
			"credential", "unauthorized", "not authorized", "authenticat", "authfailure",
			"forbidden", "denied", "permission", "incorrect user", "token*expired", "invalid_client",
		},
		"Check the credentials that the controller uses: that they exist, have not expired, and have the permission that the error names.",
	},
	{
		phrases{"secret*not found", "configmap*not found"},
		"Create the Secret or ConfigMap that the error names, in the namespace of what refers to it, or correct that reference.",
	},
	{
		phrases{"image", " ami ", "ami-", "invalidami", "template*not found", "find template", "checksum"},
		"Check that the template's image exists in this region or project, and that the account may use it.",
	},
	{
		phrases{
			"no such host", "i/o timeout", "connection refused", "no route to host",
			"deadline exceeded", "dial tcp", "not reachable", "probe failed",
		},
		"Check DNS, routes, proxies and firewalls between the controller and the endpoint that the error names.",
	},
	{
		phrases{"subnet", "security group", "securitygroup", "network", "vpc", "vnet", "port group", "portgroup", "load balancer", "loadbalancer"},
		"Check that the template's network, subnet and security groups exist in the machine's zone, and belong together.",
	},
	{
		phrases{"cloud-init", "kubeadm init", "kubeadm join", "bootstrap script", "bootstrapfailed", "vmextension"},
		"Read the instance's console log, or its cloud-init output, for the bootstrap step that failed.",
	},
}

// phrases match a text that holds any of them, in any case. In a phrase, * stands for the rest of the clause. They
// are no regular expression, which would take most of the time that a sick fleet does.
type phrases []string

func (all phrases) in(s string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(all, func(phrase string) bool {
		start, end, _ := strings.Cut(phrase, "*")
		_, rest, found := strings.Cut(s, start)
		clause, _, _ := strings.Cut(rest, ": ")
		return found && strings.Contains(clause, end)
	})
}

// adviceOn says what to do about a diagnosis. It names no object, so that machines with one cause share it.
func adviceOn(d Diagnosis) string {
	kind := d.Object.Kind
	switch d.source {
	case objectMissing:
		return "Create the " + kind + " again, from a backup if it had a status, or correct the reference to it."
	case objectSilent:
		return "Check that the controller of " + kind + " is installed and running, and read its log."
	case objectUnread:
		return "Have someone who may read that " + kind + " look at its status."
	case fromPowerState:
		return "Start the instance at the provider, and read its events there for why it is off."
	}
	said := d.Condition.Type + " " + d.Text()
	for _, class := range errorClasses {
		if (d.weight > waits || d.Condition.Type == ignitionReached) && class.phrases.in(said) {
			return class.advice
		}
	}
	switch {
	case d.Object.Role == object.Host:
		return "Open the host's console, and check that its BMC answers and that it can boot from the provisioning network."
	case d.source == fromLog:
		return "Compare what the error names with the " + kind + " and what it refers to, and read the lines before it in that log."
	case d.weight < describes:
		return "Read the Events of the " + kind + ", and its controller's log, for why that step does not end."
	default:
		return "Compare what the error names with the spec of the " + kind + ", and read its controller's log for the whole error."
	}
}

// adviseOn gives a finding the remedy and commands for a diagnosis.
func (r *report) adviseOn(f *Finding, d Diagnosis) {
	switch d.source {
	case objectMissing:
		f.advise(adviceOn(d), text.Command("oc", "get", d.Object.Resource(), "-n", d.Object.Namespace))
	case objectSilent:
		f.advise(adviceOn(d), ocDescribe(d.Object), r.controllerPods(cmp.Or(f.Unwell, d.Object)))
	default:
		f.advise(adviceOn(d), ocDescribe(d.Object))
	}
}

// adviseUnlatching is for a failure that Cluster API has recorded, and that the object has since got over.
func (f *Finding) adviseUnlatching(o *object.Object) {
	patch := `{"status":{"failureMessage":null,"failureReason":null}}`
	if o.Field("status", "deprecated") != nil {
		patch = `{"status":{"deprecated":{"v1beta1":{"failureMessage":null,"failureReason":null}}}}`
	}
	f.Cause = FailureLatched
	f.Severity = Warning
	f.Summary = "failure never cleared"
	f.many = "%s are marked with a failure that is over"
	f.Message += " That failure is latched: all is ready again, but Cluster API never clears one."
	f.advise("Nothing in the message is left to fix. Clear the failure from the status.", object.PatchCommand(o.Ref, patch, "--subresource=status"))
}

// latched reports whether a diagnosis is only a recorded failure, on an object that says that it is ready.
func latched(d Diagnosis) bool {
	o := d.Object
	recorded := d.Field == "status.failureMessage" && !d.named
	return recorded && (o.Condition("Ready").True() || o.Condition("Available").True()) && len(conditionsOf(o)) == 0
}
