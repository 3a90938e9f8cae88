package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/watch"
)

// connectionFlags are kubectl's, bound by the package that kubectl itself loads kubeconfigs with.
// cli-runtime has the same flags, but links kustomize, and may prompt for a password when a login is reloaded in mid-screen.
type connectionFlags struct {
	set        *pflag.FlagSet
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	// mapiNamespace and capiNamespace are empty unless they were given.
	mapiNamespace, capiNamespace string
	namespace                    string
	allNamespaces                bool
}

func (c *connectionFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.mapiNamespace, "mapi-namespace", "", "`namespace` of Machine API (default "+object.MAPINamespace+")")
	flags.StringVar(&c.capiNamespace, "capi-namespace", "", "`namespace` of Cluster API (default "+object.CAPINamespace+")")
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "read every namespace, even with -n (the default, where permitted)")
	flags.StringVarP(&c.namespace, "namespace", "n", "", "read only this `namespace`; either of the two that mirror each other stands for both")

	c.set = pflag.NewFlagSet("connection", pflag.ContinueOnError)
	c.set.StringVar(&c.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	c.set.String("cache-dir", "", "Accepted and not used: nothing is cached")
	clientcmd.BindOverrideFlags(&c.overrides, c.set, names)
	flags.AddFlagSet(c.set)
}

// check refuses a namespace that no server could have.
func (c connectionFlags) check() error {
	if c.namespace != "" && len(validation.IsDNS1123Label(c.namespace)) > 0 {
		return fmt.Errorf("-n: %q is not a namespace: use lower-case letters, digits and hyphens", c.namespace)
	}
	return nil
}

// dumpOptions says which namespaces of a dump to keep. As in kubectl, -A wins over the flags that name some.
func (c connectionFlags) dumpOptions() dump.Options {
	options := dump.Options{MAPINamespace: c.mapiNamespace, CAPINamespace: c.capiNamespace, Namespace: c.namespace}
	if c.allNamespaces {
		options.Namespace = ""
		// A dump keeps every namespace by default, unless one of these narrows it.
		options.AllNamespaces = c.mapiNamespace != "" || c.capiNamespace != ""
	}
	return options
}

// watchOptions says which namespaces to watch: all, unless a flag names some.
func (c connectionFlags) watchOptions() watch.Options {
	options := watch.Options{MAPINamespace: c.mapiNamespace, CAPINamespace: c.capiNamespace, Namespace: c.namespace}
	narrowed := cmp.Or(c.namespace, c.mapiNamespace, c.capiNamespace) != ""
	options.AllNamespaces = c.allNamespaces || !narrowed
	return options
}

// contextNamespace is the namespace that the context names, or empty.
func (c connectionFlags) contextNamespace() string {
	raw, _ := c.loader().RawConfig() // Connecting reports a kubeconfig that cannot be read.
	if context := raw.Contexts[c.context()]; context != nil && len(validation.IsDNS1123Label(context.Namespace)) == 0 {
		return context.Namespace
	}
	return ""
}

// arguments repeats the flags that chose the cluster, for a printed command of ours and for one of oc.
// Credentials are left out.
func (c connectionFlags) arguments() (ours, oc []string) {
	if path, err := filepath.Abs(c.kubeconfig); err == nil && c.kubeconfig != "" {
		oc = appendFlag(oc, "kubeconfig", path)
	}
	oc = appendFlag(oc, "context", c.overrides.CurrentContext)
	oc = appendFlag(oc, "cluster", c.overrides.Context.Cluster)
	oc = appendFlag(oc, "user", c.overrides.Context.AuthInfo)
	oc = appendFlag(oc, "server", serverWithoutUserinfo(c.overrides.ClusterInfo.Server))
	oc = appendFlag(oc, "as", c.overrides.AuthInfo.Impersonate)
	return slices.Concat(oc, c.namespaceArguments()), oc
}

func (c connectionFlags) namespaceArguments() []string {
	args := appendFlag(nil, "mapi-namespace", c.mapiNamespace)
	args = appendFlag(args, "capi-namespace", c.capiNamespace)
	if c.allNamespaces {
		return append(args, "--all-namespaces")
	}
	return appendFlag(args, "namespace", c.namespace)
}

func appendFlag(args []string, name, value string) []string {
	if value == "" {
		return args
	}
	return append(args, "--"+name, value)
}

// serverWithoutUserinfo also takes an address with no scheme, as client-go does.
func serverWithoutUserinfo(server string) string {
	if strings.Contains(server, "://") {
		return text.WithoutUserinfo(server)
	}
	return strings.TrimPrefix(text.WithoutUserinfo("://"+server), "://")
}

// moveUserinfo takes a password out of the server's URL, which errors and logs quote, and sends it as
// net/http would have: in place of any other Authorization header.
func moveUserinfo(config *rest.Config) error {
	at := strings.LastIndex(config.Host, "@")
	if at < 0 {
		return nil
	}
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil || address.User == nil {
		// The error would quote the password.
		return fmt.Errorf("cannot use the kubeconfig's server %s: what precedes its @ is no valid user and password; percent-encode them", config.Host[at+1:])
	}
	config.Username = address.User.Username()
	config.Password, _ = address.User.Password()
	address.User = nil
	config.Host = address.String()
	config.BearerToken = ""
	config.BearerTokenFile = ""
	return nil
}

// switchedTo is the flags for another context of the same kubeconfig. Those that name a server or
// its credentials were meant for the first context, and must not be sent to another.
func (c connectionFlags) switchedTo(context string) connectionFlags {
	as := c.overrides.AuthInfo
	c.overrides = clientcmd.ConfigOverrides{CurrentContext: context, Timeout: c.overrides.Timeout}
	c.overrides.AuthInfo.Impersonate = as.Impersonate
	c.overrides.AuthInfo.ImpersonateUID = as.ImpersonateUID
	c.overrides.AuthInfo.ImpersonateGroups = as.ImpersonateGroups
	return c
}

// pinned names the context that is current now, so that a later oc login or use-context cannot change it.
func (c connectionFlags) pinned() connectionFlags {
	c.overrides.CurrentContext = c.context()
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
		return nil, fmt.Errorf("cannot use the kubeconfig: %s", c.withoutProxyUserinfo(err.Error()))
	}
	config.UserAgent = "machinetui/" + strings.Fields(buildVersion())[0]
	return config, moveUserinfo(config)
}

// withoutProxyUserinfo cleans an error that quotes an invalid proxy-url, which no pattern could find.
func (c connectionFlags) withoutProxyUserinfo(message string) string {
	raw, _ := c.loader().RawConfig() // The message tells of a kubeconfig that cannot be read.
	proxies := []string{c.overrides.ClusterInfo.ProxyURL}
	for _, cluster := range raw.Clusters {
		proxies = append(proxies, cluster.ProxyURL)
	}
	for _, proxy := range proxies {
		if at := strings.LastIndex(proxy, "@"); at >= 0 {
			bare := "..." + proxy[at:]
			message = strings.NewReplacer(proxy, bare, strconv.Quote(proxy), strconv.Quote(bare)).Replace(message)
		}
	}
	return text.WithoutUserinfo(message)
}

func (c connectionFlags) context() string {
	raw, _ := c.loader().RawConfig() // Connecting reports a kubeconfig that cannot be read.
	return cmp.Or(c.overrides.CurrentContext, raw.CurrentContext)
}

func (c connectionFlags) contexts() []string {
	raw, _ := c.loader().RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts))
}
