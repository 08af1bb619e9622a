package controlplane

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
)

func (c *ControlPlane) startControllers(ctx context.Context) error {
	controllers := "garbagecollector,namespace,serviceaccount,resourcequota,clusterrole-aggregation"
	flags := []string{
		"--kubeconfig=" + kubeconfigFile,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=5000",
		"--kube-api-burst=10000",
	}
	if version.MustParseGeneric(c.version).LessThan(version.MajorMinor(1, 24)) {
		// These releases open a plain HTTP port by default, and expect a token Secret for each account.
		flags = append(flags, "--port=0",
			"--service-account-private-key-file=sa-signer.key", "--root-ca-file=apiserver.crt") // envtest's files
		controllers += ",serviceaccount-token"
	}
	c.running.Go(func() { c.controllers.run(c.life, append(flags, "--controllers="+controllers), nil) })
	return c.await(ctx, c.controllers, "the controller manager", func(ctx context.Context) error {
		if _, err := c.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil {
			return err
		}
		view, err := c.client.RbacV1().ClusterRoles().Get(ctx, "view", metav1.GetOptions{})
		if err == nil && len(view.Rules) == 0 {
			return errors.New("cluster roles are not aggregated yet")
		}
		return err
	})
}
