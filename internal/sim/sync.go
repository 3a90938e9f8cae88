package sim

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/object"
)

// failure is why an object is not synchronized.
type failure struct{ reason, message string }

// sync converts the authoritative side into its mirror, and reports how that went on the MAPI object.
func (c *controllers) sync(mapi, capi *item) {
	if c.scope != "" || c.only(object.CAPICluster) == nil || c.err != nil {
		return
	}
	if mapi == nil {
		if capi != nil && capi.Machine != nil {
			c.mirrorNewMachine(capi)
		}
		return
	}
	side := mapi.Migration.Actual
	if side != object.MAPI && side != object.CAPI {
		return
	}
	c.hold(syncManager, mapi, syncFinalizer)

	// An object created in Machine API with Cluster API authoritative is converted that way once.
	unconverted := capi == nil || capi.Machine != nil && capi.Machine.ProviderID == "" && c.infraOf(capi) == nil
	handOver := side == object.CAPI && unconverted
	source := mapi
	var status doc
	var failed *failure
	switch {
	case mapi.Set != nil && (side == object.MAPI || handOver):
		failed = c.setToCAPI(mapi, capi)
	case side == object.MAPI || handOver:
		failed = c.machineToCAPI(mapi, capi)
	case mapi.Set != nil:
		source = capi
		status, failed = c.setToMAPI(mapi, capi)
	default:
		source = capi
		status, failed = c.machineToMAPI(mapi, capi)
	}
	if failed != nil {
		c.reportFailure(mapi, failed)
	} else if !handOver {
		delete(c.failures, mapi.key())
		message := "Synchronized from " + side.Title() + " to " + side.Other().Title()
		c.setStatus(syncManager, mapi, merge(status, doc{"synchronizedGeneration": source.Generation}),
			condition{object.Synchronized, "True", "ResourceSynchronized", message})
	}
}

// reportFailure keeps the wording of a failure that was there before the controllers started.
func (c *controllers) reportFailure(mapi *item, failed *failure) {
	have := mapi.Condition(object.Synchronized)
	if have.Reason != failed.reason || cmp.Or(c.failures[mapi.key()], failed.message) != failed.message {
		c.setStatus(syncManager, mapi, nil, condition{object.Synchronized, "False", failed.reason, failed.message})
	}
	if c.err == nil {
		c.failures[mapi.key()] = failed.message
	}
}

// convert returns the objects that a set or Machine converts to. The mirror is nil until it exists.
func (c *controllers) convert(it, mirror *item) ([]doc, *failure) {
	from := it.Role.Side()
	to := from.Other()
	source := convert.Source{Object: it.Object}
	if from == object.CAPI {
		infra := c.infraOf(it)
		if infra == nil {
			return nil, &failure{"FailedToGetCAPIInfraResources", "the infrastructureRef of " + it.String() + " names nothing"}
		}
		source.Infra = infra.Object
	}
	result := c.currentConverter().Convert(source)
	if len(result.Errors) > 0 {
		summary := "failed to convert " + from.Short() + " " + it.Kind + " to " + to.Short()
		return nil, &failure{conversionReason(it), summary + ": " + describe(result.Errors)}
	}
	var rejected []convert.Issue
	for _, warning := range result.Warnings {
		if warning.Rejected {
			rejected = append(rejected, warning)
		}
	}
	if len(rejected) > 0 {
		return nil, rejection(it, mirror, describe(rejected))
	}
	docs := make([]doc, len(result.Objects))
	for i, data := range result.Objects {
		docs[i] = lean(decode(data))
	}
	if to == object.CAPI {
		docs[1] = withInfraDefaults(docs[1], it.Set != nil)
	}
	return docs, nil
}

// withInfraDefaults fills in what the AWS CRDs default and an older release's conversion leaves out.
// Without them a stored infra object would never equal its conversion, and be replaced for ever.
func withInfraDefaults(infra doc, template bool) doc {
	defaults := doc{"spec": doc{"hostAffinity": "default", "instanceMetadataOptions": doc{"httpProtocolIpv6": "disabled"}}}
	if template {
		defaults = nest(defaults, "spec", "template")
	}
	return merge(defaults, infra)
}

func (c *controllers) currentConverter() *convert.Converter {
	if c.converter == nil {
		var cluster convert.Cluster
		if it := c.only(object.Infrastructure); it != nil {
			cluster.Infrastructure = it.Object
		}
		if it := c.only(object.InfraCluster); it != nil {
			cluster.InfraCluster = it.Object
		}
		if it := c.only(object.ClusterVersion); it != nil {
			cluster.Version = it.Cluster.Version
		}
		c.converter = convert.New(cluster)
	}
	return c.converter
}

func conversionReason(source *item) string {
	from := source.Role.Side()
	return "FailedToConvert" + from.Short() + source.Kind + "To" + from.Other().Short()
}

// rejection is the failure of a conversion whose result the mirror's API refuses.
func rejection(source, mirror *item, message string) *failure {
	to := source.Role.Side().Other().Short()
	verb := "Update"
	if mirror == nil {
		verb = "Create"
	}
	f := &failure{"FailedTo" + verb + to + source.Kind, "failed to " + strings.ToLower(verb) + " " + to + " " + source.Kind + ": " + message}
	if source.Role == object.CAPIMachine {
		f.reason = conversionReason(source)
	}
	return f
}

// writeFailure turns the server's refusal of a mirror into a failure to report.
func (c *controllers) writeFailure(source, mirror *item) *failure {
	if !refused(c.err) {
		return nil
	}
	defer func() { c.err = nil }()
	return rejection(source, mirror, c.err.Error())
}

func describe(issues []convert.Issue) string {
	texts := make([]string, len(issues))
	for i, issue := range issues {
		texts[i] = issue.Field + ": " + issue.Detail
	}
	return strings.Join(texts, "; ")
}

// lean drops the nulls and empty maps and lists that mean nothing.
func lean(d doc) doc {
	out := make(doc, len(d))
	for name, value := range d {
		switch typed := value.(type) {
		case doc:
			typed = lean(typed)
			if len(typed) > 0 || name == "spotMarketOptions" || name == "dynamicHostAllocation" {
				out[name] = typed
			}
		case []any:
			list := slices.Clone(typed)
			for i, entry := range list {
				if entry, ok := entry.(doc); ok {
					list[i] = lean(entry)
				}
			}
			if len(list) > 0 {
				out[name] = list
			}
		case nil:
		default:
			out[name] = value
		}
	}
	return out
}

func sameSpec(it *item, want doc) bool {
	return reflect.DeepEqual(lean(field[doc](it.doc, "spec")), lean(field[doc](want, "spec")))
}

// overwrite makes a mirror's labels, annotations and spec those of want.
func (c *controllers) overwrite(mirror *item, want doc) {
	patch := doc{"metadata": doc{
		"labels":      exactly(field[doc](want, "metadata", "labels")),
		"annotations": exactly(field[doc](want, "metadata", "annotations")),
	}}
	if !sameSpec(mirror, want) {
		patch["spec"] = exactly(field[doc](want, "spec"))
	}
	c.patch(syncManager, mirror, patch)
	c.hold(syncManager, mirror, syncFinalizer)
}

// upsert overwrites a mirror, or creates it if it is nil, and returns it.
func (c *controllers) upsert(role object.Role, mirror, owner *item, want doc, finalizers ...string) *item {
	if mirror != nil {
		c.overwrite(mirror, want)
		return mirror
	}
	return c.create(syncManager, role, merge(want, doc{"status": nil, "metadata": doc{
		"ownerReferences": ownedBy(owner), "finalizers": listOf(append(finalizers, syncFinalizer)...),
	}}))
}

// keeping adds to want the keys that only the mirror has in the map at path. This is why a key
// removed from the authoritative side lingers. The mirror may be nil.
func keeping(want doc, mirror *item, path ...string) doc {
	if mirror == nil || len(field[doc](mirror.doc, path...)) == 0 {
		return want
	}
	return merge(want, nest(merge(field[doc](mirror.doc, path...), field[doc](want, path...)), path...))
}

// pausedUnder adds the paused annotation while Machine API is authoritative.
func pausedUnder(mapi *item, want doc) doc {
	if mapi.paused() {
		return want
	}
	return merge(want, nest("", "metadata", "annotations", object.CAPIPaused))
}
