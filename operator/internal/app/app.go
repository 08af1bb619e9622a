// Package app is the tfjob-operator process: its flags, its connection and its manager.
package app

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/controller"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
	"github.com/tfjoblab/tfjoblab/operator/internal/preview"
)

// version is set by the linker in a release.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}

// Hooks wrap parts of the operator. The zero value runs it as shipped.
type Hooks struct {
	Planner func(plan.Func) plan.Func
	// Transport sees every request to the API server.
	Transport func(http.RoundTripper) http.RoundTripper
}

const (
	exitOK = 0
	// exitFailed is also what a preview gives that found something.
	exitFailed = 1
	exitUsage  = 2

	shutdownTimeout = 8 * time.Second
)

// Run is the whole program. It takes the arguments after the program's name and returns the exit code.
func Run(args []string, hooks Hooks) int {
	s, err := parseFlags(args, os.Stderr)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return exitOK
	case err != nil:
		return exitUsage
	case s.version:
		fmt.Println("tfjob-operator", currentVersion())
		return exitOK
	}
	logger := zap.New(zap.UseFlagOptions(&s.log))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	for _, name := range s.ignored {
		logger.Info("Ignoring a flag: this operator serves only TFJobs, and has no webhook", "flag", name)
	}

	config, home, err := connect(s)
	if err != nil {
		return fail(exitUsage, err)
	}
	config.Wrap(hooks.Transport)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	if s.preview {
		return runPreview(ctx, config, s)
	}
	if os.Getenv("GOGC") == "" {
		keepHeadroom()
	}
	planner := plan.Plan
	if hooks.Planner != nil {
		planner = hooks.Planner(planner)
	}
	if err := serve(ctx, config, home, s, planner); err != nil && ctx.Err() == nil {
		return fail(exitFailed, err)
	}
	return exitOK
}

func fail(code int, err error) int {
	fmt.Fprintln(os.Stderr, "tfjob-operator:", err)
	return code
}

func runPreview(ctx context.Context, config *rest.Config, s *settings) int {
	scheme, mapper := controller.Kinds(s.plan)
	reader, err := client.New(paced(config, s), client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return fail(exitUsage, err)
	}
	if err := checkAPIs(ctx, reader, s); err != nil {
		return fail(exitUsage, err)
	}
	changes, err := preview.Write(ctx, os.Stdout, reader, s.namespace, s.plan)
	if err != nil {
		return fail(exitUsage, err)
	}
	if changes > 0 {
		return exitFailed
	}
	return exitOK
}

func serve(ctx context.Context, config *rest.Config, home string, s *settings, planner plan.Func) error {
	scheme, mapper := controller.Kinds(s.plan)
	pacedConfig := paced(config, s)
	core, err := typedcorev1.NewForConfig(pacedConfig)
	if err != nil {
		return err
	}
	objects, err := metadata.NewForConfig(pacedConfig)
	if err != nil {
		return err
	}
	// By default a job's routine events would use up the budget for its warnings.
	events := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
		SpamKeyFunc: func(e *corev1.Event) string { return string(e.InvolvedObject.UID) + e.Reason },
	}))
	defer events.Shutdown()
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	recorder := events.NewRecorder(scheme, corev1.EventSource{Component: v1.ControllerName})

	var lock resourcelock.Interface
	if s.leaderElect {
		// Not paced: a burst of work must not cost us the Lease.
		if lock, err = newLease(config, home, s.leaderElectionID, recorder); err != nil {
			return err
		}
	}
	cache := &controller.Cache{}
	mgr, err := manager.New(pacedConfig, manager.Options{
		Scheme:                  scheme,
		MapperProvider:          func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil },
		Cache:                   cache.Options(s.namespace),
		Metrics:                 metricsserver.Options{BindAddress: s.metricsAddress},
		HealthProbeBindAddress:  s.probeAddress,
		PprofBindAddress:        s.pprofAddress,
		GracefulShutdownTimeout: new(shutdownTimeout),

		LeaderElection:                      s.leaderElect,
		LeaderElectionID:                    s.leaderElectionID,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		RenewDeadline:                       new(renewDeadline),
		RetryPeriod:                         new(retryPeriod),
	})
	if err != nil {
		return err
	}
	if err := checkAPIs(ctx, mgr.GetAPIReader(), s); err != nil {
		return err
	}

	err = errors.Join(
		controller.Add(ctx, mgr, controller.Options{
			Config:    s.plan,
			Planner:   planner,
			Cache:     cache,
			Core:      core,
			Metadata:  objects,
			Namespace: s.namespace,
			Workers:   s.threads,
			Recorder:  recorder,
		}),
		mgr.AddHealthzCheck("alive", healthz.Ping),
		mgr.AddReadyzCheck("caches", func(request *http.Request) error {
			ctx, cancel := context.WithTimeout(request.Context(), 200*time.Millisecond)
			defer cancel()
			if !mgr.GetCache().WaitForCacheSync(ctx) {
				return errors.New("the caches are not filled yet")
			}
			return nil
		}),
	)
	if err != nil {
		return err
	}
	log.Log.Info("Starting", "version", currentVersion(), "namespace", s.namespace, "gangScheduler", s.plan.GangScheduler)
	return mgr.Start(ctx)
}
