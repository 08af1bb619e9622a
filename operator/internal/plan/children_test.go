package plan_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/operator/internal/api/podgroup"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// template gives a role whose tensorflow container has these fields too.
func template(key, container, pod string) option {
	return spec(`{"tfReplicaSpecs":{"` + key + `":{"template":{"spec":{` + pod + `"containers":[{` + container + `"name":"tensorflow","image":"trainer"}]}}}}}`)
}

func TestTFConfig(t *testing.T) {
	domain := func(w *world) { w.config.ClusterDomain = "example.org" }
	longDomain := func(w *world) { w.config.ClusterDomain = strings.Repeat("x", 3<<10) }
	tell(t, []story{
		{"lists every role", given(role("chief", 1, ""), ps, workers(2, ""), role("Evaluator", 1, "")), steps(holds(podKey("worker-1"),
			`{"cluster":{"chief":["j-chief-0.ns.svc:2222"],"evaluator":["j-evaluator-0.ns.svc:2222"],"ps":["j-ps-0.ns.svc:2222"],`+
				`"worker":["j-worker-0.ns.svc:2222","j-worker-1.ns.svc:2222"]},"task":{"type":"worker","index":1},"environment":"cloud"}`))},
		{"takes the domain and the role's port", given(chief, domain, template("PS", `"ports":[{"name":"tfjob-port","containerPort":3333}],`, "")), steps(
			holds(podKey("chief-0"), `"ps":["j-ps-0.ns.svc.example.org:3333"]`), holds("*v1.Service/j-ps-0", `"port":3333`))},
		{"is left out for one replica", given(workers(1, "")), steps(edit("worker-0", func(p *corev1.Pod) {
			if env := p.Spec.Containers[0].Env; len(env) > 0 {
				t.Errorf("got %v", env)
			}
		}))},
		{"holds each task in the sparse form", given(chief, role("PS", 2, ""), workers(2, ""), dynamic), steps(
			holds(podKey("worker-1"), `{"cluster":{"worker":{"1":"j-worker-1.ns.svc:2222"},"ps":["j-ps-0.ns.svc:2222","j-ps-1.ns.svc:2222"],"chief":["j-chief-0.ns.svc:2222"]},"task"`),
			holds(podKey("ps-1"), `"ps":["j-ps-0.ns.svc:2222","j-ps-1.ns.svc:2222"]`), holds(podKey("chief-0"), `"chief":["j-chief-0.ns.svc:2222"]`))},
		{"tells a chief of the dynamic workers, and a parameter server of later ones too", given(chief, ps, workers(2, ""), dynamic), steps(
			holds(podKey("chief-0"), `"worker":{"0":"j-worker-0.ns.svc:2222","1":"j-worker-1.ns.svc:2222"}`),
			holds(podKey("ps-0"), `"worker":{"0":"j-worker-0.ns.svc:2222"`, `"63":"j-worker-63.ns.svc:2222"`))},
		{"has no dynamic workers without that role", given(chief, ps, dynamic), steps(
			holds(podKey("ps-0"), `{"chief":["j-chief-0.ns.svc:2222"],"ps":["j-ps-0.ns.svc:2222"]}`))},
		{"lists no more dynamic workers than a variable holds", given(longDomain, ps, workers(30, ""), dynamic), steps(edit("ps-0", func(p *corev1.Pod) {
			if size := len(p.Spec.Containers[0].Env[0].Value); size < 120<<10 || size > 128<<10-len("TF_CONFIG=\x00") {
				t.Errorf("TF_CONFIG has %d bytes", size)
			}
		}))},
	})
}

func TestChildren(t *testing.T) {
	foreign := func(w *world) {
		w.create(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "j-chief-0"}})
	}
	tell(t, []story{
		{"labels", given(workers(2, "")), steps(holds(podKey("worker-0"), `job-role":"master"`, `job-name":"j"`, `replica-index":"0"`, `"controller":true`))},
		{"every port gets a name, once", given(template("Worker", `"ports":[{"containerPort":2222},{"containerPort":53,"protocol":"UDP"}],`, "")), steps(
			holds("*v1.Service/j-worker-0", `[{"name":"tfjob-port","protocol":"TCP","port":2222,"targetPort":0},{"name":"container-port-udp-53","protocol":"UDP"`))},
		{"port 2222 is declared once", given(template("Worker", `"ports":[{"containerPort":2222}],`, `"hostNetwork":true,`)), steps(
			holds(podKey("worker-0"), `"ports":[{"containerPort":2222}]`))},
		{"peers resolve on the host's network", given(template("Worker", "", `"hostNetwork":true,`), template("PS", "", `"hostNetwork":true,"dnsPolicy":"None",`)), steps(
			holds(podKey("worker-0"), `"dnsPolicy":"ClusterFirstWithHostNet"`), holds(podKey("ps-0"), `"dnsPolicy":"None"`))},
		{"peers resolve before they are ready", given(chief), steps(holds("*v1.Service/j-chief-0", `"publishNotReadyAddresses":true`))},
		{"a template's restartPolicy is overridden", given(template("Worker", "", `"restartPolicy":"Always",`)), steps(
			holds(podKey("worker-0"), `"restartPolicy":"Never"`), events("SetPodTemplateRestartPolicy", 1))},
		{"a foreign namesake is reported and kept", given(chief, foreign), steps(says("Blocked (NameTaken)"), exit("chief-0", 0), services(1))},
		{"another controller's job is left alone", given(chief, runPolicy(`"managedBy":"kueue.x-k8s.io/multikueue"`)), steps(is("|"))},
	})
}

func TestHugeJobIsCreatedInBatches(t *testing.T) {
	w := newWorld(t, workers(500, ""))
	if n := len(plan.Plan(w.current()).Create); n > 130 {
		t.Errorf("one pass creates %d objects", n)
	}
	w.settle()
	if got := w.job.Status.ReplicaStatuses[v1.Worker].Active; got != 500 {
		t.Errorf("%d workers run", got)
	}
}

func TestGang(t *testing.T) {
	const group = "*podgroup.PodGroup/j"
	change := func(edit func(*podgroup.PodGroup)) option {
		return func(w *world) {
			g := w.current().PodGroup.DeepCopy()
			edit(g)
			w.put(g)
		}
	}
	oneCPU := template("Worker", `"resources":{"requests":{"cpu":"1"}},`, "")
	admit := change(func(g *podgroup.PodGroup) { g.Status.Phase = "Inqueue" })
	tell(t, []story{
		{"Volcano admits first", given(chief, gang("Volcano")), steps(
			is("Created |"), says("Blocked (PodGroupPending)"), holds(group, `{"minMember":1,"queue":"default"}`), admit, omits("Blocked"),
			holds(podKey("chief-0"), `"schedulerName":"volcano"`, `group-name":"j"`, `task-spec":"chief"`), exit("chief-0", 0), holds(group, "null"))},
		{"a site's queue stays as the size follows", given(workers(1, ""), gang("volcano")), steps(
			change(func(g *podgroup.PodGroup) { g.Spec.Queue = "site" }), workers(2, ""), holds(group, `{"minMember":2,"queue":"site"}`))},
		{"scheduler-plugins does not wait", given(chief, gang("other"), runPolicy(`"schedulingPolicy":{"scheduleTimeoutSeconds":9,"queue":"q"}`)), steps(
			holds(group, `{"minMember":1,"scheduleTimeoutSeconds":9}`), holds(podKey("chief-0"), `pod-group":"j"`), suspend, holds(group, "null"))},
		{"finished replicas are left out", given(gang("other"), chief, oneCPU, func(w *world) {
			worker := w.job.Spec.ReplicaSpecs["Worker"]
			worker.Replicas = new(int32(3))
			w.job.Spec.ReplicaSpecs["Worker"] = worker
		}, dynamic), steps(
			holds(group, `{"minMember":4,"minResources":{"cpu":"3"}}`), exit("worker-1", 0), exit("worker-2", 1), holds(group, `{"minMember":2,"minResources":{"cpu":"1"}}`),
			runPolicy(`"schedulingPolicy":{"minAvailable":3,"minResources":{"cpu":"8","memory":"1Gi"}}`), holds(group, `{"minMember":2,"minResources":{"cpu":"7","memory":"1Gi"}}`),
			suspend, resume, holds(group, `{"minMember":3,"minResources":{"cpu":"8","memory":"1Gi"}}`))},
		{"a pod's own limit counts where no container asks", given(gang("other"), template("Worker", `"resources":{"requests":{"cpu":"1"}},`,
			`"resources":{"limits":{"cpu":"4","memory":"1Gi"}},`)), steps(holds(group, `"minResources":{"cpu":"1","memory":"1Gi"}`))},
		{"minResources are effective requests", given(gang("volcano"), template("Worker", `"resources":{"requests":{"cpu":"1"},"limits":{"cpu":"4","gpu":"1"}},`,
			`"initContainers":[{"name":"i","resources":{"requests":{"cpu":"2"}}}],`)), steps(holds(group, `"minResources":{"cpu":"2","gpu":"1"}`))},
	})
}

func TestReport(t *testing.T) {
	waiting := func(reason string) option {
		return podStatus("chief-0", `{"containerStatuses":[{"name":"tensorflow","state":{"waiting":{"reason":"`+reason+`"}}}]}`)
	}
	tell(t, []story{
		{"Running waits for all but evaluators", given(chief, ps, workers(1, ""), role("Evaluator", 1, ""), manual), steps(
			begin("chief-0"), exit("worker-0", 0), omits("Running"), begin("ps-0"), says("Running ("))},
		{"or for minAvailable", given(workers(3, ""), runPolicy(`"schedulingPolicy":{"minAvailable":2}`), manual), steps(
			begin("worker-0"), omits("Running"), begin("worker-1"), says("Running ("))},
		{"it ends while a replacement waits", given(workers(2, "")), steps(
			manual, vanish("worker-1"), is("Restarting Worker=1/0/0 | worker-0 worker-1*2"), says("pod j-worker-1 was deleted"), omits("Running ("),
			begin("worker-1"), is("Running Worker=2/0/0 | worker-0 worker-1*2"))},
		{"but not for an evaluator, or a worker that is added", given(workers(1, ""), role("Evaluator", 1, ""), dynamic), steps(
			manual, shutDown("evaluator-0", 0), workers(2, ""), is("Running Worker=1/0/0 | evaluator-0*2 worker-0 worker-1"), events("PodStopped", 1))},
		{"a pod that starts no container", given(chief, manual), steps(
			podStatus("chief-0", `{"conditions":[{"type":"PodScheduled","status":"True","lastTransitionTime":"2030-01-01T00:00:00Z"}]}`), waiting("ContainerCreating"),
			wait(5*time.Minute), omits("Blocked"), wait(time.Hour), says("Blocked (ContainerCreating): Error pod j-chief-0"), events("ContainerCreating", 1))},
		{"a pod that keeps a gate", given(template("Chief", "", `"schedulingGates":[{"name":"example.com/g"}],`), manual), steps(
			wait(5*time.Minute), omits("Blocked"), wait(time.Second), says("Blocked (SchedulingGated): Error pod j-chief-0: it still has the scheduling gate example.com/g"))},
		{"waits for a claim", given(template("Chief", "", `"resourceClaims":[{"name":"gpu"}],`), manual), steps(wait(time.Hour), says("resource claim gpu"))},
		{"has no scheduler", given(template("Chief", "", `"schedulerName":"absent",`), manual), steps(wait(time.Hour), says("Blocked (NotScheduled)"), says("scheduler absent"))},
		{"or is initializing", given(chief, manual), steps(
			podStatus("chief-0", `{"initContainerStatuses":[{"name":"proxy","state":{"running":{}}},{"name":"fetch","state":{"running":{}}}]}`),
			wait(time.Hour), says("Blocked (PodInitializing): Error pod j-chief-0: init container fetch"))},
		{"a resumed job is not shown as suspended", given(chief), steps(
			suspend, manual, resume, is("Created | chief-0*2"), begin("chief-0"), is("Running Chief=1/0/0 | chief-0*2"), says("\nSuspended (TFJobResumed)"))},
		{"a failing pull is news once", given(chief, manual), steps(
			waiting("ErrImagePull"), is("Created | chief-0"), says("Blocked (ErrImagePull): Error pod j-chief-0"),
			waiting("ImagePullBackOff"), waiting("ErrImagePull"), events("ErrImagePull", 1), begin("chief-0"), omits("Blocked"))},
	})
}

func TestInvalid(t *testing.T) {
	fromKubeflow := func(w *world) { w.storeStatus(&v1.Status{}) }
	tell(t, []story{
		{"a new job fails with no pods", given(workers(-1, "")), steps(is("Failed |"), says("spec.tfReplicaSpecs[Worker].replicas"))},
		{"an edit harms nothing", given(chief, workers(1, "")), steps(
			role("Chief", 2, ""), exit("worker-0", 0), is("Running Chief=1/0/0 Worker=0/1/0 | chief-0 worker-0"), says("Invalid ("), events("TFJobFailedValidation", 1),
			chief, omits("Invalid"), is("Running Chief=1/0/0 Worker=0/1/0 | chief-0 worker-0"))},
		{"a chief of no replicas is none", given(role("Chief", 0, ""), workers(2, "")), steps(
			is("Running Worker=2/0/0 | worker-0 worker-1"), exit("worker-0", 0), is("Succeeded Worker=1/1/0 | worker-0 worker-1"))},
		{"the job can still end", given(chief, ps), steps(runPolicy(`"cleanPodPolicy":"all"`), exit("chief-0", 0), is("Succeeded Chief=0/1/0 PS=0/1/0 | chief-0 ps-0"))},
		{"or be suspended", given(chief), steps(runPolicy(`"activeDeadlineSeconds":-1`), wait(time.Hour), omits("Failed ("), suspend, is("Suspended |"))},
		{"a job with pods is not new", given(chief), steps(together(fromKubeflow, role("Launcher", 1, "")), is("Running Chief=1/0/0 | chief-0"))},
	})
}

// shows looks at what kubectl's wide output has of the job.
func shows(want string) option {
	return func(w *world) {
		conditions := w.job.Status.Conditions
		if got, _, _ := strings.Cut(conditions[len(conditions)-1].Message, "\n"); got != want {
			w.t.Fatalf("\n got: %s\nwant: %s", got, want)
		}
	}
}

func TestLastConditionSaysWhy(t *testing.T) {
	tell(t, []story{
		{"a job waits", given(chief, gang("volcano")), steps(
			shows("TFJob j is created. Blocked (PodGroupPending): PodGroup j waits for the scheduler to admit it."), suspend, omits("PodGroup"))},
		{"stalls", given(chief, workers(1, "")), steps(exit("worker-0", 0), wait(time.Hour), shows(
			"TFJob ns/j is running. Stalled (TFJobStalled): TFJob ns/j is stalled: every worker has succeeded, "+
				"and its chief has written no log line and used next to no CPU for 10m0s."))},
		{"gives a sidecar time", given(chief), steps(exitBesideSidecar("chief-0", 0), shows(
			"TFJob ns/j is running. Waiting (SidecarGrace): tensorflow has succeeded in pod j-chief-0, which waits until sidecar ends or is idle."))},
		{"restarts", given(workers(1, "ExitCode"), annotate("prompt-restarts", "0")), steps(exit("worker-0", 137), shows(
			"TFJob ns/j is restarting because Worker replica(s) failed: pod j-worker-0 exited with code 137 in container tensorflow. "+
				"Waiting (RestartBackoff): the next pod is created at 2030-01-01T00:00:10Z."),
			wait(time.Minute), shows("TFJob ns/j is running, after 1 restart(s). Attempts (Counted): 1 failure, 10s down"))},
		{"or fails after a peer's death", given(workers(2, "ExitCode")), steps(exit("worker-1", 137), wait(time.Minute), exit("worker-0", 1), shows(
			"TFJob ns/j has failed because 1 Worker replica(s) failed: pod j-worker-1 exited with code 137 in container tensorflow, and then pod j-worker-0 "+
				"exited with code 1 in container tensorflow. If no member can go on without the others, set tfjoblab.io/restart-scope to Group. Attempts (Counted): 2 failures"))},
		{"but not long after", given(workers(2, "ExitCode")), steps(exit("worker-1", 137), wait(time.Hour), exit("worker-0", 1), omits("restart-scope"))},
	})
}
