package dump

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// pageSize is kubectl's. A test lowers it.
var pageSize = 500

// ReadCluster adds what Command would print, and any PodGroups. It sends GET requests only.
// An empty namespace means all. The time is that of the server's last answer.
func (b *Builder) ReadCluster(ctx context.Context, config *rest.Config, namespace string) (at time.Time, err error) {
	config = rest.CopyConfig(config)
	config.Timeout = time.Minute
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return at, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return at, err
	}
	resources, err := served(config, client)
	if err != nil {
		return at, err
	}
	for _, r := range resources {
		list := server.JoinPath("apis", r.Group, r.Version)
		if r.Group == "" {
			list = server.JoinPath("api", r.Version)
		}
		if namespace != "" {
			list = list.JoinPath("namespaces", namespace)
		}
		answered, status, err := b.list(ctx, client, list.JoinPath(r.Resource))
		switch {
		case status == http.StatusForbidden && r.Resource == "tfjobs":
			return at, fmt.Errorf("this user may not list %s there; name a namespace with --namespace", r.GroupResource())
		case status == http.StatusForbidden:
			b.dump.Notes = append(b.dump.Notes, fmt.Sprintf("This user may not list %s, so they were not read.", r.GroupResource()))
		case err != nil:
			return at, fmt.Errorf("listing %s: %w", r.GroupResource(), err)
		default:
			at = answered
			b.dump.seen[key{namespace, r.Resource}] = true
		}
	}
	return at, nil
}

// served lists the resources to read, jobs first as in a dump, so that no pod is older than its job's status.
func served(config *rest.Config, client *http.Client) ([]schema.GroupVersionResource, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	lists, err := discoverer.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // Many clusters have an API service that is down.
		return nil, fmt.Errorf("asking the cluster for its resources: %w", err)
	}
	all, err := discovery.GroupVersionResources(lists)
	if err != nil {
		return nil, err
	}
	var resources []schema.GroupVersionResource
	for _, name := range []string{"tfjobs", "podgroups", "pods", "services", "events", "leases"} {
		for r := range all {
			if r.Resource == name && (r.Group == "" || !slices.Contains([]string{"pods", "services", "events"}, name)) {
				resources = append(resources, r)
			}
		}
		if len(resources) == 0 {
			return nil, fmt.Errorf("the cluster at %s serves no TFJobs, so no operator's CRD is installed", config.Host)
		}
	}
	return resources, nil
}

func (b *Builder) list(ctx context.Context, client *http.Client, list *url.URL) (at time.Time, status int, err error) {
	for more := ""; ; {
		list.RawQuery = url.Values{"limit": {strconv.Itoa(pageSize)}, "continue": {more}}.Encode()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, list.String(), nil)
		if err != nil {
			return at, 0, err
		}
		request.Header.Set("Accept", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return at, 0, err
		}
		at, _ = http.ParseTime(response.Header.Get("Date")) // With no date, the latest time in the objects serves.
		if response.StatusCode == http.StatusOK {
			more, err = b.read("the answer", response.Body)
		} else {
			text, _ := io.ReadAll(io.LimitReader(response.Body, 500))
			err = fmt.Errorf("%s: %s", response.Status, text)
		}
		_ = response.Body.Close()
		if err != nil || more == "" {
			return at, response.StatusCode, err
		}
	}
}
