package app

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tfjoblab/tfjoblab/operator/internal/controller"
)

const (
	renewDeadline = 10 * time.Second
	// retryPeriod is how often a standby asks, and so most of what a handover takes.
	retryPeriod = time.Second
)

var foreignLease = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "tfjoblab_lease_held_by_other_operator",
	Help: "1 while this operator cannot act because one of another kind holds its Lease.",
})

// lease reports a holder that is no copy of this operator. The Lease has Kubeflow's name, so that the two never act
// at once, but that also keeps ours idle beside a Kubeflow operator that serves only other kinds of job.
type lease struct {
	resourcelock.Interface
	reported string
}

func newLease(config *rest.Config, home, name string, recorder record.EventRecorder) (*lease, error) {
	if home == "" {
		namespace, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
		if err != nil {
			return nil, fmt.Errorf("no namespace for the Lease: set $MY_POD_NAMESPACE (%w)", err)
		}
		home = string(namespace)
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := resourcelock.ResourceLockConfig{
		Identity: host + "_" + string(uuid.NewUUID()) + "_" + controller.FieldManager, EventRecorder: recorder,
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, home, name, identity, config, renewDeadline)
	return &lease{Interface: lock}, err
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	held, raw, err := l.Interface.Get(ctx)
	if err != nil {
		return held, raw, err
	}
	live := time.Since(held.RenewTime.Time) < time.Duration(held.LeaseDurationSeconds)*time.Second
	if !live || held.HolderIdentity == "" || strings.HasSuffix(held.HolderIdentity, "_"+controller.FieldManager) {
		foreignLease.Set(0)
		return held, raw, nil
	}
	foreignLease.Set(1)
	if l.reported != held.HolderIdentity {
		l.reported = held.HolderIdentity
		log.Log.Error(nil,
			"Another operator holds the Lease, so this one serves no job. Stop it, or give one of the two another --leader-election-id.",
			"lease", l.Describe(), "holder", held.HolderIdentity)
		l.RecordEvent("serves no job, since another operator holds this Lease: " + held.HolderIdentity)
	}
	return held, raw, nil
}

// Update clears the report at once, as a leader need not read the Lease again.
func (l *lease) Update(ctx context.Context, held resourcelock.LeaderElectionRecord) error {
	err := l.Interface.Update(ctx, held)
	if err == nil {
		foreignLease.Set(0)
	}
	return err
}
