package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/loopback"
	"github.com/tfjoblab/tfjoblab/emulator/internal/usage"
)

const metricsService = "metrics-server"

// serveMetrics has the API server pass requests for metrics.k8s.io to this process.
func (c *ControlPlane) serveMetrics(ctx context.Context) error {
	server, err := loopback.Serve(usage.Handler(c.client), true, func(error) {})
	if err != nil {
		return err
	}
	context.AfterFunc(c.life, func() { _ = server.Close() })

	// Endpoints refuse a loopback address, but an external name may be one.
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: metricsService},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "127.0.0.1"},
	}
	err = c.await(ctx, c.apiServer, "the namespace kube-system", func(ctx context.Context) error {
		_, err := c.client.CoreV1().Services(metav1.NamespaceSystem).Create(ctx, service, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return err
	}
	registration := fmt.Appendf(nil, `{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "%[2]s.%[1]s"},
		"spec": {
			"group": %[1]q, "version": %[2]q, "groupPriorityMinimum": 100, "versionPriority": 100,
			"service": {"namespace": %[3]q, "name": %[4]q, "port": %[5]d}, "insecureSkipTLSVerify": true
		}}`, usage.GroupVersion.Group, usage.GroupVersion.Version, metav1.NamespaceSystem, metricsService, server.Port)
	request := c.client.Discovery().RESTClient().Post().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices")
	if err := request.SetHeader("Content-Type", "application/json").Body(registration).Do(ctx).Error(); err != nil {
		return fmt.Errorf("register %s: %w", usage.GroupVersion, err)
	}
	return c.awaitMetrics(ctx)
}

// awaitMetrics waits for discovery, which fails for every client while one group is listed and not yet served.
func (c *ControlPlane) awaitMetrics(ctx context.Context) error {
	return c.await(ctx, c.apiServer, usage.GroupVersion.String(), func(context.Context) error {
		_, lists, err := c.client.Discovery().ServerGroupsAndResources()
		for _, list := range lists {
			if list.GroupVersion == usage.GroupVersion.String() && len(list.APIResources) > 0 {
				return nil
			}
		}
		return cmp.Or(err, errors.New("discovery does not list it"))
	})
}
