//go:build real

package operator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func TestRealTensorFlow(t *testing.T) {
	if !isolated(t) {
		return
	}
	python, c := emulatortest.FindPython(t), ownCluster(t, ".")
	story := func(name, strategy string, play func(*training)) {
		t.Run(name, func(t *testing.T) {
			if strategy == "Estimator" && !python.HasEstimator {
				t.Skip("this TensorFlow has no Estimator")
			}
			play(newTraining(c.lab(t), python.Trainer(t), strategy))
		})
	}

	for name, dynamic := range map[string]bool{"ParameterServerStrategy": false, "ParameterServerStrategy with dynamic workers": true} {
		story(name, "ParameterServer", func(r *training) {
			r.job.Spec.EnableDynamicWorker = dynamic
			r.submit(map[string]int32{"Chief": 1, "PS": 2, "Worker": 2})

			r.succeeds("chief-0", "0")
			r.Eventually(r.pods).Should(And(HaveLen(1), HaveKey("train-chief-0")))
			for _, server := range []string{"ps-0", "ps-1", "worker-0", "worker-1"} {
				r.exits(server, 143)
			}
		})
	}

	story("MultiWorkerMirroredStrategy", "MultiWorker", func(r *training) {
		r.job.Spec.SuccessPolicy = v1.AllWorkers
		r.submit(map[string]int32{"Worker": 2})

		r.succeeds("worker-0", "0")
		r.exits("worker-1", 0)
	})

	killWorker := func(r *training) {
		release := r.hold("hold")
		r.submit(map[string]int32{"Worker": 2})
		r.logs("worker-0", "holding")
		r.logs("worker-1", "holding")
		r.signal("worker-1", syscall.SIGKILL)
		release()
	}
	story("a killed worker is mended by a group restart", "MultiWorker", func(r *training) {
		r.job.Annotations = map[string]string{"tfjoblab.io/restart-scope": "Group"}
		r.job.Spec.SuccessPolicy = v1.AllWorkers
		killWorker(r)

		r.succeeds("worker-0", "10")
		r.exits("worker-1", 137, 0)
		r.Expect(r.exitCodes("worker-0")).To(HaveExactElements(Not(BeZero()), BeZero()))
	})
	story("a killed worker is not mended by replacing it alone", "MultiWorker", func(r *training) {
		killWorker(r)

		r.await("train", v1.Failed)
		r.exits("worker-0", 1)
	})

	story("the eviction of a server is survived", "ParameterServer", func(r *training) {
		r.hold("hold") // which a chief that resumes has passed
		r.submit(map[string]int32{"Chief": 1, "PS": 1, "Worker": 1})
		r.logs("chief-0", "holding")

		r.Expect(r.node.Disrupt(r.t.Context(), r.namespace, "train-ps-0", emulator.Drain)).To(Succeed())

		r.succeeds("chief-0", "10")
		r.Expect(r.exitCodes("chief-0")[0]).To(Equal(1))
	})
	for _, drained := range []string{"worker-0", "worker-1"} {
		story("PreemptionCheckpointHandler survives a drain of "+drained, "Preemptible", func(r *training) {
			r.grace = 30
			r.submit(map[string]int32{"Worker": 2})
			r.logs(drained, "holding")

			r.Expect(r.node.Disrupt(r.t.Context(), r.namespace, "train-"+drained, emulator.Drain)).To(Succeed())

			r.succeeds("worker-0", `\d\d+`)
			r.exits("worker-0", 42, 0)
			r.exits("worker-1", 42, 0)
		})
	}

	story("a server and a hung chief are idle", "ParameterServer", func(r *training) {
		r.job.Annotations = map[string]string{"tfjoblab.io/idle-grace": "10s"}
		release := r.hold("hold")
		r.submit(map[string]int32{"Chief": 1, "PS": 1, "Worker": 1})
		r.logs("chief-0", "holding")

		r.signal("worker-0", syscall.SIGSTOP)
		release()

		r.stalls()
	})
	story("a worker that waits in a collective is idle", "MultiWorker", func(r *training) {
		r.job.Annotations = map[string]string{"tfjoblab.io/idle-grace": "10s"}
		r.hold("hold-train-worker-1")
		r.submit(map[string]int32{"Worker": 2})
		r.logs("worker-0", "holding")

		r.stalls()
	})

	for strategy, evaluators := range map[string]int32{"Sessions": 0, "Estimator": 1} {
		story("a dynamic worker joins under "+strategy, strategy, func(r *training) {
			release := r.hold("hold")
			r.job.Spec.EnableDynamicWorker = true
			r.submit(map[string]int32{"Chief": 1, "PS": 2, "Worker": 1, "Evaluator": evaluators})
			r.logs("worker-0", "holding")

			r.Expect(r.patch(r.job, `{"spec":{"tfReplicaSpecs":{"Worker":{"replicas":2}}}}`)).To(Succeed())
			r.logs("worker-1", "holding") // which it does after its first step
			release()

			r.succeeds("chief-0", "0")
			r.exits("ps-0", 143)
			r.exits("ps-1", 143)
			if evaluators > 0 {
				r.exits("evaluator-0", 0)
			}
		})
	}
}

// training is the job "train" on a node that runs TensorFlow in place of faketf.
type training struct {
	*lab
	job     *v1.TFJob
	trainer string
	// grace is short, since MultiWorkerMirroredStrategy ignores SIGTERM.
	grace int64

	mu     sync.Mutex
	output map[string]string
	pids   map[string]int
	codes  map[string][]int
}

func newTraining(l *lab, trainer, strategy string) *training {
	r := &training{
		lab: l, job: l.newJob("train"), trainer: trainer, grace: 3,
		output: map[string]string{}, pids: map[string]int{}, codes: map[string][]int{},
	}
	l.SetDefaultEventuallyTimeout(5 * time.Minute) // Each process takes seconds to import TensorFlow.
	l.replaceNode(emulator.NodeOptions{
		Faketf: []string{trainer},
		Env:    map[string]string{faketf.ScriptEnv: fmt.Sprintf(`{"strategy":%q}`, strategy)},
		OnLog: func(line emulator.LogLine) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.output[strings.TrimPrefix(line.Pod, "train-")] += line.Text + "\n"
		},
		OnProcess: func(event emulator.ProcessEvent) {
			r.mu.Lock()
			defer r.mu.Unlock()
			replica := strings.TrimPrefix(event.Pod, "train-")
			if r.pids[replica] = event.PID; event.Kind == emulator.ProcessExited {
				r.codes[replica] = append(r.codes[replica], event.ExitCode)
			}
		},
	})
	l.t.Cleanup(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for replica, text := range r.output {
			if l.t.Failed() {
				l.t.Logf("%s, exit codes %v:\n%s", replica, r.codes[replica], text)
			}
		}
	})
	l.startOperator()
	return r
}

func (r *training) submit(replicas map[string]int32) {
	clear(r.job.Spec.ReplicaSpecs)
	for name, n := range replicas {
		spec := role(n, v1.RestartExitCode)
		spec.Template.Spec.TerminationGracePeriodSeconds = &r.grace
		r.job.Spec.ReplicaSpecs[name] = spec
	}
	r.create(r.job)
}

func (r *training) hold(name string) (release func()) {
	file := filepath.Join(filepath.Dir(r.trainer), name)
	r.Expect(os.WriteFile(file, nil, 0o600)).To(Succeed())
	return func() { r.Expect(os.Remove(file)).To(Succeed()) }
}

func (r *training) signal(replica string, signal syscall.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Expect(r.codes[replica]).To(BeEmpty())
	r.Expect(r.pids[replica]).To(BeNumerically(">", 0))
	r.Expect(syscall.Kill(r.pids[replica], signal)).To(Succeed())
}

// logs waits for a line that matches, unless the job or the replica fails first.
func (r *training) logs(replica, line string) {
	r.t.Helper()
	r.Eventually(func() string {
		failed := r.status("train").Is(v1.Failed)
		r.mu.Lock()
		defer r.mu.Unlock()
		// A dynamic worker's failure is not the job's.
		if failed || r.job.Spec.EnableDynamicWorker && slices.Contains(r.codes[replica], 1) {
			StopTrying("training has failed").Now()
		}
		return r.output[replica]
	}).Should(MatchRegexp(line + "\n"))
}

func (r *training) exitCodes(replica string) []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.codes[replica]
}

func (r *training) exits(replica string, codes ...int) {
	r.t.Helper()
	r.Eventually(r.exitCodes).WithArguments(replica).Should(HaveLen(len(codes)), replica)
	r.Expect(r.exitCodes(replica)).To(Equal(codes), replica)
}

// stalls logs what each replica uses while the operator takes it to be idle.
func (r *training) stalls() {
	r.t.Helper()
	r.Eventually(func() bool { return r.status("train").Is(v1.Stalled) }).WithTimeout(time.Minute).Should(BeTrue(), r.usage)
	r.t.Log(r.usage())
}

func (r *training) usage() string {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: "metrics.k8s.io", Version: "v1beta1", Kind: "PodMetricsList"})
	r.Expect(r.admin.List(r.t.Context(), &list, client.InNamespace(r.namespace))).To(Succeed())
	var text strings.Builder
	for _, pod := range list.Items {
		fmt.Fprintln(&text, pod.GetName(), pod.Object["containers"])
	}
	return text.String()
}

// succeeds takes a regular expression for the step from which the last run has trained.
func (r *training) succeeds(leader, firstStep string) {
	r.t.Helper()
	r.logs(leader, "trained from step "+firstStep+regexp.QuoteMeta(": y = 3.00x + 2.00"))
	r.await("train", v1.Succeeded)
	r.Eventually(r.pods).ShouldNot(HaveKey(HavePrefix("train-ps-")))
}
