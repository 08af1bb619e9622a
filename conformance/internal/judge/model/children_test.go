package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

const jobText = `
metadata: {name: train}
spec:
  runPolicy: {schedulingPolicy: {queue: research}}
  tfReplicaSpecs:
    PS:
      template:
        spec:
          nodeSelector: {pool: cpu}
          containers: [{name: tensorflow, image: i, ports: [{name: tfjob-port, containerPort: 3333}]}]
    Worker:
      replicas: 11
      restartPolicy: ExitCode
      template:
        metadata: {labels: {team: vision}}
        spec:
          automountServiceAccountToken: false
          imagePullSecrets: [{name: registry}]
          containers:
            - {name: agent, image: i}
            - {name: tensorflow, image: i, args: [a, b], env: [{name: A, value: a}, {name: B, value: $(A)}], resources: {requests: {cpu: 500m}}}`

// made is what a sound operator makes for worker 0 under Volcano.
type made struct {
	manifest *tfjob.Manifest
	pod      *corev1.Pod
	service  *corev1.Service
	group    Group
}

func (m *made) main() *corev1.Container { return tfjob.Main(&m.pod.Spec) }

func (m *made) rewrite(old, replacement string) {
	config := &m.main().Env[2].Value
	*config = strings.ReplaceAll(*config, old, replacement)
}

func soundChildren(t *testing.T) *made {
	m := &made{manifest: &tfjob.Manifest{}}
	if err := yaml.UnmarshalStrict([]byte(jobText), m.manifest); err != nil {
		t.Fatal(err)
	}
	template := m.manifest.Spec.Roles["Worker"].Template
	owners := []metav1.OwnerReference{{Kind: "TFJob", Name: "train", Controller: new(true), BlockOwnerDeletion: new(true)}}
	selector := map[string]string{labelPrefix + "job-name": "train", labelPrefix + "replica-type": "worker", labelPrefix + "replica-index": "0"}
	m.pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: "train-worker-0", OwnerReferences: owners,
		Labels:      map[string]string{"team": "vision", labelPrefix + "job-role": "master", labelPrefix + "operator-name": "tfjob-controller"},
		Annotations: map[string]string{tfjob.VolcanoAnnotation: "train", volcanoTask: "worker"},
	}, Spec: *template.Spec.DeepCopy()}
	for key, value := range selector {
		m.pod.Labels[key] = value
	}
	var workers []string
	for index := range 11 {
		workers = append(workers, fmt.Sprintf(`"train-worker-%d.ns.svc:2222"`, index))
	}
	config := `{"cluster":{"ps":["train-ps-0.ns.svc:3333"],"worker":[` + strings.Join(workers, ",") + `]},"task":{"type":"worker","index":0}}`
	m.main().Env = append(m.main().Env, corev1.EnvVar{Name: tfjob.ConfigVariable, Value: config})
	m.pod.Spec.RestartPolicy, m.pod.Spec.SchedulerName = tfjob.Never, "volcano"
	m.service = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: m.pod.Name, Labels: maps.Clone(selector), OwnerReferences: slices.Clone(owners)}, Spec: corev1.ServiceSpec{ClusterIP: "None", Selector: selector}}
	m.group = Group{Volcano: true, Owners: slices.Clone(owners), MinMember: 12, Queue: "research", MinResources: corev1.ResourceList{"cpu": resource.MustParse("5500m")}}
	return m
}

// judge shows the job as it went through generations, and then the children, beside another job's pod.
func (m *made) judge(generations ...func(*Children)) []history.Breach {
	var c Children
	c.NoteJob(history.Object{Name: "train", UID: "job", Revision: 1, Job: &history.JobState{}}, m.manifest)
	for _, note := range generations {
		note(&c)
	}
	child := func(kind history.Kind, name string, revision int64) history.Object {
		return history.Object{Kind: kind, Name: name, Owner: "job", Revision: revision}
	}
	other := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "other-worker-0", Labels: map[string]string{labelPrefix + "replica-type": "worker", labelPrefix + "replica-index": "0"}}}
	c.Groups = []Child[Group]{Born(child(history.PodGroup, "train", 10), time.Time{}, m.group)}
	c.Pods = []Child[*corev1.Pod]{Born(child(history.Pod, m.pod.Name, 11), time.Time{}, m.pod), Born(history.Object{Name: other.Name, Owner: "another"}, time.Time{}, other)}
	c.Services = []Child[*corev1.Service]{Born(child(history.Service, m.service.Name, 12), time.Time{}, m.service)}
	return c.Breaches()
}

func TestEachChildIsHeldAgainstItsJob(t *testing.T) {
	for title, c := range map[string]struct {
		change func(*made)
		want   Rule
		seen   string
	}{
		"as it should be": {func(*made) {}, lawful, ""},
		"with what a cluster adds": {func(m *made) {
			m.pod.Spec.Containers = slices.Insert(m.pod.Spec.Containers, 0, corev1.Container{Name: "istio-proxy"})
			m.main().Resources.Requests["cpu"], m.pod.Spec.DNSPolicy, m.pod.Labels["more"] = resource.MustParse("0.5"), "ClusterFirst", "x"
		}, lawful, ""},
		"with short addresses":  {func(m *made) { m.rewrite(".ns.svc", "") }, lawful, ""},
		"with a cluster domain": {func(m *made) { m.rewrite(".svc", ".svc.corp.test") }, lawful, ""},
		"no pull secret": {func(m *made) { m.pod.Spec.ImagePullSecrets = nil },
			"template-reaches-pods", "spec.imagePullSecrets[registry]"},
		"a false that is lost": {func(m *made) { m.pod.Spec.AutomountServiceAccountToken = nil },
			"template-reaches-pods", "spec.automountServiceAccountToken"},
		"an argument more": {func(m *made) { m.main().Args = []string{"a", "b", "c"} },
			"template-reaches-pods", "spec.containers[tensorflow].args"},
		"variables in other order": {func(m *made) { slices.Reverse(m.main().Env) }, "template-reaches-pods", "env[B]"},
		"a variable overridden": {func(m *made) { m.main().Env = append(m.main().Env, corev1.EnvVar{Name: "A", Value: "z"}) },
			"template-reaches-pods", "env[A]"},
		"another role's selector": {func(m *made) { m.pod.Spec.NodeSelector = map[string]string{"pool": "cpu"} },
			"template-reaches-pods", "node selector pool of PS"},
		"no label":                {func(m *made) { delete(m.pod.Labels, "team") }, "template-metadata-dropped", "team"},
		"no master":               {func(m *made) { delete(m.pod.Labels, labelPrefix+"job-role") }, "master-label-misplaced", ""},
		"an old label that lies":  {func(m *made) { m.pod.Labels["tf-replica-index"] = "1" }, "labels-name-the-replica", ""},
		"the role's policy as is": {func(m *made) { m.pod.Spec.RestartPolicy = tfjob.OnFailure }, "restart-policy-reaches-pods", ""},
		"workers as strings sort": {func(m *made) { m.rewrite("worker-2.", "worker-10.") }, "tfconfig-lists-the-cluster", "worker-10"},
		"another namespace":       {func(m *made) { m.rewrite(".ns.", ".default.") }, "tfconfig-lists-the-cluster", "does not lead"},
		"another task":            {func(m *made) { m.rewrite(`"index":0`, `"index":1`) }, "tfconfig-lists-the-cluster", ""},
		"one port for all":        {func(m *made) { m.rewrite("3333", "2222") }, "custom-port-ignored", ""},
		"a configured sidecar": {func(m *made) { m.pod.Spec.Containers[0].Env = m.main().Env[2:] },
			"tfconfig-in-other-containers", "agent"},
		"a loose owner":           {func(m *made) { m.service.OwnerReferences[0].BlockOwnerDeletion = nil }, "service-lacks-owner", ""},
		"a Service with no label": {func(m *made) { m.service.Labels = nil }, "labels-name-the-replica", ""},
		"a wide selector": {func(m *made) { delete(m.service.Spec.Selector, labelPrefix+"job-name") },
			"service-selector-misses-pod", "other-worker-0"},
		"a Service too many":   {func(m *made) { m.service.Name = "train-worker-11" }, "children-have-stable-names", ""},
		"outside its gang":     {func(m *made) { m.pod.Annotations[tfjob.VolcanoAnnotation] = "other" }, "pods-not-linked-to-podgroup", ""},
		"a small gang":         {func(m *made) { m.group.MinMember = 11 }, "scheduling-policy-not-propagated", "11"},
		"a gang's other queue": {func(m *made) { m.group.Queue = "default" }, "scheduling-policy-not-propagated", "default"},
		"one pod's resources": {func(m *made) { m.group.MinResources["cpu"] = resource.MustParse("500m") },
			"scheduling-policy-not-propagated", "500m"},
		"too many resources": {func(m *made) { m.group.MinResources["cpu"] = resource.MustParse("6") },
			"scheduling-policy-not-propagated", "6"},
	} {
		t.Run(title, func(t *testing.T) {
			m := soundChildren(t)
			c.change(m)
			breaches := m.judge()
			got := cmp.Or(breaches...)
			if Rule(got.Requirement) != c.want || !strings.Contains(got.Seen, c.seen) || len(breaches) > 1 {
				t.Errorf("want %q with %q, got %+v", c.want, c.seen, breaches)
			}
		})
	}
}

func TestAnOldTemplateIsExcusedUntilASuspension(t *testing.T) {
	m, edited := soundChildren(t), soundChildren(t).manifest
	edited.Spec.Roles["Worker"].Template.Labels["team"] = "speech"
	suspend := func(c *Children) {
		status := history.JobStatus{Conditions: []history.Condition{{Type: history.Suspended, Status: "True"}}}
		c.NoteJob(history.Object{UID: "job", Revision: 2, Job: &history.JobState{Suspend: true, Status: status}}, m.manifest)
	}
	edit := func(c *Children) {
		c.NoteJob(history.Object{UID: "job", Revision: 3, Job: &history.JobState{}}, edited)
	}

	if got := m.judge(edit); got != nil {
		t.Errorf("a lagging cache explains %+v", got)
	}
	if got := cmp.Or(m.judge(suspend, edit)...); Rule(got.Requirement) != "kueue-directives-lost" {
		t.Errorf("got %+v", got)
	}
}

func TestAFaultyPodIsBlamedOnAResizeOnlyIfItIsSurplus(t *testing.T) {
	with, without := soundChildren(t).manifest, soundChildren(t).manifest
	delete(without.Spec.Roles, "Worker")
	for title, c := range map[string]struct {
		from, to *tfjob.Manifest
		want     []Rule
	}{
		"scaled in":  {with, without, []Rule{"scale-in-past-a-gap-wedges-job"}},
		"scaled out": {without, with, []Rule{"template-metadata-dropped", "tfconfig-lists-the-cluster"}},
	} {
		m := soundChildren(t)
		m.manifest = c.from
		m.rewrite(".ns.", ".default.")
		delete(m.pod.Labels, "team")

		var got []Rule
		for _, breach := range m.judge(func(children *Children) {
			children.NoteJob(history.Object{UID: "job", Revision: 2, Job: &history.JobState{}}, c.to)
		}) {
			got = append(got, Rule(breach.Requirement))
		}

		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", title, got, c.want)
		}
	}
}

func TestATemplateCannotSpeakForAnOperatorOfOtherLabels(t *testing.T) {
	template := map[string]string{labelPrefix + "replica-index": "7"}
	got := map[string]string{"job-name": "train", "tf-replica-type": "worker", labelPrefix + "replica-index": "7"}
	if faults := checkIdentity("train", tfjob.Replica{Role: tfjob.Worker, Index: 0}, got, template); len(faults) != 1 {
		t.Errorf("the template's index is the only one, and gave %v", faults)
	}
	got["tf-replica-index"] = "0"
	if faults := checkIdentity("train", tfjob.Replica{Role: tfjob.Worker, Index: 0}, got, template); faults != nil {
		t.Errorf("the operator's own index is right, and gave %v", faults)
	}
}
