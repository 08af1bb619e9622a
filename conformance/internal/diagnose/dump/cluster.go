package dump

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// pageSize is kubectl's. A test lowers it.
var pageSize int64 = 500

const (
	// BusyMillicores is the use from which a container counts as being at work.
	BusyMillicores = 10
	// mostLogs bounds the requests that go through to the kubelets.
	mostLogs = 500
	logTail  = 100
	anyGroup = "*"
)

// resources are read in this order, jobs first as in a dump, so that no pod is older than its job's status.
var resources = []struct{ kind, resource, group string }{
	{"TFJob", "tfjobs", anyGroup}, {"Workload", "workloads", kueue}, {"PodGroup", "podgroups", anyGroup},
	{"Pod", "pods", ""}, {"Service", "services", ""}, {"Event", "events", ""}, {"ConfigMap", "configmaps", ""},
	{"Lease", "leases", "coordination.k8s.io"}, {"PodMetrics", "pods", "metrics.k8s.io"},
}

// dated notes the time of each answer.
type dated struct {
	next http.RoundTripper
	*store
}

func (d dated) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	if err == nil {
		at, _ := http.ParseTime(response.Header.Get("Date")) // With no date, the times in the objects serve.
		d.mu.Lock()
		d.answered = Latest(d.answered, at)
		d.mu.Unlock()
	}
	return response, err
}

// ReadCluster adds what Command would print, and PodGroups, Workloads, attempts, usage and the ends of logs. It sends GET requests only.
// An empty namespace means all. The time is that of the server's answer with the jobs and pods.
func (b *Builder) ReadCluster(ctx context.Context, config *rest.Config, namespace string) (at time.Time, err error) {
	b.filled = true
	config = rest.CopyConfig(config)
	config.Timeout, config.QPS, config.Burst = time.Minute, 50, 100
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dated{next, b.store} })
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return at, err
	}
	lister, err := dynamic.NewForConfig(config)
	if err != nil {
		return at, err
	}
	lists, err := client.Discovery().ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // Many clusters have an API service that is down.
		return at, fmt.Errorf("asking the cluster for its resources: %w", err)
	}
	served, err := discovery.GroupVersionResources(lists)
	if err != nil {
		return at, err
	}
	for _, want := range resources {
		matching := slices.DeleteFunc(slices.Collect(maps.Keys(served)), func(r schema.GroupVersionResource) bool {
			return r.Resource != want.resource || want.group != anyGroup && r.Group != want.group
		})
		if len(matching) == 0 && want.kind == "TFJob" {
			return at, fmt.Errorf("the cluster at %s serves no TFJobs, so no operator's CRD is installed", config.Host)
		}
		for _, r := range matching {
			if err := b.readResource(ctx, lister, r, want.kind, namespace); err != nil {
				return at, err
			}
		}
	}
	at = b.answered
	b.readLogs(ctx, client)
	return at, ctx.Err()
}

func (b *Builder) readResource(ctx context.Context, client dynamic.Interface, r schema.GroupVersionResource,
	kind, namespace string) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.Resource(r).Namespace(namespace).List(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	var options metav1.ListOptions
	if kind == "ConfigMap" {
		options.LabelSelector = ownConfigMaps
	}
	err := pages.EachListItem(ctx, options, func(o runtime.Object) error {
		data, err := o.(*unstructured.Unstructured).MarshalJSON()
		if err != nil {
			return err
		}
		return b.decodePiece(data, kind, false)
	})
	switch {
	case err == nil && namespace == "":
		b.covered[key{everywhere, kind}] = true
	case err == nil:
		b.covered[key{namespace, kind}] = true
	case apierrors.IsForbidden(err) && kind == "TFJob":
		return fmt.Errorf("this user may not list %s there; name a namespace with --namespace", r.GroupResource())
	case apierrors.IsForbidden(err):
		b.note("This user may not list %s, so they were not read.", r.GroupResource())
	case kind == "PodMetrics" || kind == "Workload":
		b.note("The %s were not read: %v.", r.GroupResource(), err)
	default:
		return fmt.Errorf("listing %s: %w", r.GroupResource(), err)
	}
	return nil
}

// wantedLogs lists those that can tell something: of a container that has failed, and of one that runs and is not seen to work.
func (b *Builder) wantedLogs() (wanted []logKey) {
	for _, at := range sortedKeys(b.pods) {
		p := b.pods[at]
		j := b.jobs[key{at.namespace, p.job}]
		for _, c := range p.Containers {
			exit, busy := c.LastExit(), b.usage[at].millicores[c.Name] >= BusyMillicores && (j == nil || !j.Spec.EnableDynamicWorker)
			matters := c.Name == p.Trainer || c.Init && p.Phase == corev1.PodPending || p.Training().State.Terminated != nil
			if !p.pasted && matters && (c.State.Running != nil && !busy || exit != nil && exit.ExitCode != 0) {
				wanted = append(wanted, logKey{at, c.Name})
			}
		}
	}
	return wanted
}

func (b *Builder) readLogs(ctx context.Context, client kubernetes.Interface) {
	wanted := b.wantedLogs()
	if len(wanted) > mostLogs {
		b.note("Only %d of %d logs were read; narrow the jobs with --namespace.", mostLogs, len(wanted))
		wanted = wanted[:mostLogs]
	}
	// A lost node never answers, and must not hold up the diagnosis of it.
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	var readers errgroup.Group
	readers.SetLimit(8)
	logs, failures := make([]*Log, len(wanted)), make([]error, len(wanted))
	for i, at := range wanted {
		readers.Go(func() error {
			logs[i], failures[i] = readLog(ctx, client, at)
			return failures[i]
		})
	}
	first, read := readers.Wait(), 0
	for i, at := range wanted {
		if failures[i] == nil {
			b.logs[at] = logs[i]
			read++
		}
	}
	if first != nil {
		b.note("%s could not be read: %s.", printable.Count(len(wanted)-read, "log"), strings.TrimSuffix(first.Error(), "."))
	}
}

func readLog(ctx context.Context, client kubernetes.Interface, at logKey) (*Log, error) {
	ctx, stop := context.WithTimeout(ctx, 10*time.Second)
	defer stop()
	// limitBytes would cut off the end, which is what tells whether the container still writes.
	options := &corev1.PodLogOptions{Container: at.part, Timestamps: true, TailLines: new(int64(logTail))}
	stream, err := client.CoreV1().Pods(at.pod.namespace).GetLogs(at.pod.name, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	log, text := &Log{Container: at.part}, newLines(stream)
	for text.next() {
		log.add(parseLine(string(text.line)))
	}
	return log, text.err
}
