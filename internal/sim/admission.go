package sim

import (
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/machinetui/machinetui/internal/object"
)

// twinRole pairs the kinds that exist on both sides.
var twinRole = map[object.Role]object.Role{
	object.MAPISet: object.CAPISet, object.CAPISet: object.MAPISet,
	object.MAPIMachine: object.CAPIMachine, object.CAPIMachine: object.MAPIMachine,
}

func requested(d doc) object.Side { return object.Side(field[string](d, "spec", "authoritativeAPI")) }

// admit refuses what OpenShift's schemas, webhooks and admission policies refuse. Like them, it
// does not guard a mirror's scale subresource.
func (s *Server) admit(w *write, old, d doc) error {
	role, paired := twinRole[w.Role]
	if !paired || w.trusted || w.subresource == "status" {
		return nil
	}
	after, err := object.Decode(encode(d))
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if after.Malformed != "" {
		return apierrors.NewBadRequest(after.Malformed)
	}
	refusal := checkSchema(after)
	if refusal == nil && w.subresource == "" {
		var twin *object.Object
		r := resources[role]
		if found := s.tables[r.groupResource()].rows[rowKey{r.home, w.name}]; found != nil {
			twin, _ = object.Decode(found.json) // A twin that cannot be read is no twin.
		}
		refusal = checkChange(w, after, twin, old, d)
	}
	if refusal != nil {
		return apierrors.NewInvalid(schema.GroupKind{Group: w.Group, Kind: w.Name}, w.name, validation.ErrorList{refusal})
	}
	return nil
}

var specPath = validation.NewPath("spec")

func checkSchema(o *object.Object) *validation.Error {
	if side := o.Migration.Requested; side != "" && side != object.MAPI && side != object.CAPI {
		return validation.NotSupported(specPath.Child("authoritativeAPI"), side, []object.Side{object.MAPI, object.CAPI})
	}
	if o.Set != nil && o.Set.Desired() < 0 {
		return validation.Invalid(specPath.Child("replicas"), o.Set.Desired(), "must not be negative")
	}
	return nil
}

func checkChange(w *write, o, twin *object.Object, old, d doc) *validation.Error {
	if o.Role == object.MAPISet && old != nil && !reflect.DeepEqual(at(old, "spec", "selector"), at(d, "spec", "selector")) {
		return validation.Forbidden(specPath.Child("selector"), "selector is immutable")
	}
	if o.Set != nil {
		if err := checkSelector(o.Set); err != nil {
			return validation.Forbidden(specPath.Child("template", "metadata", "labels"), err.Error())
		}
	}
	if old == nil {
		return nil
	}
	edits := diff(field[doc](old, "spec"), field[doc](d, "spec"))
	_, flip := edits["authoritativeAPI"]
	delete(edits, "authoritativeAPI")
	switch {
	case len(edits) > 0 && twin != nil && twin.Migration.Actual == object.MAPI:
		return validation.Forbidden(specPath, "Machine API is in charge, so the spec of this mirror is locked")
	case len(edits) > 0 && twin != nil && o.Migration.Actual == object.CAPI:
		return validation.Forbidden(specPath, "Cluster API is in charge, so only authoritativeAPI may change in this mirror")
	case !flip || o.Role != object.MAPIMachine:
		return nil
	}
	if err := checkMachineFlip(o, twin); err != nil {
		return validation.Forbidden(specPath.Child("authoritativeAPI"), err.Error())
	}
	if !o.Condition(object.Synchronized).True() {
		w.warning = "the Machine is not synchronized, so the flip may not start"
	}
	return nil
}

func checkMachineFlip(machine, twin *object.Object) error {
	switch {
	case machine.Machine.Phase == "Provisioning":
		return errors.New("a Machine cannot flip while it is Provisioning")
	case machine.Deleting() || twin.Deleting():
		return errors.New("a Machine cannot flip while it is being deleted")
	case twin != nil && !twin.Machine.Provisioned:
		return errors.New("a Machine cannot flip until its Cluster API copy has provisioned infrastructure")
	}
	return nil
}

// checkSelector fails for a set that would not recognise the Machines it makes.
func checkSelector(set *object.SetInfo) error {
	selector, err := metav1.LabelSelectorAsSelector(&set.Selector)
	if err == nil && !selector.Matches(labels.Set(set.TemplateMetadata.Labels)) {
		err = fmt.Errorf("the template's labels must match spec.selector %q", selector)
	}
	return err
}
