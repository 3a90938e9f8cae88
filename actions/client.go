package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
)

// requestTimeout is longer than an admission webhook's default of 10 seconds.
const requestTimeout = 15 * time.Second

// client is the few requests that actions make. It cannot delete or replace anything.
type client struct {
	rest  rest.Interface
	store *fleet.Store
}

func newClient(config *rest.Config, store *fleet.Store) (*client, error) {
	config = dynamic.ConfigFor(config)
	config.WarningHandlerWithContext = rest.NoWarnings{} // They are shown with the step that drew them.
	config.QPS = -1                                      // A run's concurrency bounds its requests.
	r, err := rest.UnversionedRESTClientFor(config)
	return &client{r, store}, err
}

// kind is the object's kind as it is watched and served, since a provider's plural can be irregular.
func (c *client) kind(o *object.Object) object.Kind {
	for _, h := range c.store.Snapshot().Kinds {
		if h.Kind.Role == o.Role && h.Kind.Name == o.Kind {
			h.Kind.Resource = cmp.Or(h.Plural, h.Kind.Resource)
			return h.Kind
		}
	}
	return object.KindOf(o.Group(), o.Kind)
}

func (c *client) request(verb string, o *object.Object) *rest.Request {
	root := "/apis"
	if o.Group() == "" {
		root = "/api"
	}
	return c.rest.Verb(verb).AbsPath(root, o.APIVersion).NamespaceIfScoped(o.Namespace, o.Namespace != "").Resource(c.kind(o).Resource)
}

func (c *client) do(ctx context.Context, request *rest.Request) (body []byte, warnings []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := request.Do(ctx)
	for _, w := range result.Warnings() {
		warnings = append(warnings, w.Text)
	}
	body, _ = result.Raw()
	return body, warnings, result.Error()
}

func (c *client) get(ctx context.Context, o *object.Object) (*object.Object, error) {
	body, _, err := c.do(ctx, c.request(http.MethodGet, o).Name(o.Name))
	if err != nil {
		return nil, err
	}
	return object.DecodeAs(body, c.kind(o), o.APIVersion)
}

// send makes a step's write with the given body, and returns the object as it then is.
func (c *client) send(ctx context.Context, step plan.Step, body []byte, dryRun bool) (*object.Object, []string, error) {
	request := c.request(http.MethodPatch, step.Object).Name(step.Object.Name).SetHeader("Content-Type", string(types.MergePatchType))
	if step.Subresource != "" {
		request.SubResource(step.Subresource)
	}
	if step.Create != nil {
		request = c.request(http.MethodPost, step.Object).SetHeader("Content-Type", "application/json")
	}
	request.Param("fieldManager", object.FieldManager)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	reply, warnings, err := c.do(ctx, request.Body(body))
	if err != nil {
		return nil, warnings, err
	}
	written, err := object.DecodeAs(reply, c.kind(step.Object), step.Object.APIVersion)
	return written, warnings, err
}

// permitted asks the server whether this user may do verb to the object; without a name, to its kind.
func (c *client) permitted(ctx context.Context, verb string, o *object.Object, name, subresource string) (bool, error) {
	kind := c.kind(o)
	review := authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: kind.Group, Resource: kind.Resource, Subresource: subresource, Namespace: o.Namespace, Name: name,
		}},
	}
	err := c.exchange(ctx, c.rest.Post().AbsPath("/apis", review.APIVersion, "selfsubjectaccessreviews"), &review)
	return review.Status.Allowed, err
}

// whoAmI asks the server for this user's name.
func (c *client) whoAmI(ctx context.Context) (string, error) {
	review := authenticationv1.SelfSubjectReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectReview"},
	}
	err := c.exchange(ctx, c.rest.Post().AbsPath("/apis", review.APIVersion, "selfsubjectreviews"), &review)
	return review.Status.UserInfo.Username, err
}

// exchange sends an object as JSON, and reads the reply into it.
func (c *client) exchange(ctx context.Context, request *rest.Request, v any) error {
	reply, _, err := c.do(ctx, request.SetHeader("Content-Type", "application/json").Body(plan.Marshal(v)))
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, v)
}

func (c *client) lacking(verb string, o *object.Object, subresource string) string {
	return strings.TrimSuffix(fmt.Sprintf("you may not %s %s in %s", verb, path.Join(c.kind(o).String(), subresource), o.Namespace), " in ")
}
