package sim

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const budgetCause metav1.CauseType = "DisruptionBudget"

const maxDisruptedPods = 2000

// post serves the subresources of a pod that are written by creating them.
func (s *Server) post(w *write, body doc) error {
	pod, err := w.get(w.rowKey)
	if err != nil {
		return err
	}
	if w.subresource == "binding" {
		w.subresource = ""
		_, err := s.store(w, pod.doc(), merge(pod.doc(), nest(at(body, "target", "name"), "spec", "nodeName")))
		return err
	}
	options := field[doc](body, "deleteOptions")
	w.dryRun = w.dryRun || options["dryRun"] != nil
	if err := s.spendBudget(w, pod.doc()); err != nil {
		return err
	}
	_, err = s.remove(w, options)
	return err
}

// spendBudget decides an eviction as kube-apiserver does, and charges it to the pod's budget.
func (s *Server) spendBudget(w *write, pod doc) error {
	if podFinished(pod) || at(pod, "status", "phase") == "Pending" || at(pod, "metadata", "deletionTimestamp") != nil {
		return nil
	}
	table := s.tableOf(budgetRole)
	var budgets []*row
	for _, budget := range table.sorted() {
		if budget.namespace == w.namespace && budgetSelector(budget.doc()).Matches(labelsOf(pod)) {
			budgets = append(budgets, budget)
		}
	}
	if len(budgets) == 0 {
		return nil
	}
	if len(budgets) > 1 {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status:  metav1.StatusFailure,
			Code:    http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}

	budget := budgets[0].doc()
	name := budgets[0].name
	healthy := field[int64](budget, "status", "currentHealthy")
	desired := field[int64](budget, "status", "desiredHealthy")
	allowed := field[int64](budget, "status", "disruptionsAllowed")
	sparesUnready := at(budget, "spec", "unhealthyPodEvictionPolicy") == "AlwaysAllow" || healthy >= desired && desired > 0
	switch {
	case !podReady(pod) && sparesUnready:
		return nil
	case field[int64](budget, "status", "observedGeneration") < field[int64](budget, "metadata", "generation"):
		return overBudget(fmt.Sprintf("The disruption budget %s is still being processed by the server.", name))
	case allowed < 0 || len(field[doc](budget, "status", "disruptedPods")) > maxDisruptedPods:
		return apierrors.NewForbidden(table.groupResource(), name, errors.New("the budget's status cannot be trusted"))
	case allowed == 0:
		return overBudget(fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", name, desired, healthy))
	}
	charge := &write{table: table, rowKey: budgets[0].rowKey, subresource: "status", manager: "kube-apiserver", dryRun: w.dryRun}
	_, err := s.store(charge, budget, merge(budget, doc{"status": doc{
		"disruptionsAllowed": allowed - 1,
		"disruptedPods":      doc{w.name: stamp(s.now())},
	}}))
	return err
}

func overBudget(cause string) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: budgetCause, Message: cause}}
	return err
}

// budgetSelector selects no pod if it is null, and every pod if it is empty.
func budgetSelector(budget doc) labels.Selector {
	if at(budget, "spec", "selector") == nil {
		return labels.Nothing()
	}
	return selectorAt(budget, "spec", "selector")
}
