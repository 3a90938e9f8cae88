package sim

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/machinetui/machinetui/internal/object"
)

// logSubjects holds the kinds that a controller's container logs about, by container or else by the pod's k8s-app label.
var logSubjects = map[string][]object.Role{
	"machine-controller":             {object.MAPIMachine},
	"machineset-controller":          {object.MAPISet},
	"nodelink-controller":            {object.Node},
	"machine-healthcheck-controller": {object.MAPIHealthCheck},
	migrationContainer:               {object.MAPISet, object.MAPIMachine},
	"capi-controller-manager":        {object.Deployment, object.CAPISet, object.CAPIMachine},
	"capa-controller-manager":        {object.InfraMachine},
}

const migrationContainer = "machine-api-migration"

type logLine struct {
	at time.Time
	// level is klog's letter.
	level, text string
}

// log makes up a container's log from the cluster as it stands: a line for each object that it
// reconciles, for each of their Events, and for each failure to sync. It does not follow.
func (s *Server) log(w *write, query url.Values) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := w.get(w.rowKey)
	if err != nil {
		return nil, err
	}
	pod := found.doc()
	container, err := chooseContainer(pod, query.Get("container"))
	if err != nil {
		return nil, err
	}
	roles := logSubjects[container]
	if roles == nil {
		roles = logSubjects[labelsOf(pod)["k8s-app"]]
	}
	started := parseStamp(field[string](pod, "metadata", "creationTimestamp"))
	lines := []logLine{{started, "I", fmt.Sprintf(`main.go:112] "Starting" component=%q`, container)}}
	for _, role := range roles {
		lines = append(lines, s.logAbout(role, container == migrationContainer, started)...)
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.at.Compare(b.at) })

	since := parseStamp(query.Get("sinceTime"))
	if query.Has("sinceSeconds") {
		since = s.now().Add(-time.Duration(parseInt(query.Get("sinceSeconds"))) * time.Second)
	}
	lines = slices.DeleteFunc(lines, func(line logLine) bool { return line.at.Before(since) })
	if tail := int(parseInt(query.Get("tailLines"))); query.Has("tailLines") && tail >= 0 && tail < len(lines) {
		lines = lines[len(lines)-tail:]
	}
	var out []byte
	for _, line := range lines {
		if query.Get("timestamps") == "true" {
			out = fmt.Append(out, stamp(line.at), " ")
		}
		out = fmt.Appendf(out, "%s%s       1 %s\n", line.level, line.at.UTC().Format("0102 15:04:05.000000"), line.text)
	}
	if limit := int(parseInt(query.Get("limitBytes"))); limit > 0 && limit < len(out) {
		out = out[:limit]
	}
	return out, nil
}

func chooseContainer(pod doc, name string) (string, error) {
	var names []string
	for _, container := range docsAt(pod, "spec", "containers") {
		names = append(names, field[string](container, "name"))
	}
	switch {
	case slices.Contains(names, name):
		return name, nil
	case name == "" && len(names) == 1:
		return names[0], nil
	}
	return "", apierrors.NewBadRequest(fmt.Sprintf("pod %s has no container %q: choose one of %s", refOf(pod).Name, name, strings.Join(names, ", ")))
}

// logAbout lists the lines about one kind. A controller that starts goes over every object, so none is older than that.
func (s *Server) logAbout(role object.Role, syncing bool, started time.Time) []logLine {
	var lines []logLine
	add := func(at time.Time, level, format string, args ...any) {
		lines = append(lines, logLine{slices.MaxFunc([]time.Time{at, started}, time.Time.Compare), level, fmt.Sprintf(format, args...)})
	}
	for _, o := range s.tableOf(role).decoded() {
		subject := fmt.Sprintf("%s=%q", o.Kind, strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"))
		add(o.Touched, "I", `controller.go:178] "Reconciling" %s`, subject)
		if sync := o.Condition(object.Synchronized); syncing && sync.False() {
			add(o.Touched, "E", `controller.go:474] "Reconciler error" err=%q %s`, sync.Message, subject)
		}
	}
	for _, r := range s.tableOf(object.Event).sorted() {
		event := r.doc()
		about := field[doc](event, "involvedObject")
		ofRole := about["kind"] == resources[role].Name && about["apiVersion"] == resources[role].apiVersion()
		fromSync := at(event, "source", "component") == syncManager
		if !ofRole || fromSync || syncing {
			continue
		}
		level := "I"
		if event["type"] == "Warning" || event["reason"] == "DrainRequeued" {
			level = "E"
		}
		last := parseStamp(field[string](event, "lastTimestamp"))
		add(last, level, `recorder.go:104] %q reason=%q %s="%s/%s"`, event["message"], event["reason"], about["kind"], about["namespace"], about["name"])
	}
	return lines
}

// decoded lists the table's objects that can be read.
func (t *table) decoded() []*object.Object {
	var objects []*object.Object
	for _, r := range t.sorted() {
		if o, err := object.Decode(r.json); err == nil {
			objects = append(objects, o)
		}
	}
	return objects
}
