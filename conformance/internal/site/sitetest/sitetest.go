// Package sitetest is a site in memory, for tests of the harness under testing/synctest's clock. The test plays the operator.
package sitetest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Site is its own only stage. Its fields are for the test to set and read.
type Site struct {
	site.Facts
	site.Stage // What is not below is not there.
	API        client.WithWatch
	// OnJob is called, in a goroutine, for each job that is created.
	OnJob func(job *unstructured.Unstructured)
	// Record is the latest guest's.
	Record func(history.Record)

	Broken  error
	Crash   string
	Stalled bool
	// ListTime is how long the API server takes for a list.
	ListTime time.Duration
	// Process is what each pod's process reports.
	Process func() faketf.State
}

// New returns a site that lacks those abilities.
func New(lacks ...site.Ability) *Site {
	s := &Site{Facts: site.Facts{Name: "paper", Dialect: dialect.Standard(), Lacks: lacks}, OnJob: func(*unstructured.Unstructured) {}}
	scheme := runtime.NewScheme()
	_ = corev1.AddToScheme(scheme) // It is empty, so nothing clashes.
	s.API = fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(interceptor.Funcs{
		List: func(ctx context.Context, api client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			time.Sleep(s.ListTime)
			defer list.SetResourceVersion("1000000")
			return api.List(ctx, list, options...)
		},
		Create: func(ctx context.Context, api client.WithWatch, object client.Object, options ...client.CreateOption) error {
			object.SetUID(uuid.NewUUID())
			err := api.Create(ctx, object, options...)
			if job, ok := object.(*unstructured.Unstructured); ok && err == nil {
				go s.OnJob(job.DeepCopy())
			}
			return err
		},
	}).Build()
	return s
}

func (s *Site) Connect(transport.WrapperFunc) (*rest.Config, client.WithWatch, error) {
	return &rest.Config{}, s.API, nil
}

func (s *Site) Enter(_ context.Context, guest site.Guest) (site.Stage, error) {
	s.Record = guest.Record
	return s, nil
}

// Start lets the watches open, since the fake server sends them nothing that came before.
func (s *Site) Start(context.Context) error {
	time.Sleep(time.Millisecond)
	return nil
}

func (s *Site) Control(*corev1.Pod, string) (faketf.Control, error) {
	return faketf.NewControl("http://pod.invalid", &http.Client{Transport: process(s.Process)}), nil
}

type process func() faketf.State

func (p process) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	err := json.NewEncoder(reply).Encode(p())
	return reply.Result(), err
}

func (s *Site) Fit(*corev1.PodTemplateSpec, []requirement.Profile) error { return nil }
func (s *Site) Open(context.Context, *rest.Config, client.Client) error  { return nil }
func (s *Site) MakeNamespace(context.Context, string) error              { return nil }
func (s *Site) Flush(context.Context) error                              { return nil }
func (s *Site) SaveLogs(context.Context)                                 {}
func (s *Site) Node() *emulator.Node                                     { return nil }
func (s *Site) Scheduler() site.Scheduler                                { return nil }
func (s *Site) Operator() site.Operator                                  { return operator{site: s} }
func (s *Site) Err() error                                               { return s.Broken }
func (s *Site) Stop() error                                              { return nil }

type operator struct {
	site.Operator
	site *Site
}

func (o operator) State() site.OperatorState {
	return site.OperatorState{Ready: true, Crash: o.site.Crash}
}
func (o operator) Log() string { return "" }

func (o operator) ReportStall(context.Context) error {
	o.site.Stalled = true
	return nil
}

// Say gives a job one condition.
func (s *Site) Say(job *unstructured.Unstructured, condition string) {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":"True"}]}}`, condition)
	_ = s.API.Patch(context.Background(), job, client.RawPatch(types.MergePatchType, patch)) // It may have gone.
}
