package specs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var identitySpecs = []spec{
	childrenHaveStableNames, templateReachesPods, templateMetadataDropped, tfconfigListsTheCluster, tfconfigOnSingleReplica,
	evaluatorInClusterSpec, tfconfigEnvironmentMissing, hardcodedClusterDomain, customPortIgnored, serviceOmitsPorts,
	unnamedPortBreaksService, serviceSelectorMissesPod, roleNameCase, sparseConfigWrongKey, sparseConfigOmitsChief,
	sparsePSIndexOutOfRange, parameterServerTraining, multiWorkerTraining, hostNetworkPortClash, peersUnresolvableUntilReady,
	labelsNameTheReplica, masterLabelMisplaced, tfconfigInOtherContainers,
}

// startWithoutProcesses is Start for a spec that only reads the children, and so needs no process.
func startWithoutProcesses(s *Scenario, manifest Manifest) *Job {
	s.Use(NoProcesses())
	return s.Start(manifest)
}

// tellItsTask holds if a replica's TF_CONFIG names the replica itself.
func tellItsTask(replica string) Matcher {
	return Have("told "+replica+" its task", func(s Snapshot) string { return s.TFConfig(replica).Replica().String() }, Equal(replica))
}

func exposePorts(replica string, ports ...int32) Matcher {
	return Have(fmt.Sprintf("a Service for %s with the ports %s", replica, Plain(ports)), func(s Snapshot) (exposed []int32) {
		if service := s.Service(replica); service != nil {
			for _, port := range service.Spec.Ports {
				exposed = append(exposed, port.Port)
			}
		}
		return exposed
	}, ContainElements(ports))
}

func listenOn(job Manifest, role string, ports ...corev1.ContainerPort) Manifest {
	return job.Template(role, func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Ports = ports })
}

var childrenHaveStableNames = spec{id: "children-have-stable-names", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Submit(TFJob().Chief().PS(1).Workers(2).Evaluators(1))
	want := []string{"train-chief-0", "train-ps-0", "train-worker-0", "train-worker-1", "train-evaluator-0"}

	for _, kind := range []history.Kind{history.Pod, history.Service} {
		job.Eventually(Showing("have one "+string(kind)+" named for each replica", func(s Snapshot) (bool, string) {
			var names []string
			for _, child := range s.Changes(kind, history.Added) {
				names = append(names, child.Name)
			}
			missing := slices.DeleteFunc(slices.Clone(want), func(name string) bool { return slices.Contains(names, name) })
			if len(missing) > 0 {
				return false, "no " + string(kind) + " is called " + strings.Join(missing, " or ")
			}
			return len(names) == len(want), "it has had " + Plain(names)
		}))
	}
}}

var templateReachesPods = spec{id: "template-reaches-pods", body: func(s *Scenario) {
	memory := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
	variable := corev1.EnvVar{Name: "BATCH_SIZE", Value: "32"}
	toleration := corev1.Toleration{Key: "example.com/gpu", Operator: corev1.TolerationOpExists}
	job := startWithoutProcesses(s, TFJob().PS(1).Workers(1).Sidecar("Worker", "logs").Template("Worker", func(t *corev1.PodTemplateSpec) {
		main := &t.Spec.Containers[0]
		main.Args, main.Env, main.Resources.Limits = []string{"--epochs=3"}, append(main.Env, variable), memory
		t.Spec.Tolerations = []corev1.Toleration{toleration}
	}))

	worker := job.Replica("worker-0").Pod().Spec
	Expect(worker.Tolerations).To(ContainElement(toleration), "the template's toleration on the pod")
	Expect(worker.Containers).To(ContainElements(HaveField("Name", "logs"), And(
		HaveField("Image", s.Image()), HaveField("Args", ConsistOf("--epochs=3")),
		HaveField("Env", ContainElement(variable)), HaveField("Resources.Limits", BeComparableTo(memory)),
	)), "the template's containers in the pod")
	Expect(job.Replica("ps-0").Pod().Spec.Tolerations).NotTo(ContainElement(toleration), "no other role to get that template")
}}

var templateMetadataDropped = spec{id: "template-metadata-dropped", body: func(s *Scenario) {
	s.Use(Pruning())
	job := startWithoutProcesses(s, TFJob().Workers(1).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Labels, t.Annotations = map[string]string{"team": "vision"}, map[string]string{"sidecar.istio.io/inject": "false"}
	}))

	pod := job.Replica("worker-0").Pod()
	Expect(pod.Labels).To(HaveKeyWithValue("team", "vision"), "the template's label on the pod")
	Expect(pod.Annotations).To(HaveKeyWithValue("sidecar.istio.io/inject", "false"), "the template's annotation on the pod")
}}

var tfconfigListsTheCluster = spec{id: "tfconfig-lists-the-cluster", body: func(s *Scenario) {
	job, names := startWithoutProcesses(s, TFJob().Role("Master", 1).PS(2).Workers(2)), anyDomain(s)

	for _, replica := range []string{"master-0", "ps-0", "ps-1", "worker-0", "worker-1"} {
		job.Expect(tellItsTask(replica),
			names.tell(replica, "master", 1, 2222), names.tell(replica, "ps", 2, 2222), names.tell(replica, "worker", 2, 2222))
	}
}}

var tfconfigOnSingleReplica = childrenSpec("tfconfig-on-single-replica", TFJob().Workers(1))

var evaluatorInClusterSpec = spec{id: "evaluator-in-cluster-spec", body: func(s *Scenario) {
	job := startWithoutProcesses(s, TFJob().Chief().Workers(1).Evaluators(1))

	for _, replica := range []string{"chief-0", "worker-0", "evaluator-0"} {
		job.Expect(tellItsTask(replica), anyDomain(s).tell(replica, "evaluator", 1, 2222))
	}
}}

var tfconfigEnvironmentMissing = spec{id: "tfconfig-environment-missing", body: func(s *Scenario) {
	job := startWithoutProcesses(s, TFJob().Chief().Workers(1))

	for _, replica := range []string{"chief-0", "worker-0"} {
		environment := func(s Snapshot) string { return s.TFConfig(replica).Environment }
		job.Expect(Have("told "+replica+` that the environment is "cloud"`, environment, Equal("cloud")))
	}
}}

var hardcodedClusterDomain = spec{id: "hardcoded-cluster-domain", body: func(s *Scenario) {
	s.Use(OperatorEnv("CUSTOM_CLUSTER_DOMAIN", "corp.test"))

	job := startWithoutProcesses(s, TFJob().Workers(2))

	job.Given(anyDomain(s).tell("worker-0", "worker", 2, 2222))
	job.Expect(dns{s.Namespace, `corp\.test`}.tell("worker-0", "worker", 2, 2222))
}}

var serverOnItsOwnPorts = listenOn(TFJob().PS(1).Workers(1), "PS",
	corev1.ContainerPort{Name: "profiler", ContainerPort: 6009}, corev1.ContainerPort{Name: "tfjob-port", ContainerPort: 3333})

var customPortIgnored = childrenSpec("custom-port-ignored", serverOnItsOwnPorts, func() Manifest {
	job := TFJob().Chief().Workers(1).Evaluators(1)
	for i, role := range []string{"Chief", "Worker", "Evaluator"} {
		job = listenOn(job, role, corev1.ContainerPort{Name: "tfjob-port", ContainerPort: 4440 + int32(i)})
	}
	return job.Template("Worker", putAgentFirst)
}())

var serviceOmitsPorts = spec{id: "service-omits-ports", body: func(s *Scenario) {
	job := startWithoutProcesses(s, serverOnItsOwnPorts)

	job.Given(HaveServices("ps-0", "worker-0"))

	job.Expect(exposePorts("ps-0", 3333, 6009), exposePorts("worker-0", 2222))
}}

var unnamedPortBreaksService = spec{id: "unnamed-port-breaks-service", body: func(s *Scenario) {
	s.Use(NoProcesses())

	job := s.Submit(listenOn(TFJob().Workers(1), EveryRole, corev1.ContainerPort{ContainerPort: 6006}))

	job.Eventually(exposePorts("worker-0", 2222), BeRunning())
}}

var serviceSelectorMissesPod = spec{id: "service-selector-misses-pod", body: func(s *Scenario) {
	labelled := func(job Manifest) Manifest {
		return job.Template("Worker", func(t *corev1.PodTemplateSpec) { t.Labels = map[string]string{"attempt": "first"} })
	}
	twin := labelled(TFJob().PS(1).Workers(2))
	jobs := []*Job{startWithoutProcesses(s, twin), s.Start(twin.Named("neighbour"))}
	var pods []*corev1.Pod
	var services []*corev1.Service
	for _, job := range jobs {
		job.Given(HaveServices("ps-0", "worker-0", "worker-1"))
		now := job.Snapshot()
		pods, services = append(pods, now.Pods...), append(services, now.Services...)
	}

	for _, service := range services {
		var selected []string
		for _, pod := range pods {
			if labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				selected = append(selected, pod.Name)
			}
		}
		Expect(selected).To(ConsistOf(service.Name), "the Service %s to select its namesake and no other pod", service.Name)
		Expect(service.Spec.ClusterIP).To(Equal(corev1.ClusterIPNone), "the Service %s to be headless", service.Name)
	}

	// A Service outlives its pod, and the next pod may have other labels of the user's.
	job := s.Start(labelled(loneWorker("ExitCode").Named("retried")))
	job.Given(HaveServices("worker-0"))
	if job.TrySet("second", "spec", "tfReplicaSpecs", "Worker", "template", "metadata", "labels", "attempt") != nil {
		s.Remark("A template's labels cannot be edited.")
		return
	}
	awaitWitness(s)
	job.Replica("worker-0").Exit(137) // Unlike a deleted pod, this one must be replaced.
	job.GivenPerAfter("", backOff(1), HaveReplaced("worker-0"))
	job.Eventually(To("have a Service that selects the new pod of worker-0", func(s Snapshot) bool {
		service, pod := s.Service("worker-0"), s.Pod("worker-0")
		return service != nil && pod != nil && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))
	}))
}}

var roleNameCase = spec{id: "role-name-case", body: func(s *Scenario) {
	s.Use(NoProcesses())
	job := s.Submit(TFJob().Role("CHIEF", 1).Role("Ps", 1).Role("worker", 1).Role("evaluator", 1))
	roles := func(s Snapshot) []string { return slices.Sorted(maps.Keys(s.Status.Replicas)) }

	job.Eventually(HavePods("chief-0", "ps-0", "worker-0", "evaluator-0"), BeRunning(), HaveActive(4))
	job.Expect(tellItsTask("chief-0"), anyDomain(s).tellOf("chief-0", "chief", 0))
	job.Expect(Have("canonical keys in its status", roles, ConsistOf("Chief", "PS", "Worker", "Evaluator")))

	job.Replica("evaluator-0").Exit(0) // An operator may wait for it.
	job.Replica("chief-0").Exit(0)
	job.Eventually(BeSucceeded())
}}

var sparseConfigWrongKey = childrenSpec("sparse-config-wrong-key", TFJob().PS(2).Workers(2).DynamicWorkers())

var sparseConfigOmitsChief = spec{id: "sparse-config-omits-chief", body: func(s *Scenario) {
	job, names := startWithoutProcesses(s, TFJob().Chief().PS(2).Workers(1).DynamicWorkers()), anyDomain(s)

	job.Expect(tellItsTask("chief-0"),
		names.tellOf("chief-0", "chief", 0), names.tellOf("chief-0", "ps", 0), names.tellOf("chief-0", "ps", 1))
}}

var sparsePSIndexOutOfRange = spec{id: "sparse-ps-index-out-of-range", body: func(s *Scenario) {
	job := startWithoutProcesses(s, TFJob().PS(2).Workers(1).DynamicWorkers())

	for index, replica := range []string{"ps-0", "ps-1"} {
		job.Expect(tellItsTask(replica), anyDomain(s).tellOf(replica, "ps", index))
	}
}}

var parameterServerTraining = spec{id: "parameter-server-training", body: func(s *Scenario) {
	job := s.Submit(TFJob().Chief().PS(2).Workers(2).Trains(faketf.Script{Strategy: faketf.ParameterServer, Steps: steps}))

	job.Eventually(BeSucceeded(), HaveTrained("chief-0", steps))
}}

var multiWorkerTraining = spec{id: "multi-worker-training", body: func(s *Scenario) {
	job := s.Submit(synchronous().Workers(3))

	// A worker with no cluster trains alone to the same value, so the size of the group is part of the rule.
	job.EventuallyUnfinished(job.Replica("worker-0").AtGate("0"), haveMembers(job, 3))

	finishTraining(job)
}}

var hostNetworkPortClash = spec{id: "host-network-port-clash", body: func(s *Scenario) {
	s.HoldPods()

	job := s.Submit(listenOn(TFJob().Workers(2), EveryRole, corev1.ContainerPort{ContainerPort: 2222}).
		Template(EveryRole, func(t *corev1.PodTemplateSpec) { t.Spec.HostNetwork = true }))

	job.Eventually(HavePods("worker-0", "worker-1"), exposePorts("worker-0", 2222))
}}

var peersUnresolvableUntilReady = spec{id: "peers-unresolvable-until-ready", body: func(s *Scenario) {
	job := s.Submit(TFJob().Workers(2).Trains(faketf.Script{Strategy: faketf.MultiWorker, Steps: steps}).
		Template(EveryRole, func(t *corev1.PodTemplateSpec) {
			t.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.com/group-formed"}}
		}))

	job.Eventually(BeSucceeded())
}}

var labelsNameTheReplica = childrenSpec("labels-name-the-replica",
	TFJob().PS(1).Workers(2).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Labels = map[string]string{"training.kubeflow.org/replica-index": "7"} // As in a template that was copied from a pod.
	}))

var masterLabelMisplaced = childrenSpec("master-label-misplaced",
	TFJob().Chief().Workers(1), TFJob().Role("Master", 1), TFJob().PS(1).Workers(2))

var tfconfigInOtherContainers = childrenSpec("tfconfig-in-other-containers", TFJob().Workers(2).Sidecar("Worker", "board"))
