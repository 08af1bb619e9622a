package controlplane

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/tfjoblab/tfjoblab/emulator/internal/etcd"
)

// Files in the components' working folder.
const (
	tokenFile      = "tokens.csv"
	kubeconfigFile = "kubeconfig"
)

var apiServerFlags = map[string]string{
	"etcd-servers":                    "unix://" + etcd.Socket,
	"advertise-address":               "127.0.0.1",
	"endpoint-reconciler-type":        "none", // Endpoints refuse a loopback address
	"token-auth-file":                 tokenFile,
	"service-account-issuer":          "https://kubernetes.default.svc",
	"service-cluster-ip-range":        "10.96.0.0/16",
	"kubelet-preferred-address-types": "InternalIP",
	// These add a taint and a finalizer that no controller here would remove.
	"disable-admission-plugins": "TaintNodesByCondition,StorageObjectInUseProtection",
	// Throttling that nobody planned would look like a slow operator.
	"enable-priority-and-fairness":   "false",
	"max-requests-inflight":          "0",
	"max-mutating-requests-inflight": "0",
	"profiling":                      "false",
}

func (c *ControlPlane) startServers() error {
	token := rand.Text()
	err := os.WriteFile(filepath.Join(c.dir.Path, tokenFile), []byte(token+",admin,admin,system:masters\n"), 0o600)
	if err != nil {
		return err
	}
	// Another program may take a port between our look and our start.
	for range 3 {
		if err = c.startOnFreePorts(); err == nil || !strings.Contains(fmt.Sprint(c.Err()), "address already in use") {
			break
		}
	}
	if err != nil {
		return err
	}
	admin, err := c.plane.AddUser(envtest.User{Name: "admin"}, &rest.Config{BearerToken: token, QPS: -1})
	if err != nil {
		return err
	}
	c.config = admin.Config()
	// The token alone serves, since a client certificate is verified anew on every request.
	c.config.CertData, c.config.KeyData, c.config.Host = nil, nil, strings.TrimSuffix(c.config.Host, "/")
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	kubeconfig, err := admin.KubeConfig()
	return errors.Join(err, os.WriteFile(filepath.Join(c.dir.Path, kubeconfigFile), kubeconfig, 0o600))
}

func (c *ControlPlane) startOnFreePorts() error {
	health := &url.URL{Scheme: "http", Host: "127.0.0.1:" + freePort()}
	store := &envtest.Etcd{URL: health, DataDir: c.dir.Path, StartTimeout: startTimeout, StopTimeout: startTimeout}
	server := c.plane.GetAPIServer() // kept from try to try, as it holds the certificates
	server.CertDir, server.StartTimeout, server.StopTimeout = c.dir.Path, startTimeout, startTimeout
	server.Address, server.Port = "127.0.0.1", freePort()
	for flag, value := range apiServerFlags {
		server.Configure().Set(flag, value)
	}
	var err error
	if store.Path, err = c.etcd.launcher(false, etcd.HealthEnv+"="+health.Host); err != nil {
		return err
	}
	if server.Path, err = c.apiServer.launcher(true); err != nil {
		return err
	}
	c.plane.Etcd = store
	return c.plane.Start()
}

// freePort avoids the ephemeral range, where envtest would choose, and where any outgoing
// connection could take the port while the API server restarts. If none is free, the start says so.
func freePort() (port string) {
	for range 100 {
		// Also below the ports that the suite reserves, which are unbound while an operator is down.
		port = strconv.Itoa(11000 + mathrand.IntN(9000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			break
		}
	}
	return port
}
