package operator_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
	"github.com/tfjoblab/tfjoblab/internal/child"
	"github.com/tfjoblab/tfjoblab/operator"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const (
	operatorArg = "run-operator"
	patience    = 90 * time.Second
	// quietWindow is longer than any delay of the operator's own.
	quietWindow = 1500 * time.Millisecond
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == operatorArg {
		os.Exit(runObservedOperator(os.Args[2:]))
	}
	log.SetLogger(zap.New())
	code := m.Run()
	if shared.plane != nil {
		_ = shared.plane.Stop()
	}
	os.Exit(code)
}

// cluster is a control plane with the operator's manifests installed.
type cluster struct {
	plane *emulator.ControlPlane
	admin client.Client
}

var (
	shared      cluster
	startShared = sync.OnceValue(func() error { return shared.start(operator.Manifests(), ".") })
)

func (c *cluster) start(manifests fs.FS, dir string, crds ...*unstructured.Unstructured) error {
	objects, err := kustomize(manifests, dir)
	if err != nil {
		return err
	}
	var others []*unstructured.Unstructured
	for _, o := range objects {
		if o.GetKind() == "CustomResourceDefinition" {
			crds = append(crds, o)
		} else {
			others = append(others, o)
		}
	}
	ctx := context.Background()
	if c.plane, err = emulator.StartControlPlane(ctx, emulator.ControlPlaneOptions{Etcd: emulatortest.Etcd(), CRDs: crds, EnforceOwnerPermissions: true}); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		return err
	}
	scheme.AddKnownTypes(v1.Kind.GroupVersion(), &v1.TFJob{}, &v1.TFJobList{})
	metav1.AddToGroupVersion(scheme, v1.Kind.GroupVersion())
	if c.admin, err = client.New(c.plane.Config(), client.Options{Scheme: scheme}); err != nil {
		return err
	}
	for _, o := range others {
		if o.GetKind() == "ValidatingAdmissionPolicyBinding" {
			// Other tests need invalid jobs to reach the operator.
			_ = unstructured.SetNestedField(o.Object, "on", "spec", "matchResources", "namespaceSelector", "matchLabels", "admission")
		}
		if err := c.admin.Create(ctx, o, client.FieldValidation("Strict")); err != nil {
			return fmt.Errorf("installing %s %s: %w", o.GetKind(), o.GetName(), err)
		}
	}
	return nil
}

func kustomize(manifests fs.FS, dir string) ([]*unstructured.Unstructured, error) {
	files := filesys.MakeFsInMemory()
	err := fs.WalkDir(manifests, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(manifests, path)
		if err != nil {
			return err
		}
		return files.WriteFile("/"+path, data)
	})
	if err != nil {
		return nil, err
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, filepath.Join("/", dir))
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, resource := range built.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		o := &unstructured.Unstructured{}
		if err := o.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}

// lab is one test's namespace, with a node whose pods have no processes behind them.
type lab struct {
	*WithT
	*cluster
	t           *testing.T
	namespace   string
	node        *emulator.Node
	operatorEnv []string
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	if err := startShared(); err != nil {
		t.Fatal(err)
	}
	return shared.lab(t)
}

func (c *cluster) lab(t *testing.T) *lab {
	l := &lab{WithT: NewWithT(t), cluster: c, t: t}
	l.SetDefaultEventuallyTimeout(patience)
	l.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	l.SetDefaultConsistentlyDuration(quietWindow)
	l.SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	l.Expect(c.admin.Create(t.Context(), namespace)).To(Succeed())
	l.namespace = namespace.Name
	l.Eventually(func() error { return c.admin.Get(t.Context(), l.key("default"), &corev1.ServiceAccount{}) }).Should(Succeed())

	l.startNode(emulator.NodeOptions{})
	return l
}

func (l *lab) startNode(options emulator.NodeOptions) {
	options.Namespace, options.Faketf, options.NoProcesses = l.namespace, emulatortest.Faketf(), true
	node, err := emulator.StartNode(l.t.Context(), l.plane.Config(), options)
	l.Expect(err).NotTo(HaveOccurred())
	l.t.Cleanup(func() { _ = node.Stop() })
	l.node = node
}

func (l *lab) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: l.namespace, Name: name}
}

// operatorKubeconfig has only the rights that the manifests give.
func (l *lab) operatorKubeconfig() string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "tfjob-system", Name: "tfjob-operator"}}
	request := &authenticationv1.TokenRequest{}
	l.Expect(l.admin.SubResource("token").Create(l.t.Context(), account, request)).To(Succeed())
	config := l.plane.Config()
	config.BearerToken = request.Status.Token
	return l.kubeconfig(config)
}

func (l *lab) kubeconfig(config *rest.Config) string {
	path := filepath.Join(l.t.TempDir(), "kubeconfig")
	l.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData, CertificateAuthority: config.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, path)).To(Succeed())
	return path
}

// process is a running operator.
type process struct {
	log string
	// stop asks it to end, and wait only waits. Both return the exit code.
	stop, wait func() int
}

func (l *lab) startOperator(args ...string) *process {
	self, err := os.Executable()
	l.Expect(err).NotTo(HaveOccurred())
	args = append([]string{operatorArg, "--namespace", l.namespace, "--metrics-bind-address=0", "--health-probe-bind-address=0"}, args...)
	return l.startProcess(self, args, append(l.operatorEnv, "KUBECONFIG="+l.operatorKubeconfig(), "MY_POD_NAMESPACE=tfjob-system")...)
}

func (l *lab) startProcess(path string, args []string, env ...string) *process {
	output, err := os.Create(filepath.Join(l.t.TempDir(), "log"))
	l.Expect(err).NotTo(HaveOccurred())
	defer output.Close()
	cmd := child.Command(context.Background(), path, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, output, output
	l.Expect(child.Start(cmd)).To(Succeed())

	p := &process{log: output.Name()}
	p.wait = sync.OnceValue(func() int {
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	})
	p.stop = func() int {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		return p.wait()
	}
	l.t.Cleanup(func() {
		if p.stop(); l.t.Failed() {
			l.t.Log(p.output())
		}
	})
	return p
}

func (p *process) output() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

// requests lists what the operator has sent, as "METHOD path".
func (p *process) requests() []string {
	var requests []string
	for line := range strings.Lines(p.output()) {
		if request, ok := strings.CutPrefix(line, requestMark); ok {
			requests = append(requests, strings.TrimSpace(request))
		}
	}
	return requests
}
