package specs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var admissionSpecs = []spec{
	malformedJobStopsOperator, crdDropsCoreField, invalidSpecAcceptedSilently, validationMessageUseless, nameNotDNS1035,
	nameTooLongForChildren, evaluatorNilReplicasCrash, multipleEvaluatorsRefused, zeroReplicasPodChurn,
	zeroDecidersInstantSuccess, noDeciderNeverEnds, negativeReplicasPanic, enumsUnchecked, twoChiefsAdmitted,
	admissionAdmitsInvalidJob, admissionAdmitsInvalidEdit, admissionRefusesValidJob, invalidJobNeedsAdmission,
	invalidEditHarmsJob, storedJobCannotBeStopped, replicasUnbounded,
}

var workerContainers = []string{"spec", "tfReplicaSpecs", "Worker", "template", "spec", "containers"}

// Each of these has a valid PS, which an operator that does not look first would start.
var (
	noContainers = TFJob().Named("no-containers").PS(1).Workers(1).Set([]any{}, workerContainers...)
	misnamed     = TFJob().Named("misnamed").PS(1).Workers(1).Template("Worker", misname)
	noImage      = TFJob().Named("blank").PS(1).Workers(1).Template("Worker", dropImage)
	longName     = TFJob().Named(strings.Repeat("n", 60)).Workers(1)
)

func misname(t *corev1.PodTemplateSpec)        { t.Spec.Containers[0].Name = "tf" }
func dropContainers(t *corev1.PodTemplateSpec) { t.Spec.Containers = []corev1.Container{} }
func dropImage(t *corev1.PodTemplateSpec)      { t.Spec.Containers[0].Image = "" }

func addBlankSidecar(t *corev1.PodTemplateSpec) {
	t.Spec.Containers = append(t.Spec.Containers, corev1.Container{Name: "logs"})
}

var roleKeys = []string{"Chief", "Master", "PS", "Worker", "Evaluator"}

// faultyIn returns a job in which only that role has the fault.
func faultyIn(role, name string, fault func(*corev1.PodTemplateSpec)) Manifest {
	return TFJob().Named(name+"-"+strings.ToLower(role)).PS(1).Workers(1).Role(role, 1).Template(role, fault)
}

// misnamedContainers, as an edit of workerContainers, takes away the tensorflow container.
var misnamedContainers = []corev1.Container{{Name: "tf", Image: Image}}

// beMarked holds once the user can see on the job that something is wrong.
// It first starts a valid job, since some releases give every job a Warning.
func beMarked(s *Scenario) Matcher {
	return Or(BeFailed(), haveWarningUnlike(s.Start(TFJob().GenerateName("valid-").Workers(1))))
}

// expectTurnedAway fails unless each job is refused, or else marked and never started.
func expectTurnedAway(s *Scenario, manifests ...Manifest) {
	s.Use(Admission())
	expectNeverToStart(s, manifests...)
}

func expectNeverToStart(s *Scenario, manifests ...Manifest) {
	marked := beMarked(s)
	stored := submitAll(s, manifests...)
	unstarted := And(neverHaveHad(history.Pod), NeverHaveBeen(history.Succeeded))
	for _, job := range stored {
		// A job that has started needs no more waiting for.
		job.Eventually(Or(marked, Not(unstarted)))
		job.Expect(unstarted)
	}
	expectOfAll(s, stored, "an invalid job to be refused, or never to start", unstarted)
}

// withField returns a job whose container has a field that no Go type has checked.
func withField(name, key string, value map[string]any) Manifest {
	return TFJob().Named(name).Workers(1).Set([]any{map[string]any{"name": MainContainer, "image": Image, key: value}}, workerContainers...)
}

var malformedJobStopsOperator = spec{id: "malformed-job-stops-operator", body: func(s *Scenario) {
	s.Use(Admission())
	submitAll(s,
		noContainers,
		faultyIn("PS", "empty", dropContainers),
		faultyIn("Evaluator", "empty", dropContainers),
		TFJob().Named("wrong-type").Workers(1).Set("tensorflow", workerContainers...),
		TFJob().Named("not-a-number").Workers(1).RunPolicy("three", "backoffLimit"),
		// A schema that is generated from Go's types admits these, and those types cannot hold them.
		withField("odd-quantity", "resources", map[string]any{"limits": map[string]any{"cpu": "1e1.5"}}),
		withField("huge-port", "livenessProbe", map[string]any{"tcpSocket": map[string]any{"port": int64(1) << 40}}),
	)

	serveAnotherJob(s)
	allowReaction(s) // Every wait fails once the operator has died.
}}

var crdDropsCoreField = spec{id: "crd-drops-core-field", body: func(s *Scenario) {
	s.Use(Pruning())

	job := s.Submit(TFJob().Workers(1).AllWorkers().TTL(time.Hour).Deadline(time.Hour).BackoffLimit(3))

	job.Given(Exist())
	var dropped []string
	for _, field := range []string{
		"successPolicy", "runPolicy.cleanPodPolicy", "runPolicy.ttlSecondsAfterFinished",
		"runPolicy.activeDeadlineSeconds", "runPolicy.backoffLimit",
	} {
		path := strings.Split("spec."+field, ".")
		if _, stored, _ := unstructured.NestedFieldNoCopy(job.Snapshot().Object.Object, path...); !stored {
			dropped = append(dropped, path[len(path)-1])
		}
	}
	if len(dropped) > 0 {
		s.Fail("the CRD to store every field that core needs", "the API server dropped "+Plain(dropped))
	}
}}

var invalidSpecAcceptedSilently = spec{id: "invalid-spec-accepted-silently", body: func(s *Scenario) {
	invalid := []Manifest{faultyIn("Worker", "blank-sidecar", addBlankSidecar)}
	for _, role := range roleKeys {
		invalid = append(invalid, faultyIn(role, "misnamed", misname), faultyIn(role, "blank", dropImage))
	}

	expectTurnedAway(s, invalid...)
}}

var validationMessageUseless = spec{id: "validation-message-useless", body: func(s *Scenario) {
	s.Use(Admission())

	for i, role := range []string{"Worker", "Evaluator"} {
		helpful := And(MatchRegexp("(?i)"+role), ContainSubstring(MainContainer))
		what := "the role " + role + " and the container tensorflow"
		// A message may quote the job's name, so that has no role in it.
		job, refusal := s.TrySubmit(faultyIn(role, "", misname).Named(fmt.Sprint("misnamed-", i)))

		if refusal != nil {
			Expect(refusal.Error()).To(helpful, "the refusal to name %s", what)
		} else {
			job.Eventually(Have("a complaint that names "+what, complaints, ContainElement(helpful)))
		}
	}
}}

// startAnEvaluator leaves an operator that starts no evaluator at all to children-have-stable-names.
func startAnEvaluator(s *Scenario) { s.Start(TFJob().Named("plain").Workers(1).Evaluators(1)) }

var evaluatorNilReplicasCrash = spec{id: "evaluator-nil-replicas-crash", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	startAnEvaluator(s)

	job := submitValid(s, TFJob().Workers(1).Evaluators(1).Without("spec", "tfReplicaSpecs", "Evaluator", "replicas"))

	job.Eventually(HavePods("worker-0", "evaluator-0"), BeRunning())
}}

var multipleEvaluatorsRefused = spec{id: "multiple-evaluators-refused", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	startAnEvaluator(s)

	job := submitValid(s, TFJob().Workers(1).Evaluators(2))

	job.Eventually(HavePods("worker-0", "evaluator-0", "evaluator-1"), BeRunning())
}}

var zeroReplicasPodChurn = spec{id: "zero-replicas-pod-churn", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	// Each job is named for its empty role.
	noneForIt := Have("had no child for its role with 0 replicas", func(s Snapshot) map[string]int {
		unwanted := map[string]int{}
		for _, child := range slices.Concat(s.Changes(history.Pod, history.Added), s.Changes(history.Service, history.Added)) {
			if role, _, _ := history.ReplicaOf(child.Name); strings.HasPrefix(child.Name, "no-"+role+"-") {
				unwanted[string(child.Kind)+" "+child.Name]++
			}
		}
		return unwanted
	}, BeEmpty())

	marked := beMarked(s)
	stored := submitAll(s,
		TFJob().Named("no-ps").Workers(1).PS(0),
		TFJob().Named("no-evaluator").Workers(1).Evaluators(0),
		TFJob().Named("no-worker").Chief().Workers(0),
	)

	for _, job := range stored {
		job.Given(Or(HaveRunningPods(1), marked, Not(noneForIt)))
	}
	expectOfAll(s, stored, "nothing to be created for a role with 0 replicas", noneForIt)
}}

var zeroDecidersInstantSuccess = spec{id: "zero-deciders-instant-success", body: func(s *Scenario) {
	expectTurnedAway(s, TFJob().Named("no-workers").PS(1).Workers(0))

	// A Chief with no replicas may also be read as no Chief, and then the worker decides.
	marked := beMarked(s)
	for _, job := range submitAll(s, TFJob().Named("no-chief").Role("Chief", 0).Workers(1)) {
		job.Eventually(Or(marked, BeRunning(), BeSucceeded()))
		job.Consistently(NeverHaveBeen(history.Succeeded))
	}
}}

var noDeciderNeverEnds = spec{id: "no-decider-never-ends", body: func(s *Scenario) {
	expectTurnedAway(s, TFJob().PS(1).Evaluators(1))
}}

var negativeReplicasPanic = spec{id: "negative-replicas-panic", body: func(s *Scenario) {
	s.Use(Admission())
	marked := beMarked(s)
	stored := submitAll(s, TFJob().Named("negative").Chief().Workers(-1), TFJob().Named("negative-ps").PS(-1).Workers(1))

	serveAnotherJob(s)
	for _, job := range stored {
		job.Eventually(marked)
	}
}}

var enumsUnchecked = spec{id: "enums-unchecked", body: func(s *Scenario) {
	job := TFJob().Workers(1)
	expectTurnedAway(s,
		job.Named("clean-policy").Clean("Nome"),
		job.Named("success-policy").Set("AllWorker", "spec", "successPolicy"),
		job.Named("restart-policy").Restart(EveryRole, "OnFailures"),
		job.Named("restart-policy-of-ps").PS(1).Restart("PS", "always"),
		job.Named("role").Role("Evalutor", 1),
	)
}}

var twoChiefsAdmitted = spec{id: "two-chiefs-admitted", body: func(s *Scenario) {
	expectTurnedAway(s,
		TFJob().Named("two-chiefs").Role("Chief", 2),
		TFJob().Named("two-masters").Role("Master", 2),
		TFJob().Named("chief-and-master").Role("chief", 1).Role("Master", 1),
	)
}}

var admissionAdmitsInvalidJob = spec{id: "admission-admits-invalid-job", body: func(s *Scenario) {
	invalid := map[string]Manifest{
		"no tfReplicaSpecs":      TFJob().Without("spec", "tfReplicaSpecs"),
		"no image for a sidecar": faultyIn("Worker", "blank-sidecar", addBlankSidecar),
		"a Chief and a Master":   TFJob().Chief().Role("Master", 1),
	}
	for _, name := range namesOfNoService(s) {
		invalid["the name "+name] = TFJob().Named(name).Workers(1)
	}
	for _, role := range roleKeys {
		invalid["no containers for its "+role] = faultyIn(role, "empty", dropContainers)
		invalid["no tensorflow container for its "+role] = faultyIn(role, "misnamed", misname)
		invalid["no image for its "+role] = faultyIn(role, "blank", dropImage)
	}

	for fault, job := range inOrder(invalid) {
		_, refusal := s.TrySubmit(job, client.DryRunAll)
		expectRefused(s, "a job with "+fault, refusal)
	}
}}

var admissionAdmitsInvalidEdit = spec{id: "admission-admits-invalid-edit", body: func(s *Scenario) {
	s.Use(Disruptive(), NoProcesses())
	job := s.Start(TFJob().Chief().PS(1).Workers(1).Evaluators(1))

	for _, role := range []string{"Chief", "PS", "Worker", "Evaluator"} {
		containers := []string{"spec", "tfReplicaSpecs", role, "template", "spec", "containers"}
		expectRefused(s, "renaming the tensorflow container of "+role, job.TrySet(misnamedContainers, containers...))
		expectRefused(s, "removing the image of "+role, job.TrySet([]corev1.Container{{Name: MainContainer}}, containers...))
	}
}}

var admissionRefusesValidJob = spec{id: "admission-refuses-valid-job", body: func(s *Scenario) {
	worker := []string{"spec", "tfReplicaSpecs", "Worker"}
	for _, valid := range []Manifest{
		TFJob().GenerateName("generated-").Workers(1),
		TFJob().Named("any-case").Role("MASTER", 1).Role("Ps", 1).Role("worker", 2),
		TFJob().Named("sidecar").Workers(1).Sidecar(EveryRole, "proxy"),
		TFJob().Named("sidecar-first").Workers(1).Template(EveryRole, putAgentFirst),
		TFJob().Named("lone-chief").Chief(),
		TFJob().Named("bare").Workers(1).Without("spec", "runPolicy").
			Without(append(worker, "replicas")...).Without(append(worker, "restartPolicy")...),
	} {
		submitValid(s, valid, client.DryRunAll)
	}
}}
