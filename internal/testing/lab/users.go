package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Users are service accounts in this namespace, because their tokens alone can be revoked.
const userNamespace = "default"

func (l *Lab) configFor(token string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + l.servers.api.HostPort(),
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: l.servers.api.CA},
		QPS:             5000,
		Burst:           10000,
		WarningHandler:  rest.NoWarnings{},
	}
}

// ControllerConfig is an identity that may do anything and that OpenShift's admission policies exempt.
func (l *Lab) ControllerConfig() *rest.Config { return l.configFor(l.servers.controllerToken) }

// User returns a new bearer-token user who holds only the given Roles and ClusterRoles. Bindings
// may be among them: their subjects are ignored, and a RoleBinding confines a ClusterRole to its
// namespace. Each call makes a different user, whatever the name.
func (l *Lab) User(ctx context.Context, name string, rbac ...*unstructured.Unstructured) (*rest.Config, error) {
	grants, err := grantsIn(rbac)
	if err != nil {
		return nil, err
	}
	accounts := l.typed.CoreV1().ServiceAccounts(userNamespace)
	account, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-"}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	for _, g := range grants {
		if err := l.bind(ctx, account.Name, g); err != nil {
			return nil, err
		}
	}
	// The default of an hour is less than the longest tests take.
	forADay := authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}
	token, err := accounts.CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{Spec: forADay}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	l.accounts[token.Status.Token] = account.Name
	l.mu.Unlock()

	config := l.configFor(token.Status.Token)
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return config, eventually(ctx, "the roles of "+name, func(ctx context.Context) error {
		for _, g := range grants {
			if err := g.inForce(ctx, client); err != nil {
				return err
			}
		}
		return nil
	})
}

// Revoke ends the login of a config from User. It returns once the server answers it with 401,
// which takes up to ten seconds. As on a real cluster, watches that are already open go on.
func (l *Lab) Revoke(ctx context.Context, user *rest.Config) error {
	l.mu.Lock()
	account, ok := l.accounts[user.BearerToken]
	l.mu.Unlock()
	if !ok {
		return errors.New("only a token from User can be revoked")
	}
	if err := l.typed.CoreV1().ServiceAccounts(userNamespace).Delete(ctx, account, metav1.DeleteOptions{}); err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(l.configFor(user.BearerToken))
	if err != nil {
		return err
	}
	return eventually(ctx, "the token to be refused", func(ctx context.Context) error {
		if err := client.Discovery().RESTClient().Get().AbsPath("/api").Do(ctx).Error(); !apierrors.IsUnauthorized(err) {
			return errors.Join(errors.New("no 401 yet"), err)
		}
		return nil
	})
}

// grant is a role's rules in one namespace, or everywhere when that is empty.
type grant struct {
	namespace string
	rules     []rbacv1.PolicyRule
}

func grantsIn(rbac []*unstructured.Unstructured) ([]grant, error) {
	var grants []grant
	for _, u := range rbac {
		switch u.GetKind() {
		case "RoleBinding", "ClusterRoleBinding":
		case "Role", "ClusterRole":
			var role rbacv1.Role
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &role); err != nil {
				return nil, err
			}
			if u.GetKind() == "Role" && role.Namespace == "" {
				return nil, fmt.Errorf("role %s has no namespace", role.Name)
			}
			for _, namespace := range scopesOf(u, rbac) {
				grants = append(grants, grant{namespace, role.Rules})
			}
		default:
			return nil, fmt.Errorf("%s %s is neither a role nor a binding", u.GetKind(), u.GetName())
		}
	}
	return grants, nil
}

// scopesOf lists the namespaces that a role is bound in. With no binding it has its own scope.
func scopesOf(role *unstructured.Unstructured, rbac []*unstructured.Unstructured) []string {
	var scopes []string
	for _, binding := range rbac {
		ref := mapAt(binding.Object, "roleRef")
		if ref["kind"] == "ClusterRole" && role.GetKind() == "ClusterRole" && ref["name"] == role.GetName() {
			scopes = append(scopes, binding.GetNamespace())
		}
	}
	if scopes == nil {
		return []string{role.GetNamespace()}
	}
	return scopes
}

func (l *Lab) bind(ctx context.Context, account string, g grant) error {
	client := l.typed.RbacV1()
	name := metav1.ObjectMeta{GenerateName: account + "-"}
	role, err := client.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: g.rules}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: userNamespace, Name: account}}
	if g.namespace == "" {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: ref, Subjects: subjects}
		_, err = client.ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{})
		return err
	}
	if err := l.ensureNamespaces(ctx, g.namespace); err != nil {
		return err
	}
	binding := &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: ref, Subjects: subjects}
	_, err = client.RoleBindings(g.namespace).Create(ctx, binding, metav1.CreateOptions{})
	return err
}

// inForce asks, as the user, whether the authorizer has seen the grant yet.
func (g grant) inForce(ctx context.Context, user kubernetes.Interface) error {
	for _, rule := range g.rules {
		if len(rule.Resources) == 0 {
			continue
		}
		access := &authorizationv1.ResourceAttributes{Namespace: g.namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
		access.Resource, access.Subresource, _ = strings.Cut(rule.Resources[0], "/")
		if len(rule.ResourceNames) > 0 {
			access.Name = rule.ResourceNames[0]
		}
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: access}}
		review, err := user.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if !review.Status.Allowed {
			return fmt.Errorf("may not %s %s", access.Verb, access.Resource)
		}
	}
	return nil
}

// WriteKubeconfig writes a kubeconfig whose one context, "lab", connects as config does.
// It replaces the file in one step, so that a program that is reading it never sees half.
func WriteKubeconfig(path string, config *rest.Config) error {
	draft := path + ".new"
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "lab",
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: config.BearerToken}},
	}, draft)
	if err != nil {
		return err
	}
	return os.Rename(draft, path)
}
