package node

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podnet"
)

// serveNames is the cluster's DNS. The path is what resolverFor has chosen.
func (n *Node) serveNames() error {
	directory := podnet.Directory{Service: n.services.Get, Pods: n.pods.List}
	answer := func(resolve func(from, name string) []string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if err := n.services.Wait(r.Context()); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			} else if addresses := resolve(r.PathValue("from"), r.FormValue("name")); len(addresses) == 0 {
				http.NotFound(w, r)
			} else {
				fmt.Fprintln(w, strings.Join(addresses, "\n"))
			}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /namespace/{from}", answer(directory.Resolve))
	mux.Handle("GET /search/{from...}", answer(func(from, name string) []string {
		return directory.Search(strings.Split(from, ","), name)
	}))
	server, err := n.serve(mux, false)
	if err == nil {
		n.resolver = "http://" + server.Addr
	}
	return err
}

// resolverFor follows the pod's dnsPolicy.
func (n *Node) resolverFor(pod *corev1.Pod) string {
	switch spec := pod.Spec; {
	case spec.DNSPolicy == corev1.DNSClusterFirstWithHostNet, spec.DNSPolicy == corev1.DNSClusterFirst && !spec.HostNetwork:
		return n.resolver + "/namespace/" + pod.Namespace
	case spec.DNSPolicy == corev1.DNSNone && podnet.AsksCluster(spec.DNSConfig):
		return n.resolver + "/search/" + url.PathEscape(strings.Join(spec.DNSConfig.Searches, ","))
	}
	return n.resolver + "/outside" // which knows no Service
}
