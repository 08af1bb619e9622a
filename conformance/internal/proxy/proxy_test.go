//go:build linux

package proxy

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
)

// The proxy must be faithful to a real API server, so these tests put one behind it.
var (
	server      *rest.Config
	certificate Certificate
)

const patience = time.Minute

func TestMain(m *testing.M) {
	var plane *emulator.ControlPlane
	var err error
	if certificate, err = NewCertificate(); err == nil {
		plane, err = emulator.StartControlPlane(context.Background(), emulator.ControlPlaneOptions{Etcd: emulatortest.Etcd()})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer plane.Stop() //nolint:errcheck // The tests have spoken by then.
	server = plane.Config()
	m.Run()
}

type bench struct {
	*WithT
	*Proxy
	namespace string
	// direct bypasses the proxy.
	direct  typed.ConfigMapInterface
	proxied typed.CoreV1Interface

	recordsMu sync.Mutex
	records   history.History
}

func newBench(t *testing.T, change func(*rest.Config)) *bench {
	b := &bench{WithT: NewWithT(t)}
	admin := kubernetes.NewForConfigOrDie(server).CoreV1()
	namespace, err := admin.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "proxy-"}}, metav1.CreateOptions{})
	b.Expect(err).NotTo(HaveOccurred())
	b.namespace, b.direct = namespace.Name, admin.ConfigMaps(namespace.Name)
	b.records = history.History{{Begin: &history.Begin{Namespace: b.namespace}}}

	b.Proxy, err = Start(Options{
		Server: server, Namespace: b.namespace, Namespaced: map[string]bool{"configmaps": true}, Certificate: certificate,
		Record: func(r history.Record) {
			b.recordsMu.Lock()
			defer b.recordsMu.Unlock()
			b.records = append(b.records, r)
		},
	})
	b.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = b.Close() })
	config := &rest.Config{Host: b.URL, BearerToken: server.BearerToken, TLSClientConfig: rest.TLSClientConfig{CAData: certificate.Cert}}
	if change != nil {
		change(config)
	}
	b.proxied = kubernetes.NewForConfigOrDie(config).CoreV1()
	return b
}

func (b *bench) requests() []string {
	b.recordsMu.Lock()
	defer b.recordsMu.Unlock()
	var lines []string
	for _, r := range b.records.Requests() {
		lines = append(lines, fmt.Sprint(r, " ", r.Code))
	}
	return lines
}

func create(t *testing.T, api typed.ConfigMapInterface, name string) error {
	// Large enough for the server to compress a list of it.
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"test": "proxy"}}, Data: map[string]string{"x": strings.Repeat("x", 200_000)}}
	_, err := api.Create(t.Context(), object, metav1.CreateOptions{})
	return err
}

func (b *bench) watchFrom(t *testing.T, version string) <-chan string {
	w, err := b.proxied.ConfigMaps("").Watch(t.Context(), metav1.ListOptions{LabelSelector: "test=proxy", ResourceVersion: version})
	b.Expect(err).NotTo(HaveOccurred())
	names := make(chan string, 10)
	go func() {
		defer close(names)
		for event := range w.ResultChan() {
			if event.Type == watch.Error {
				names <- string(apierrors.ReasonForError(apierrors.FromObject(event.Object)))
			} else {
				names <- event.Object.(*corev1.ConfigMap).Name
			}
		}
	}()
	return names
}

func TestRecordsAndConfinesInEitherEncoding(t *testing.T) {
	for _, encoding := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		b := newBench(t, func(c *rest.Config) { c.ContentType = encoding })
		b.Expect(create(t, newBench(t, nil).direct, "elsewhere")).To(Succeed())
		b.Expect(create(t, b.proxied.ConfigMaps(b.namespace), "mine")).To(Succeed())

		list, err := b.proxied.ConfigMaps("").List(t.Context(), metav1.ListOptions{LabelSelector: "test=proxy", FieldSelector: "metadata.name!=other"})

		b.Expect(err).NotTo(HaveOccurred())
		b.Expect(list.Items).To(ConsistOf(HaveField("Name", "mine")))
		b.Expect(b.requests()).To(Equal([]string{"create configmaps mine 201", "list configmaps 200"}))
	}
}

func TestLendsNoIdentity(t *testing.T) {
	b := newBench(t, func(c *rest.Config) { c.BearerToken = "" })
	b.Expect(create(t, b.proxied.ConfigMaps(b.namespace), "a")).To(Or(Satisfy(apierrors.IsForbidden), Satisfy(apierrors.IsUnauthorized)))
}

func TestARefusalNeverReachesTheServerAndALostReplyDoes(t *testing.T) {
	b := newBench(t, nil)
	named := func(name string) func(history.Request) bool {
		return func(r history.Request) bool { return r.Name == name }
	}
	refusal := &Fault{Match: named("refused"), Times: 1, Effect: Effect{Refuse: &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError}}}
	b.Inject(refusal)
	b.Inject(&Fault{Match: named("lost"), Times: 1, Effect: Effect{LoseReply: true}})
	api := b.proxied.ConfigMaps(b.namespace)

	b.Expect(create(t, api, "refused")).To(Satisfy(apierrors.IsInternalError))
	b.Expect(create(t, api, "refused")).To(Succeed())
	b.Expect(create(t, api, "lost")).NotTo(Succeed())
	b.Expect(create(t, api, "lost")).To(Satisfy(apierrors.IsAlreadyExists))
	b.Expect(refusal.Fired()).To(Equal(1))
}

func TestHeldEventsArriveLateAndInOrder(t *testing.T) {
	b := newBench(t, nil)
	b.Expect(create(t, b.direct, "a")).To(Succeed())
	events := b.watchFrom(t, "")
	b.Eventually(events, patience).Should(Receive(Equal("a")))

	release, releaseAnother := b.HoldWatches("configmaps"), b.HoldWatches("configmaps")
	b.Expect(create(t, b.direct, "b")).To(Succeed())
	releaseAnother()
	b.Expect(create(t, b.direct, "c")).To(Succeed())
	b.Consistently(events).ShouldNot(Receive())
	release()

	for _, want := range []string{"b", "c"} {
		var got string
		b.Eventually(events, patience).Should(Receive(&got))
		b.Expect(got).To(Equal(want))
	}
}

func TestACutWatchResumesAndAnExpiredOneNeedsAList(t *testing.T) {
	b := newBench(t, func(c *rest.Config) {
		c.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	})
	list, err := b.direct.List(t.Context(), metav1.ListOptions{})
	b.Expect(err).NotTo(HaveOccurred())
	events := b.watchFrom(t, list.ResourceVersion)

	b.Expect(b.CutWatches("configmaps")).To(Equal(1))
	b.Eventually(events, patience).Should(BeClosed())
	b.Expect(create(t, b.direct, "a")).To(Succeed())
	b.Eventually(b.watchFrom(t, list.ResourceVersion), patience).Should(Receive(Equal("a")))

	b.ExpireWatches("configmaps")
	b.Eventually(b.watchFrom(t, list.ResourceVersion), patience).Should(Receive(Equal("Expired")))
	b.Expect(b.proxied.ConfigMaps("").List(t.Context(), metav1.ListOptions{})).NotTo(BeNil())
	b.Eventually(b.watchFrom(t, list.ResourceVersion), patience).Should(Receive(Equal("a")))
}

func TestALockIsAwaitedThoughItsSenderHasDied(t *testing.T) {
	b := newBench(t, nil)
	sender, die := context.WithCancel(t.Context())
	defer die()
	proceed, awaited := make(chan struct{}), make(chan struct{})
	b.Inject(&Fault{Name: "a slow server", Match: history.Request.IsLock, Effect: Effect{Before: func(history.Request) {
		die()
		<-proceed
	}}})
	lock := &corev1.Endpoints{ObjectMeta: metav1.ObjectMeta{Name: "leader"}} //nolint:staticcheck // Old releases lock with these.
	_, err := b.proxied.Endpoints(b.namespace).Create(sender, lock, metav1.CreateOptions{})
	b.Expect(err).To(MatchError(context.Canceled))

	go func() {
		b.AwaitLocks()
		close(awaited)
	}()
	b.Consistently(awaited).ShouldNot(BeClosed())
	close(proceed)
	b.Eventually(awaited, patience).Should(BeClosed())
	b.Expect(b.records[len(b.records)-1].Request).To(HaveField("Code", http.StatusCreated))
}

func TestADeletionIsRecordedWithItsGracePeriod(t *testing.T) {
	for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		b := newBench(t, func(c *rest.Config) { c.ContentType = format })
		for _, grace := range []*int64{nil, new(int64(0)), new(int64(7))} {
			b.Expect(create(t, b.direct, "a")).To(Succeed())
			b.Expect(b.proxied.ConfigMaps(b.namespace).Delete(t.Context(), "a", metav1.DeleteOptions{GracePeriodSeconds: grace})).To(Succeed())
			b.recordsMu.Lock()
			b.Expect(b.records[len(b.records)-1].Request.GraceSeconds).To(Equal(grace), format)
			b.recordsMu.Unlock()
		}
	}
}

func TestARetiredTokenWorksUntilItExpires(t *testing.T) {
	b := newBench(t, nil)
	token := b.Retire(server.BearerToken)
	b.Expect(create(t, b.proxied.ConfigMaps(b.namespace), "a")).To(Succeed())
	b.Expect(token.Uses()).To(Equal(1))

	token.Expire()

	b.Expect(create(t, b.proxied.ConfigMaps(b.namespace), "b")).To(MatchError(apierrors.IsUnauthorized, "401"))
}
