package watch

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// These errors are worded for the user.
var (
	errSilent        = errors.New("the server does not answer: check the network or VPN")
	errPluginHangs   = errors.New("the credential plugin does not answer: check the network, or log in again")
	errOtherServer   = errors.New("the kubeconfig now names another server: restart")
	errKubeconfig    = errors.New("login expired and the kubeconfig cannot be used")
	errNotKubernetes = errors.New("the answer is not from a Kubernetes API server: check the address and any proxy")
	errNotServed     = errors.New("the server does not serve this kind")
)

const (
	reasonCatchingUp = "catching up with the server"
	reasonLate       = "the server is slow to list this kind"
	reasonThrottled  = "the server is throttling: wait, or lower the load on it"
	reasonExpired    = "login expired: run oc login"
)

// explain says in plain words why data is stale. One cause keeps one wording, free of port numbers
// and the like, so that health does not change with every attempt.
func explain(err error) string {
	for _, worded := range []error{errSilent, errPluginHangs, errOtherServer, errNotKubernetes, errNotServed} {
		if errors.Is(err, worded) {
			return worded.Error()
		}
	}
	var (
		status      *apierrors.StatusError
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.Is(err, errKubeconfig):
		return err.Error()
	case pluginFailed(err):
		cause, _, _ := strings.Cut(strings.TrimPrefix(withoutURL(err).Error(), pluginPrefix), "\n")
		return "the credential plugin failed (" + cause + "): log in again"
	case needsLogin(err):
		return reasonExpired
	case apierrors.IsTooManyRequests(err):
		return reasonThrottled
	case errors.As(err, &status):
		return fmt.Sprintf("the server answers %d: %s", status.ErrStatus.Code, status.Error())
	case errors.As(err, &dns):
		return "DNS cannot find " + dns.Name + ": check the address, network or VPN"
	case errors.As(err, &certificate):
		return "the server's TLS certificate is not trusted (" + certificate.Err.Error() + "): check the kubeconfig's certificate authority"
	case connectionRefused(err):
		return "the server does not answer (connection refused): check that it is running"
	default:
		return errSilent.Error()
	}
}

// connectionRefused also goes by the text, as Windows has an error number of its own.
func connectionRefused(err error) bool {
	return utilnet.IsConnectionRefused(err) || strings.Contains(err.Error(), "actively refused")
}

// pluginPrefix is all that marks a credential plugin's error in client-go.
const pluginPrefix = "getting credentials: "

func pluginFailed(err error) bool {
	return err != nil && strings.HasPrefix(withoutURL(err).Error(), pluginPrefix)
}

// needsLogin reports whether new credentials would help. After oc logout, requests are anonymous.
func needsLogin(err error) bool {
	anonymous := apierrors.IsForbidden(err) && strings.Contains(err.Error(), `User "system:anonymous"`)
	return anonymous || apierrors.IsUnauthorized(err) || pluginFailed(err) || errors.Is(err, errPluginHangs)
}

func withoutURL(err error) error {
	var request *url.Error
	if errors.As(err, &request) {
		return request.Err
	}
	return err
}

// connectError is the failure of the first request.
type connectError struct {
	server string
	cause  error
}

func (e *connectError) Unwrap() error { return e.cause }

func (e *connectError) Error() string {
	reason := explain(e.cause)
	cause := withoutURL(e.cause)
	switch {
	case needsLogin(cause) && !pluginFailed(cause):
		reason = "you are not logged in, or the login has expired: log in with oc login"
	case reason == errSilent.Error() && !errors.Is(cause, errSilent):
		reason = cause.Error() + ": check the address, network and any proxy"
	case errors.Is(cause, errSilent):
		reason += ", or allow a slow server more time with --request-timeout"
	}
	return "cannot connect to " + e.server + ": " + reason
}
