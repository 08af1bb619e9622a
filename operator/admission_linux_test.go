package operator_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/operator"
	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func (l *lab) enforceAdmission() {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.namespace}}
	l.Expect(l.patch(namespace, `{"metadata":{"labels":{"admission":"on"}}}`)).To(Succeed())
	l.Eventually(func() error { return l.admin.Create(l.t.Context(), l.newJob("1st"), client.DryRunAll) }).Should(MatchError(ContainSubstring("DNS-1035")))
}

func TestPolicyAndOperatorRefuseTheSameJobs(t *testing.T) {
	l := newLab(t)
	l.enforceAdmission()
	set := func(key string, spec v1.ReplicaSpec) func(*v1.TFJob) {
		return func(j *v1.TFJob) { j.Spec.ReplicaSpecs[key] = spec }
	}
	annotate := func(key, value string) func(*v1.TFJob) {
		return func(j *v1.TFJob) { j.Annotations = map[string]string{key: value} }
	}
	type example struct {
		field string
		edit  func(*v1.TFJob)
	}
	examples := []example{
		{"", func(*v1.TFJob) {}},
		{"", set("evaluator", role(0, v1.RestartAlways))},
		{"", func(j *v1.TFJob) { j.Name = strings.Repeat("a", 54) }},
		{"", annotate("tfjoblab.io/stall-grace", "1h2.5s")},
		{"metadata.name", func(j *v1.TFJob) { j.Name = "a.b" }},
		{"metadata.name", func(j *v1.TFJob) { j.Name = strings.Repeat("a", 55) }},
		{"spec.tfReplicaSpecs", func(j *v1.TFJob) { clear(j.Spec.ReplicaSpecs) }},
		{"spec.tfReplicaSpecs", set("master", role(1, ""))},
		{"spec.tfReplicaSpecs", set("Worker", role(v1.MaxReplicas, ""))},
		{"spec.tfReplicaSpecs[Launcher]", set("Launcher", role(1, ""))},
		{"spec.tfReplicaSpecs[worker]", set("worker", role(1, ""))},
		{"spec.tfReplicaSpecs[PS].replicas", set("PS", role(-1, ""))},
		{"spec.tfReplicaSpecs[Chief].replicas", set("Chief", role(2, ""))},
		{"spec.tfReplicaSpecs[PS].restartPolicy", set("PS", role(1, "never"))},
		{"spec.tfReplicaSpecs[PS].template.spec.containers", func(j *v1.TFJob) { j.Spec.ReplicaSpecs["PS"].Template.Spec.Containers[0].Name = "tf" }},
		{"spec.tfReplicaSpecs[PS].template.spec.containers", func(j *v1.TFJob) { j.Spec.ReplicaSpecs["PS"].Template.Spec.Containers[0].Image = "" }},
		{"spec.successPolicy", func(j *v1.TFJob) { j.Spec.SuccessPolicy = "All" }},
		{"spec.runPolicy.cleanPodPolicy", func(j *v1.TFJob) { j.Spec.RunPolicy.CleanPodPolicy = "none" }},
		{"spec.runPolicy.backoffLimit", func(j *v1.TFJob) { j.Spec.RunPolicy.BackoffLimit = new(int32(-1)) }},
		{"spec.runPolicy.managedBy", func(j *v1.TFJob) { j.Spec.RunPolicy.ManagedBy = new("") }},
		{"spec.runPolicy.schedulingPolicy.minAvailable", func(j *v1.TFJob) {
			j.Spec.RunPolicy.SchedulingPolicy = &v1.SchedulingPolicy{MinAvailable: new(int32(-1))}
		}},
		{"metadata.annotations[tfjoblab.io/elastic]", annotate("tfjoblab.io/elastic", "true")},
	}
	for _, key := range v1.Annotations() {
		examples = append(examples, example{"metadata.annotations[" + key + "]", annotate(key, "-1S")})
	}
	const rules = "tfjoblab.io/failure-rules"
	for _, text := range []string{
		"", " \r\n;", "Retry", "FailJob role=chief,PS exit=1,42,128-255\r\n\tIgnore  reason=OOMKilled,Evicted limit=99;", strings.Repeat("Retry;", 20),
	} {
		examples = append(examples, example{"", annotate(rules, text)})
	}
	for _, text := range []string{
		"retry", "Retry role=Launcher", "Retry role=PS, Worker", "Retry exit=0", "Retry exit=256", "Retry exit=9-8", "Retry exit=1,", "Retry exit",
		"Retry reason=Stalled", "Retry limit=0", "Retry limit=100", "Retry limit=1,2", "Retry exit=1 exit=2", "Retry; Fail", strings.Repeat("Retry;", 21),
	} {
		examples = append(examples, example{"metadata.annotations[" + rules + "]", annotate(rules, text)})
	}
	examples = append(examples, example{"", annotate("tfjoblab.io/memory-ceiling", "1.5Gi")},
		example{"metadata.annotations[tfjoblab.io/memory-ceiling]", annotate("tfjoblab.io/memory-ceiling", "512m")})
	// The most workers whose addresses fit TF_CONFIG, and one more.
	const long = "a-name-that-is-long-enough-to-fill-a-variable"
	most := int32(127 << 10 / len(`"`+long+"-worker-1000."+l.namespace+`.svc:2222",`))
	for field, n := range map[string]int32{"": most, "spec.tfReplicaSpecs": most + 1} {
		examples = append(examples, example{field, func(j *v1.TFJob) {
			j.Name, j.Spec.ReplicaSpecs = long, map[string]v1.ReplicaSpec{"Worker": role(n, "")}
		}})
	}

	for _, e := range examples {
		job := l.newJob("j")
		e.edit(job)
		data, err := json.Marshal(job)
		l.Expect(err).NotTo(HaveOccurred())
		refusal := l.admin.Create(t.Context(), job, client.DryRunAll)
		if e.field == "" {
			l.Expect(refusal).NotTo(HaveOccurred())
			l.Expect(operator.Lint(data)).NotTo(ContainElement(HaveField("Severity", operator.Error)))
		} else {
			l.Expect(refusal).To(MatchError(ContainSubstring(e.field+": ")), "%s", data)
			l.Expect(operator.Lint(data)).To(ContainElement(And(HaveField("Severity", operator.Error), HaveField("Field", HavePrefix(e.field)))))
		}
	}
}

func TestStoredInvalidJobCanBeChangedButNotMadeWorse(t *testing.T) {
	l := newLab(t)
	job := l.newJob("1st.job")
	job.Spec.ReplicaSpecs["Chief"] = role(2, "")
	l.create(job)
	l.enforceAdmission()

	l.Expect(l.patch(job, `{"spec":{"runPolicy":{"suspend":true},"tfReplicaSpecs":{"Chief":{"template":{"spec":{"nodeSelector":{"a":"b"}}}}}}}`)).To(Succeed())
	l.Expect(l.patch(job, `{"spec":{"successPolicy":"Some"}}`)).To(MatchError(And(ContainSubstring("successPolicy"), Not(ContainSubstring("Chief")))))
	l.Expect(l.patch(job, `{"spec":{"runPolicy":{"managedBy":"kueue.x-k8s.io/multikueue"}}}`)).To(MatchError(ContainSubstring("immutable")))
	l.Expect(l.admin.Delete(t.Context(), job)).To(Succeed())
}

// Client-side apply copies each object into an annotation, which a CRD can outgrow.
func TestManifestsPassPlainApply(t *testing.T) {
	l := newLab(t)
	binaries, err := emulator.FindBinaries(t.Context(), "")
	l.Expect(err).NotTo(HaveOccurred())
	if binaries.Kubectl == "" {
		t.Skip("needs kubectl")
	}
	kubectl := l.startProcess(binaries.Kubectl, []string{"apply", "-k", "deploy", "--dry-run=server"}, "KUBECONFIG="+l.kubeconfig(l.plane.Config()), "HOME="+t.TempDir())
	l.Expect(kubectl.wait()).To(BeZero())
	l.Expect(kubectl.output()).To(ContainSubstring("tfjobs.kubeflow.org configured"))
}
