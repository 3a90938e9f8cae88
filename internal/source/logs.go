package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	// LogHistory is how many lines of each log the first read looks through.
	LogHistory = 10000
	logTimeout = 30 * time.Second

	// providerLabel is on the pods of every Cluster API provider that clusterctl installs, in any namespace.
	providerLabel = "cluster.x-k8s.io/provider"
	// migrationContainer syncs and flips both APIs' objects, from the namespace of Cluster API.
	migrationContainer = "machine-api-migration"
)

// mapiContainers are those that reconcile Machine API objects, in their namespace.
var mapiContainers = []string{
	"machineset-controller", "machine-controller", "nodelink-controller", "machine-healthcheck-controller", "control-plane-machine-set-operator",
}

// LogScope says whose controllers to follow.
type LogScope struct {
	// MAPI and CAPI are the namespaces of the objects that each API reconciles, or empty.
	MAPI, CAPI string
	// Migration is the namespace of the migration controller, if the objects have mirrors.
	Migration string
}

// LogLine is one line of a controller's log.
type LogLine struct {
	Time       time.Time
	Controller string
	Text       string
}

// Logs follows the logs of some controllers. It polls, and so outlasts their restarts. It is not safe for concurrent use.
type Logs struct {
	scope  LogScope
	config func() *rest.Config
	// containers is nil until they are found, and again once one of them cannot be read.
	containers []container
	positions  map[container]logPosition
}

type container struct{ namespace, pod, name, controller string }

// logPosition is the latest time read, and the lines of that time, which the next read gives again.
type logPosition struct {
	time  time.Time
	lines sets.Set[string]
}

// Logs prepares to follow the controllers of a scope. The source must have a Config.
func (s *Source) Logs(scope LogScope) *Logs {
	return &Logs{scope: scope, config: s.Config, positions: map[container]logPosition{}}
}

// Controllers names those that the last read found.
func (l *Logs) Controllers() []string {
	names := sets.New[string]()
	for c := range l.positions {
		names.Insert(c.controller)
	}
	return sets.List(names)
}

// Read returns the lines since the last read that mention one of the names, oldest first. The error
// tells of a log that could not be read, and comes with the lines of the others.
func (l *Logs) Read(ctx context.Context, names sets.Set[string]) ([]LogLine, error) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(l.config()))
	if err != nil {
		return nil, err
	}
	if l.containers == nil {
		l.containers, err = l.scope.find(ctx, client)
		if err != nil {
			return nil, err
		}
	}
	var lines []LogLine
	var failure error
	for _, c := range l.containers {
		fresh, err := l.readOne(ctx, client, c, names)
		if err != nil {
			failure = err
		}
		lines = append(lines, fresh...)
	}
	if failure != nil {
		l.containers = nil
	}
	slices.SortStableFunc(lines, func(a, b LogLine) int { return a.Time.Compare(b.Time) })
	return lines, failure
}

func (l *Logs) readOne(ctx context.Context, client rest.Interface, c container, names sets.Set[string]) ([]LogLine, error) {
	position := l.positions[c]
	request := client.Verb(http.MethodGet).AbsPath("/api/v1/namespaces", c.namespace, "pods", c.pod, "log").
		Param("container", c.name).Param("timestamps", "true").Param("tailLines", strconv.Itoa(LogHistory))
	if !position.time.IsZero() {
		request.Param("sinceTime", position.time.UTC().Format(time.RFC3339))
	}
	body, err := request.DoRaw(ctx)
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("you may not get pods/log in %s", c.namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("the log of %s cannot be read: %w", c.controller, err)
	}
	var lines []LogLine
	for line := range strings.Lines(string(body)) {
		stamp, text, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err == nil && position.advance(at, text) && mentions(text, names) {
			// The clone lets go of the rest of the log.
			lines = append(lines, LogLine{Time: at, Controller: c.controller, Text: strings.Clone(text)})
		}
	}
	l.positions[c] = position
	return lines, nil
}

// advance reports whether a line is new, and moves past it.
func (p *logPosition) advance(at time.Time, text string) bool {
	if at.After(p.time) {
		*p = logPosition{time: at, lines: sets.New(text)}
		return true
	}
	if at.Before(p.time) || p.lines.Has(text) {
		return false
	}
	p.lines.Insert(text)
	return true
}

// mentions matches whole names, so that worker-1 is not found in worker-10.
func mentions(text string, names sets.Set[string]) bool {
	outsideName := func(r rune) bool {
		letterOrDigit := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !letterOrDigit && r != '-' && r != '.'
	}
	for word := range strings.FieldsFuncSeq(text, outsideName) {
		if names.Has(strings.TrimRight(word, ".")) {
			return true
		}
	}
	return false
}

// find lists the containers of the scope's controllers. It fails if there is none.
func (s LogScope) find(ctx context.Context, client rest.Interface) ([]container, error) {
	var found []container
	var failure error
	search := func(path, selector string) {
		pods, err := listPods(ctx, client, path, selector)
		if err != nil {
			failure = err
		}
		for _, pod := range pods {
			found = append(found, s.containersOf(pod)...)
		}
	}
	for _, namespace := range sets.List(sets.New(s.MAPI, s.CAPI, s.Migration).Delete("")) {
		search("/api/v1/namespaces/"+namespace+"/pods", "")
	}
	hasProvider := slices.ContainsFunc(found, func(c container) bool { return c.name == "manager" })
	if s.CAPI != "" && !hasProvider {
		search("/api/v1/pods", providerLabel)
	}
	switch {
	case len(found) > 0:
		return found, nil
	case apierrors.IsForbidden(failure):
		return nil, errors.New("you may not list the controllers' pods")
	case failure != nil:
		return nil, fmt.Errorf("the controllers' pods cannot be listed: %w", failure)
	default:
		return nil, errors.New("no pod of their controllers is in this cluster")
	}
}

func listPods(ctx context.Context, client rest.Interface, path, selector string) ([]corev1.Pod, error) {
	body, err := client.Verb(http.MethodGet).AbsPath(path).Param("labelSelector", selector).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list corev1.PodList
	err = json.Unmarshal(body, &list)
	return list.Items, err
}

func (s LogScope) containersOf(pod corev1.Pod) []container {
	// OpenShift and HyperShift run their providers beside the objects, under names such as capa-controller-manager and cluster-api.
	namedAsProvider := pod.Namespace == s.CAPI && (strings.HasPrefix(pod.Name, "cap") || strings.HasPrefix(pod.Name, "cluster-api"))
	isProvider := s.CAPI != "" && (namedAsProvider || pod.Labels[providerLabel] != "")
	var containers []container
	for _, c := range pod.Spec.Containers {
		found := container{namespace: pod.Namespace, pod: pod.Name, name: c.Name, controller: c.Name}
		switch {
		case pod.Namespace == s.MAPI && slices.Contains(mapiContainers, c.Name):
		case pod.Namespace == s.Migration && c.Name == migrationContainer:
		case isProvider && c.Name == "manager":
			found.controller = deploymentName(pod.Name)
		default:
			continue
		}
		containers = append(containers, found)
	}
	return containers
}

// deploymentName drops the two suffixes that a ReplicaSet and its pod add.
func deploymentName(pod string) string {
	parts := strings.Split(pod, "-")
	return strings.Join(parts[:max(len(parts)-2, 1)], "-")
}
