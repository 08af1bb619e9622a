//go:build linux

package emulator_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
	"github.com/tfjoblab/tfjoblab/internal/child"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

func before(release string) bool {
	return version.MustParseGeneric(plane.Version()).LessThan(version.MustParseGeneric(release))
}

func skipBefore(t *testing.T, oldest string) {
	if before(oldest) {
		t.Skip("needs Kubernetes " + oldest)
	}
}

func TestGarbageCollectorKnowsOurCRDs(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	widgets := dyn.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}).Namespace(l.ns)
	owner, err := widgets.Create(l.ctx, object("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}"), metav1.CreateOptions{})
	l.Expect(err).NotTo(HaveOccurred())
	pod := newPod("p")
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	l.create(pod)
	l.await("p", up)
	l.Expect(widgets.Delete(l.ctx, "w", metav1.DeleteOptions{})).To(Succeed())
	l.await("p", "gone")
}

func TestAdmission(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	pod := newPod("p")
	pod.Spec.ServiceAccountName = "missing"
	_, err := l.pods.Create(l.ctx, pod, metav1.CreateOptions{})
	l.Expect(err).To(MatchError(ContainSubstring(`"missing" not found`)))

	l.Expect(client.CoreV1().ResourceQuotas(l.ns).Create(l.ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "none"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}},
	}, metav1.CreateOptions{})).NotTo(BeNil())
	l.Eventually(func() error {
		_, err := l.pods.Create(l.ctx, newPod("p"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}).Should(MatchError(ContainSubstring("exceeded quota")))
}

func TestTokensGetOnlyWhatRBACGives(t *testing.T) {
	t.Parallel()
	g, ns := gomega(t), newNamespace(t)
	token, err := client.CoreV1().ServiceAccounts(ns).CreateToken(t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	config := plane.Config()
	config.BearerToken = token.Status.Token
	list := func() error {
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(ns).List(t.Context(), metav1.ListOptions{})
		return err
	}
	g.Eventually(list).Should(MatchError(apierrors.IsForbidden, "forbidden"))

	// "view" has no rules but those that are aggregated into it.
	g.Expect(client.RbacV1().RoleBindings(ns).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "view"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: ns, Name: "default"}},
	}, metav1.CreateOptions{})).NotTo(BeNil())
	g.Eventually(list).Should(Succeed())
}

func TestBlockingAnOwnersDeletionTakesARightOnlyIfAsked(t *testing.T) {
	t.Parallel()
	g := gomega(t)
	strict, err := emulator.StartControlPlane(t.Context(), emulator.ControlPlaneOptions{Etcd: emulatortest.Etcd(), EnforceOwnerPermissions: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(strict.Stop()).To(Succeed()) })

	asEditor := func(on *emulator.ControlPlane, ns string) func() error {
		config := on.Config()
		g.Expect(kubernetes.NewForConfigOrDie(config).RbacV1().RoleBindings(ns).Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "edit"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "edit"},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: "editor"}},
		}, metav1.CreateOptions{})).NotTo(BeNil())
		config.Impersonate.UserName = "editor"
		pod := newPod("p")
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "owner", UID: "1", BlockOwnerDeletion: new(true)}}
		return func() error {
			_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(ns).Create(t.Context(), pod, metav1.CreateOptions{})
			return err
		}
	}
	g.Eventually(asEditor(plane, newNamespace(t))).Should(Succeed())
	g.Eventually(asEditor(strict, metav1.NamespaceDefault)).Should(MatchError(ContainSubstring("cannot set blockOwnerDeletion")))
}

func TestACancelledStartEndsWhatItStarted(t *testing.T) {
	t.Parallel()
	g, pidFile := gomega(t), filepath.Join(t.TempDir(), "pid")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	started := make(chan error, 1)
	go func() {
		_, err := emulator.StartControlPlane(ctx, emulator.ControlPlaneOptions{Etcd: []string{"sh", "-c", `printf $$ >"$0"; exec sleep 600`, pidFile}})
		started <- err
	}()
	var pid []byte
	g.Eventually(func() []byte { pid, _ = os.ReadFile(pidFile); return pid }).ShouldNot(BeEmpty())
	cancel()
	g.Eventually(started).Should(Receive(MatchError(context.Canceled)))
	g.Expect(stat(string(pid))).To(BeEmpty())
}

func TestAProgramStartsWithNoFolderToWriteTo(t *testing.T) {
	t.Parallel()
	cmd := child.Command(t.Context(), emulatortest.Faketf()[0], emulatortest.Faketf()[1], "--help")
	cmd.Env = []string{"HOME=/dev/null", "TMPDIR=/dev/null"}
	NewWithT(t).Expect(cmd.CombinedOutput()).To(ContainSubstring("faketf stands in"))
}

func TestStartNamesTheComponentThatDied(t *testing.T) {
	t.Parallel()
	_, err := emulator.StartControlPlane(t.Context(), emulator.ControlPlaneOptions{Etcd: append(emulatortest.Etcd(), "--bad")})
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("etcd ended (exit status 2)"), ContainSubstring("takes no arguments"))))
}

const ownerArg = "own-a-cluster"

// runOwner starts a cluster and a pod, restarts the API server, sees the node
// carry on with a second pod, says so, and waits to be killed.
func runOwner() {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
	cp, err := emulator.StartControlPlane(ctx, emulator.ControlPlaneOptions{Etcd: emulatortest.Etcd()})
	must(err)
	started := make(chan bool, 2)
	node, err := emulator.StartNode(ctx, cp.Config(), emulator.NodeOptions{
		Faketf:    emulatortest.Faketf(),
		OnProcess: func(emulator.ProcessEvent) { started <- true },
	})
	must(err)
	pods := kubernetes.NewForConfigOrDie(cp.Config()).CoreV1().Pods(metav1.NamespaceDefault)
	run := func(name string) {
		_, err := pods.Create(ctx, newPod(name, idle()), metav1.CreateOptions{})
		must(err)
		select {
		case <-started:
		case <-time.After(patience):
			must(fmt.Errorf("pod %s did not start", name))
		}
	}
	run("before")
	must(cp.RestartAPIServer(ctx))
	run("after")
	_, err = pods.Get(ctx, "before", metav1.GetOptions{})
	must(err)
	must(cp.Err())
	must(node.Err())
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

func TestClusterSurvivesARestartButNotItsOwner(t *testing.T) {
	t.Parallel()
	g, tmp := gomega(t), t.TempDir()
	owner := child.Command(t.Context(), emulatortest.Etcd()[0], ownerArg)
	owner.Env = append(os.Environ(), "TMPDIR="+tmp)
	out, err := owner.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(child.Start(owner)).To(Succeed())
	g.Expect(bufio.NewReader(out).ReadString('\n')).To(Equal("ready\n"))

	children := descendants(strconv.Itoa(owner.Process.Pid))
	g.Expect(children).To(HaveLen(7), "etcd, the API server, their launchers, the controller manager and two pods")
	g.Expect(owner.Process.Kill()).To(Succeed())
	g.Expect(owner.Wait()).To(MatchError("signal: killed"))
	for _, pid := range children {
		g.Eventually(func() []string { return stat(pid) }).Should(Or(BeEmpty(), ContainElement("Z")))
	}

	g.Expect(os.ReadDir(tmp)).To(HaveLen(2))
	next := child.Command(t.Context(), emulatortest.Etcd()[0], sweepArg)
	next.Env = owner.Env
	g.Expect(next.Run()).To(Succeed())
	g.Expect(os.ReadDir(tmp)).To(BeEmpty())
}

const sweepArg = "use-a-temporary-folder"

func useTempDir() {
	if _, remove, err := scratch.TempDir("test"); err != nil || remove() != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// stat returns a process's state and its parent's ID, or nothing if it is gone.
func stat(pid string) []string {
	data, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	return fields[:min(2, len(fields))]
}

func descendants(parent string) (pids []string) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if fields := stat(entry.Name()); len(fields) == 2 && fields[1] == parent {
			pids = append(append(pids, entry.Name()), descendants(entry.Name())...)
		}
	}
	return pids
}

func BenchmarkStartControlPlane(b *testing.B) {
	for b.Loop() {
		cp, err := emulator.StartControlPlane(b.Context(), emulator.ControlPlaneOptions{Etcd: emulatortest.Etcd()})
		if err == nil {
			err = cp.Stop()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStartNode(b *testing.B) {
	ns := newNamespace(b)
	for b.Loop() {
		node, err := emulator.StartNode(b.Context(), plane.Config(), emulator.NodeOptions{Namespace: ns, NoProcesses: true})
		if err == nil {
			err = node.Stop()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkPod takes one pod without a process from its creation to Succeeded.
func BenchmarkPod(b *testing.B) {
	g, ns := gomega(b), newNamespace(b)
	node, err := emulator.StartNode(b.Context(), plane.Config(), emulator.NodeOptions{Namespace: ns, NoProcesses: true})
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(node.Stop()).To(Succeed()) }()
	for i := 0; b.Loop(); i++ {
		pod, err := client.CoreV1().Pods(ns).Create(b.Context(), newPod("p"+strconv.Itoa(i)), metav1.CreateOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(node.Finish(b.Context(), ns, pod.Name, 0)).To(Succeed())
	}
}
