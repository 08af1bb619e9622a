package app

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// settings are the command line and the environment.
type settings struct {
	plan             plan.Config
	kubeconfig       string
	namespace        string
	metricsAddress   string
	probeAddress     string
	pprofAddress     string
	leaderElect      bool
	leaderElectionID string
	threads          int
	qps              float64
	burst            int
	preview, version bool
	log              zap.Options
	// ignored holds what was given only because Kubeflow's operator takes it.
	ignored []string
}

var ignoredFlags = []string{
	"webhook-server-port", "webhook-service-name", "webhook-secret-name", "mpi-kubectl-delivery-image",
	"pytorch-init-container-image", "pytorch-init-container-template-file", "pytorch-init-container-max-tries",
}

// parseFlags prints its own errors, as the flag package does.
func parseFlags(args []string, output io.Writer) (*settings, error) {
	defaults := v1.Defaults{CleanPodPolicy: v1.CleanIdle, ClusterDomain: os.Getenv("CUSTOM_CLUSTER_DOMAIN")}
	s := &settings{plan: plan.Config{Defaults: defaults}}
	flags := flag.NewFlagSet("tfjob-operator", flag.ContinueOnError)
	flags.SetOutput(output)
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "the cluster to serve (default $KUBECONFIG, else the cluster this runs in)")
	flags.StringVar(&s.namespace, "namespace", os.Getenv("KUBEFLOW_NAMESPACE"),
		"serve only this namespace (default $KUBEFLOW_NAMESPACE, else all)")
	flags.StringVar(&s.metricsAddress, "metrics-bind-address", ":8080", "where /metrics is served; 0 for nowhere")
	flags.StringVar(&s.probeAddress, "health-probe-bind-address", ":8081", "where /healthz and /readyz are served; 0 for nowhere")
	flags.StringVar(&s.pprofAddress, "pprof-bind-address", "0", "where /debug/pprof is served; 0 for nowhere")
	flags.BoolVar(&s.leaderElect, "leader-elect", false, "act only while holding a Lease in $MY_POD_NAMESPACE")
	flags.StringVar(&s.leaderElectionID, "leader-election-id", "1ca428e5.training-operator.kubeflow.org", "the name of that Lease")
	flags.StringVar(&s.plan.GangScheduler, "gang-scheduler-name", "",
		"volcano, or the name of a scheduler-plugins scheduler; empty for no gang scheduling")
	flags.IntVar(&s.threads, "controller-threads", 8, "how many jobs are handled at once")
	flags.Float64Var(&s.qps, "kube-api-qps", 0, "the most requests a second; 0 leaves the pace to the API server")
	flags.IntVar(&s.burst, "kube-api-burst", 30, "the most requests in a burst, with --kube-api-qps")
	flags.BoolVar(&s.preview, "preview", false, "list what taking over the cluster's jobs would change, write nothing, and exit")
	flags.BoolVar(&s.version, "version", false, "print the version and exit")
	flags.Func("default-clean-pod-policy",
		"the `policy` for jobs that set none: Idle (default), Running, All, or None as in Kubeflow since v1.6", s.setCleanPodPolicy)
	flags.Func("default-annotation",
		"an annotation, as `KEY=VALUE`, for jobs and namespaces that do not set it; may be repeated", s.addDefault)
	flags.Func("enable-scheme", "a `kind` of job; any but tfjob is ignored", func(value string) error {
		if !strings.EqualFold(value, v1.Kind.Kind) {
			s.ignored = append(s.ignored, "--enable-scheme="+value)
		}
		return nil
	})
	for _, name := range ignoredFlags {
		flags.Func(name, "ignored", func(string) error {
			s.ignored = append(s.ignored, "--"+name)
			return nil
		})
	}
	s.log.BindFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}

	err := s.check(flags.Args())
	if err != nil {
		fmt.Fprintln(output, "tfjob-operator:", err)
	}
	return s, err
}

func (s *settings) setCleanPodPolicy(value string) error {
	s.plan.CleanPodPolicy = v1.CleanPodPolicy(value)
	if !slices.Contains([]v1.CleanPodPolicy{v1.CleanIdle, v1.CleanRunning, v1.CleanAll, v1.CleanNone}, s.plan.CleanPodPolicy) {
		return errors.New("must be Idle, Running, All or None")
	}
	return nil
}

func (s *settings) addDefault(text string) error {
	key, value, found := strings.Cut(text, "=")
	key = v1.AnnotationPrefix + strings.TrimPrefix(key, v1.AnnotationPrefix)
	if !found || !slices.Contains(v1.Annotations(), key) {
		return fmt.Errorf("must be KEY=VALUE, and KEY one of %s", strings.Join(v1.Annotations(), ", "))
	}
	if problems := v1.CheckOptions(map[string]string{key: value}); len(problems) > 0 {
		return errors.New("the value " + problems[0].Detail)
	}
	if s.plan.ClusterAnnotations == nil {
		s.plan.ClusterAnnotations = map[string]string{}
	}
	s.plan.ClusterAnnotations[key] = value
	return nil
}

func (s *settings) check(operands []string) error {
	switch {
	case len(operands) > 0:
		return fmt.Errorf("unexpected argument %q: only flags are taken", operands[0])
	case s.threads < 1:
		return errors.New("--controller-threads must be at least 1")
	case s.qps > 0 && s.burst < 1:
		return errors.New("--kube-api-burst must be at least 1")
	case s.preview && cmp.Or(s.kubeconfig, os.Getenv("KUBECONFIG")) == "":
		return errors.New("--preview needs --kubeconfig or $KUBECONFIG")
	}
	return nil
}
