package dump

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// workloadKind is the kind of a document that decides a drain. DaemonSets are left out, as a dump
// cannot show that one does not exist.
func workloadKind(h scan.Header) (schema.GroupKind, bool) {
	kind := schema.GroupKind{Group: object.Ref{APIVersion: h.APIVersion}.Group(), Kind: h.Kind}
	return kind, kind != object.DaemonSetKind && slices.Contains(object.WorkloadKinds, kind)
}

// shelf holds one file's pods and budgets as compressed text. Few commands need them, and those only a few Nodes'.
type shelf struct {
	file       *file
	compressed []byte
	documents  []shelved
}

type shelved struct {
	scan.Header
	size   int
	isJSON bool
	// nodes are the names that a pod's text gives as nodeName.
	nodes []string
}

var nodeNameField = regexp.MustCompile(`nodeName["']?: *["']?([a-z0-9][^\s"',}]*)`)

// shelve takes the workload documents out of a file.
func (l *loader) shelve(f *file) {
	l.workloads.budgetsListed = l.workloads.budgetsListed || f.listsBudgets
	if len(f.workloads) == 0 {
		return
	}
	for _, doc := range f.workloads {
		l.workloads.damaged = l.workloads.damaged || doc.Cut
		l.workloads.picked = l.workloads.picked || doc.Origin == scan.Picked
	}
	l.workloads.shelves = append(l.workloads.shelves, l.compress(f, f.workloads))
	f.workloads = nil
}

func (l *loader) compress(f *file, documents []*rawDocument) shelf {
	if l.compressor == nil {
		l.compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	}
	s := shelf{file: f}
	var compressed bytes.Buffer
	l.compressor.Reset(&compressed)
	for _, doc := range documents {
		entry := shelved{Header: doc.Header, size: len(doc.Text), isJSON: doc.IsJSON}
		for _, match := range nodeNameField.FindAllSubmatch(doc.Text, -1) {
			entry.nodes = append(entry.nodes, string(match[1]))
		}
		s.documents = append(s.documents, entry)
		_, _ = l.compressor.Write(doc.Text) // Writing to memory cannot fail.
	}
	_ = l.compressor.Close()
	s.compressed = bytes.Clone(compressed.Bytes())
	return s
}

// Workloads is the pods and budgets of a dump. It is safe for concurrent use.
type Workloads struct {
	shelves []shelf
	// linked holds the objects of other custom kinds, which are shelved alike.
	linked        []shelf
	decodedLinked []*object.Object
	// saved are a snapshot's, by Node.
	saved map[string]*object.Workload
	// damaged is set if some were cut short or unreadable, and picked if some were asked for by name or selector.
	damaged, picked bool
	budgetsListed   bool

	judge sync.Once
	gap   string
}

// Read decodes what runs on some Nodes. It is a fleet.WorkloadReader.
func (w *Workloads) Read(ctx context.Context, nodes []string) map[string]*object.Workload {
	w.judge.Do(func() { w.gap = w.findGap() })
	gap := w.gap
	wanted := map[string]bool{}
	for _, node := range nodes {
		wanted[node] = true
	}
	needed := func(doc shelved) bool {
		return doc.Kind != object.PodKind.Kind || slices.ContainsFunc(doc.nodes, func(node string) bool { return wanted[node] })
	}
	var all object.Workloads
	for header, data := range decodeShelves(w.shelves, needed) {
		kind, _ := workloadKind(header)
		if ctx.Err() != nil {
			return nil
		}
		if data == nil || all.Add(kind, data) != nil {
			gap = damagedWorkloads
		}
	}
	workloads := make(map[string]*object.Workload, len(nodes))
	for _, node := range nodes {
		workloads[node] = all.On(node)
		workloads[node].Unknown = gap
		if saved := w.saved[node]; saved != nil {
			workloads[node] = saved
		}
	}
	return workloads
}

// decodeShelves yields the chosen documents as JSON, which is nil for one that is broken.
func decodeShelves(shelves []shelf, choose func(shelved) bool) iter.Seq2[scan.Header, []byte] {
	return func(yield func(scan.Header, []byte) bool) {
		for _, s := range shelves {
			if !slices.ContainsFunc(s.documents, choose) {
				continue
			}
			r := flate.NewReader(bytes.NewReader(s.compressed))
			var text []byte
			for _, doc := range s.documents {
				text = slices.Grow(text[:0], doc.size)[:doc.size]
				_, _ = io.ReadFull(r, text) // This process compressed it.
				if choose(doc) && !yield(doc.Header, doc.toJSON(text)) {
					return
				}
			}
		}
	}
}

func (s shelved) toJSON(text []byte) []byte {
	if s.isJSON {
		return text
	}
	root, err := scan.ParseYAML(bytes.NewReader(text))
	if err != nil || root == nil {
		return nil
	}
	c := &converter{budget: maxExpansion * len(text)}
	nodes, _ := (&rawDocument{Document: scan.Document{Header: s.Header}}).objectNodes(c, root)
	if len(nodes) != 1 {
		return nil
	}
	data, err := c.convert(nodes[0].Node)
	if err != nil {
		return nil
	}
	return data
}

const (
	collectWorkloads = "add the output of oc get pods,poddisruptionbudgets -A -o yaml with a second --from"
	damagedWorkloads = "some pods or budgets in the input are broken or cut short; " + collectWorkloads
)

// findGap says why a Node may have pods or budgets that the dump lacks, or is empty.
func (w *Workloads) findGap() string {
	gathered := map[string]bool{}
	hasBudgets := w.budgetsListed
	for _, s := range w.shelves {
		at := s.file.location
		hasBudgets = hasBudgets || slices.ContainsFunc(s.documents, func(doc shelved) bool { return doc.Kind == object.BudgetKind.Kind })
		if at.layout == gatherLayout && slices.ContainsFunc(s.documents, isPod) {
			gathered[at.namespace] = true
		}
	}
	exported := w.exportedNamespaces()
	onlyPlatform := true
	for namespace := range gathered {
		onlyPlatform = onlyPlatform && isPlatformNamespace(namespace)
	}
	// Every Node runs pods of several namespaces.
	allNamespaces := len(exported) > 1 || len(gathered) > 1 && !onlyPlatform
	switch {
	case w.damaged:
		return damagedWorkloads
	case len(gathered)+len(exported) == 0:
		return "the input holds no pods; " + collectWorkloads
	case w.picked:
		return "the input holds only pods or budgets that were picked by name or selector; " + collectWorkloads
	case !allNamespaces && len(gathered) > 0 && onlyPlatform:
		return fmt.Sprintf("the input holds the pods of only %s of the platform, and of none of yours; %s", text.Count(len(gathered), "namespace"), collectWorkloads)
	case !allNamespaces:
		return "the input holds the pods of only one namespace; " + collectWorkloads
	case !hasBudgets:
		return "the input holds no PodDisruptionBudgets; " + collectWorkloads
	default:
		return ""
	}
}

func isPod(doc shelved) bool { return doc.Kind == object.PodKind.Kind }

// exportedNamespaces finds up to two namespaces of the pods that are in no must-gather.
func (w *Workloads) exportedNamespaces() map[string]bool {
	exports := slices.DeleteFunc(slices.Clone(w.shelves), func(s shelf) bool { return s.file.location.layout == gatherLayout })
	namespaces := map[string]bool{}
	for _, data := range decodeShelves(exports, isPod) {
		if pod, err := object.DecodeAs(data, object.Kind{Role: object.NodeWorkload}, ""); err == nil {
			namespaces[pod.Namespace] = true
		}
		if len(namespaces) > 1 {
			break
		}
	}
	return namespaces
}

// isPlatformNamespace reports whether oc adm must-gather collects the namespace unasked.
func isPlatformNamespace(name string) bool {
	return name == "default" || name == "openshift" || strings.HasPrefix(name, "openshift-") || strings.HasPrefix(name, "kube-")
}

// dropOlderWorkloads leaves out those of the collections that a later one replaces.
func (m *merger) dropOlderWorkloads() {
	w := m.Workloads
	superseded := map[collectionID]bool{}
	for id, c := range m.collections {
		if c.supersededBy != nil {
			superseded[collectionID{root: id.root, file: id.file}] = true
		}
	}
	for _, shelves := range []*[]shelf{&w.shelves, &w.linked} {
		*shelves = slices.DeleteFunc(*shelves, func(s shelf) bool {
			return superseded[collectionID{root: s.file.location.root}] || superseded[collectionID{file: s.file}]
		})
		for i, s := range *shelves {
			(*shelves)[i].file = &file{location: s.file.location} // The rest of it can then be freed.
		}
	}
}
