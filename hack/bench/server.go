//go:build unix

package main

import (
	"context"
	"errors"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

// server is an API server on loopback that holds the fleet and runs no controllers.
type server struct {
	config   *rest.Config
	resource func(object.Role) dynamic.ResourceInterface
	stop     func() error
	// lab is nil for the demo's server.
	lab *lab.Lab
}

func startLab(ctx context.Context, objects []*unstructured.Unstructured) (server, error) {
	// Frequent compaction keeps a long churn within etcd's quota.
	l, err := lab.Start(lab.Options{APIServerFlags: map[string]string{"etcd-compaction-interval": "1m"}})
	if err != nil {
		return server{}, err
	}
	log.Printf("Loading %d objects", len(objects))
	if err := l.Load(ctx, objects); err != nil {
		return server{}, errors.Join(err, l.Stop())
	}
	return server{l.Config, l.Resource, l.Stop, l}, nil
}

// startSimulated puts the demo's server behind a socket. It takes writes at a rate that
// kube-apiserver cannot on a small machine.
func startSimulated(_ context.Context, objects []*unstructured.Unstructured) (server, error) {
	inner := sim.NewServer(objects).Config()
	client, err := dynamic.NewForConfig(inner)
	if err != nil {
		return server{}, err
	}
	address, err := url.Parse(inner.Host)
	if err != nil {
		return server{}, err
	}
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(address) }, Transport: inner.Transport, FlushInterval: -1,
	})
	return server{
		config: &rest.Config{Host: front.URL},
		resource: func(role object.Role) dynamic.ResourceInterface {
			if role == object.Node {
				return client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
			}
			plural := map[object.Role]string{object.MAPISet: "machinesets", object.MAPIMachine: "machines"}[role]
			return client.Resource(schema.GroupVersionResource{Group: object.MAPIGroup, Version: "v1beta1", Resource: plural}).Namespace(object.MAPINamespace)
		},
		stop: func() error {
			front.CloseClientConnections()
			front.Close()
			return nil
		},
	}, nil
}
