package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/tfjoblab/tfjoblab/emulator/internal/etcd"
	"github.com/tfjoblab/tfjoblab/emulator/internal/selfsigned"
)

// Files in the components' working folder.
const (
	certFile       = "serving.crt"
	keyFile        = "serving.key"
	signingKeyFile = "service-account.key"
	tokenFile      = "tokens.csv"
	kubeconfigFile = "kubeconfig"
)

// startFirstAPIServer tries another port if someone took the chosen one in the meantime.
func (c *ControlPlane) startFirstAPIServer(ctx context.Context) (err error) {
	for range 3 {
		if c.port, err = freePort(); err != nil {
			return err
		}
		if err = c.writeCredentials(); err != nil {
			return fmt.Errorf("write the API server's credentials: %w", err)
		}
		if err = c.startAPIServer(ctx); err == nil || !strings.Contains(err.Error(), "address already in use") {
			return err
		}
		c.apiServer.Load().stop()
	}
	return err
}

func (c *ControlPlane) startAPIServer(ctx context.Context) error {
	p, err := c.launch("kube-apiserver", c.binaries.APIServer,
		"--etcd-servers=unix://"+etcd.Socket,
		"--bind-address=127.0.0.1",
		"--secure-port="+strconv.Itoa(c.port),
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", // Endpoints refuse a loopback address
		"--tls-cert-file="+certFile,
		"--tls-private-key-file="+keyFile,
		"--token-auth-file="+tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+signingKeyFile,
		"--service-account-signing-key-file="+signingKeyFile,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
		"--allow-privileged=true",
		// These add a taint and a finalizer that no controller here would remove.
		"--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection",
		// Throttling that nobody planned would look like a slow operator.
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0",
		"--profiling=false",
	)
	if err != nil {
		return err
	}
	c.apiServer.Store(p)
	return c.await(ctx, p, "the API server", func(ctx context.Context) error {
		return c.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// freePort avoids the ephemeral range, where any outgoing connection could take
// the port while the API server restarts.
func freePort() (port int, err error) {
	for range 100 {
		port = 20000 + mathrand.IntN(10000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// writeCredentials uses a token, since a client certificate is verified anew on every request.
func (c *ControlPlane) writeCredentials() error {
	cert, key, err := selfsigned.Loopback("kube-apiserver")
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.config = &rest.Config{
		Host:            "https://127.0.0.1:" + strconv.Itoa(c.port),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: cert},
		QPS:             -1,
	}
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: c.config.Host, CertificateAuthorityData: cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: c.config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "admin"}},
		CurrentContext: "local",
	})
	if err != nil {
		return err
	}
	write := func(name string, data []byte) error {
		return os.WriteFile(filepath.Join(c.dir.Path, name), data, 0o600)
	}
	return errors.Join(
		write(certFile, cert),
		write(keyFile, key),
		write(signingKeyFile, signingKey),
		write(tokenFile, []byte(c.config.BearerToken+",admin,admin,system:masters\n")),
		write(kubeconfigFile, kubeconfig),
	)
}
