// Package node is a kubelet that runs every container as a faketf process.
package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/tfjoblab/tfjoblab/emulator/internal/feed"
	"github.com/tfjoblab/tfjoblab/emulator/internal/loopback"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podnet"
	"github.com/tfjoblab/tfjoblab/emulator/internal/scheduler"
	"github.com/tfjoblab/tfjoblab/emulator/internal/usage"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// keepDeparted is the number of deleted pods whose logs stay readable.
const keepDeparted = 1000

// Node is a running kubelet and its scheduler.
type Node struct {
	*scheduler.Scheduler

	opts      Options
	client    kubernetes.Interface
	addresses podnet.Addresses
	resolver  string // base URL
	id        string // labels its Node objects
	port      int    // of the kubelet's API
	usage     atomic.Pointer[[]usage.Pod]

	machines   *feed.Feed[*corev1.Node]
	pods       *feed.Feed[*corev1.Pod]
	services   *feed.Feed[*corev1.Service]
	configMaps *feed.Feed[*corev1.ConfigMap]
	secrets    *feed.Feed[*corev1.Secret]

	life     context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	cleanups []func() error
	stopOnce sync.Once

	mu               sync.Mutex
	workers          map[types.UID]*worker
	departed         []*worker
	rejected         func(*corev1.Pod) bool
	crashCode        func(*corev1.Pod) int
	favoured         []addedMachine
	heldDeletion     func(*corev1.Pod) bool
	heldStatus       func(*corev1.Pod) bool
	failsEarly       func(*corev1.Pod) bool
	forgetsLastState func(*corev1.Pod) bool
	forgetsAddress   func(*corev1.Pod) bool
	confirmDelay     func(*corev1.Pod) time.Duration
	err              error

	spread           atomic.Bool
	added            sync.Map // of names; podChanged reads it under mu, and the scheduler without
	lastAdded        atomic.Int32
	clockOffset      atomic.Int64 // a time.Duration
	tolerationSecond atomic.Int64 // likewise; 0 is a second

	losing   sync.Mutex
	lostPods sets.Set[types.UID] // of the shared machine

	callbacks sync.Mutex // the options' callbacks run one at a time
	stoodIn   map[StandIn]bool
}

// Start returns once the node watches its pods. ctx bounds only the start.
func Start(ctx context.Context, config *rest.Config, opts Options) (*Node, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	n := &Node{opts: opts, id: rand.Text(), workers: map[types.UID]*worker{}, lostPods: sets.New[types.UID](), stoodIn: map[StandIn]bool{}}
	// client-go logs every broken watch and cancelled request. Neither is worth a line on the user's terminal.
	n.life, n.cancel = context.WithCancel(klog.NewContext(context.Background(), klog.Logger{}))
	if err := n.start(ctx, config); err != nil {
		return nil, errors.Join(err, n.Stop())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context, config *rest.Config) error {
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent, config.WarningHandler = -1, "tfjoblab-node", rest.NoWarnings{}
	dyn, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	if n.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	ns := n.opts.Namespace
	machines := coreinformers.NewFilteredNodeInformer(n.client, 0, nil, func(o *metav1.ListOptions) { o.LabelSelector = n.selector() })
	n.machines = feed.New(n.life, machines, func(*corev1.Node, bool) { n.Wake(); n.wakeAll() })
	n.pods = feed.New(n.life, coreinformers.NewPodInformer(n.client, ns, 0, nil), n.podChanged)
	n.services = feed.New[*corev1.Service](n.life, coreinformers.NewServiceInformer(n.client, ns, 0, nil), nil)
	n.configMaps = feed.New(n.life, coreinformers.NewConfigMapInformer(n.client, ns, 0, nil), func(*corev1.ConfigMap, bool) { n.wakeAll() })
	n.secrets = feed.New(n.life, coreinformers.NewSecretInformer(n.client, ns, 0, nil), func(*corev1.Secret, bool) { n.wakeAll() })
	n.Scheduler = scheduler.New(n.life, n.client, dyn, scheduler.Options{
		Serves: n.serves, Place: n.place, Repels: n.repels, Namespace: ns, Capacity: n.opts.Capacity, HoldGangs: n.opts.HoldGangs,
		Pods: n.pods.List, Report: n.reportRequest,
	})

	if n.opts.Dir == "" {
		dir, err := scratch.New("node")
		if err != nil {
			return err
		}
		n.opts.Dir = dir.Path
		n.cleanups = append(n.cleanups, dir.Remove)
	}
	if err := n.serveNames(); err != nil {
		return err
	}
	if err := n.register(ctx); err != nil {
		return err
	}
	if err := errors.Join(n.machines.Wait(ctx), n.pods.Wait(ctx)); err != nil {
		return err
	}
	if !n.opts.NoScheduler {
		n.running.Go(func() { n.Run(n.life) })
	}
	if !n.opts.NoProcesses {
		n.running.Go(n.sampleUsage)
	}
	return nil
}

// serve answers on loopback until the node stops.
func (n *Node) serve(handler http.Handler, secure bool) (loopback.Server, error) {
	server, err := loopback.Serve(handler, secure, n.report)
	if err == nil {
		n.cleanups = append(n.cleanups, server.Close)
	}
	return server, err
}

func (n *Node) podChanged(pod *corev1.Pod, deleted bool) {
	n.Wake()
	n.mu.Lock()
	defer n.mu.Unlock()
	w := n.workers[pod.UID]
	if w == nil {
		ours := n.serves(pod) || (pod.Spec.NodeName != "" && n.opts.OnStandIn != nil)
		if !ours || deleted || n.life.Err() != nil {
			return
		}
		w = newWorker(n, pod)
		n.workers[pod.UID] = w
		n.running.Go(func() {
			w.run(n.life)
			n.retire(pod.UID)
		})
	}
	w.latest.Store(pod)
	if deleted {
		w.gone.Store(true)
	}
	w.wake()
}

func (n *Node) retire(uid types.UID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	// A worker that ends with the node stays, so that Logs still finds it.
	if n.life.Err() == nil {
		n.departed = append(n.departed[max(0, len(n.departed)-keepDeparted+1):], n.workers[uid])
		delete(n.workers, uid)
	}
}

func (n *Node) wakeAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.workers {
		w.wake()
	}
}

// Err returns the first failure of the node itself.
func (n *Node) Err() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.err
}

func (n *Node) report(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.err == nil && err != nil && n.life.Err() == nil {
		n.err = fmt.Errorf("node %s: %w", n.opts.Name, err)
	}
}

func (n *Node) reportRequest(err error) {
	if scheduler.RefusedForGood(err) {
		n.report(err)
	}
}

// Stop kills all processes and waits for them. Further calls do nothing.
func (n *Node) Stop() (err error) {
	n.stopOnce.Do(func() {
		n.mu.Lock()
		n.cancel() // under the lock, so that no worker starts after the wait has begun
		n.mu.Unlock()
		n.running.Wait()
		for _, cleanup := range slices.Backward(n.cleanups) {
			err = errors.Join(err, cleanup())
		}
		err = errors.Join(err, n.addresses.Close())
	})
	return err
}

func (n *Node) emitProcess(event ProcessEvent) {
	if n.opts.OnProcess != nil {
		n.callbacks.Lock()
		defer n.callbacks.Unlock()
		event.Time = time.Now()
		n.opts.OnProcess(event)
	}
}

func (n *Node) emitLog(line LogLine) {
	if n.opts.OnLog != nil {
		n.callbacks.Lock()
		defer n.callbacks.Unlock()
		n.opts.OnLog(line)
	}
}

func (n *Node) emitStandIn(standIn StandIn) {
	n.callbacks.Lock()
	defer n.callbacks.Unlock()
	if !n.stoodIn[standIn] {
		n.stoodIn[standIn] = true
		n.opts.OnStandIn(standIn)
	}
}
