package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/machinetui/machinetui/internal/object"
)

// connectionFlags are kubectl's, bound by the package that kubectl itself loads kubeconfigs with.
type connectionFlags struct {
	set                          *pflag.FlagSet
	kubeconfig                   string
	overrides                    clientcmd.ConfigOverrides
	mapiNamespace, capiNamespace string
}

func (c *connectionFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.mapiNamespace, "mapi-namespace", object.MAPINamespace, "`namespace` of Machine API")
	flags.StringVar(&c.capiNamespace, "capi-namespace", object.CAPINamespace, "`namespace` of Cluster API")

	c.set = pflag.NewFlagSet("connection", pflag.ContinueOnError)
	c.set.StringVar(&c.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "Accepted out of habit, if it is one of the two namespaces that are always read"
	c.set.String("cache-dir", "", "Accepted and not used: nothing is cached")
	clientcmd.BindOverrideFlags(&c.overrides, c.set, names)
	flags.AddFlagSet(c.set)
}

// check keeps -n from seeming to choose what is read.
func (c connectionFlags) check() error {
	if n := c.overrides.Context.Namespace; n != "" && n != c.mapiNamespace && n != c.capiNamespace {
		return fmt.Errorf("-n %s: each API has its own namespace; pass --mapi-namespace or --capi-namespace", n)
	}
	return nil
}

// again is the flags that were given to choose the cluster, for a command that is printed: all of
// them, and those that oc shares. Credentials are left out.
func (c connectionFlags) again() (all, shared []string) {
	add := func(name, value, standard string) {
		if value != standard {
			all = append(all, "--"+name, value)
		}
	}
	if path, err := filepath.Abs(c.kubeconfig); err == nil && c.kubeconfig != "" {
		add("kubeconfig", path, "")
	}
	add("context", c.overrides.CurrentContext, "")
	add("cluster", c.overrides.Context.Cluster, "")
	add("user", c.overrides.Context.AuthInfo, "")
	add("server", userinfo.ReplaceAllString(c.overrides.ClusterInfo.Server, "//"), "")
	add("as", c.overrides.AuthInfo.Impersonate, "")
	shared = slices.Clone(all)
	add("mapi-namespace", c.mapiNamespace, object.MAPINamespace)
	add("capi-namespace", c.capiNamespace, object.CAPINamespace)
	return all, shared
}

var userinfo = regexp.MustCompile(`//[^/]*@`)

// switchedTo is the flags for another context of the same kubeconfig. Those that name a server or
// its credentials were meant for the first context, and must not be sent to another.
func (c connectionFlags) switchedTo(context string) connectionFlags {
	as := c.overrides.AuthInfo
	c.overrides = clientcmd.ConfigOverrides{CurrentContext: context, Timeout: c.overrides.Timeout}
	c.overrides.AuthInfo.Impersonate, c.overrides.AuthInfo.ImpersonateUID, c.overrides.AuthInfo.ImpersonateGroups = as.Impersonate, as.ImpersonateUID, as.ImpersonateGroups
	return c
}

// loader reads the kubeconfig afresh. It never prompts for a password, as kubectl's would in mid-screen.
func (c connectionFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
}

func (c connectionFlags) load() (*rest.Config, error) {
	config, err := c.loader().ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, fmt.Errorf("no kubeconfig with a current context was found (looked in %s): log in with oc login, or set KUBECONFIG or --kubeconfig",
			strings.Join(c.loader().ConfigAccess().GetLoadingPrecedence(), ", "))
	case err != nil:
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	config.UserAgent = "machinetui/" + strings.Fields(buildVersion())[0]
	return config, nil
}

func (c connectionFlags) context() string {
	raw, _ := c.loader().RawConfig() // Connecting reports a kubeconfig that cannot be read.
	return cmp.Or(c.overrides.CurrentContext, raw.CurrentContext)
}

func (c connectionFlags) contexts() []string {
	raw, _ := c.loader().RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts))
}
