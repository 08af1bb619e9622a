package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// traps finds what the API server accepts, and what then does not do what its author meant.
type traps struct {
	job      *v1.TFJob
	spec     *v1.Resolved
	findings []Finding
}

func findTraps(job *v1.TFJob, spec *v1.Resolved) []Finding {
	t := &traps{job: job, spec: spec}
	t.jobMetadata()
	t.idleSettings()
	for _, role := range spec.Roles {
		at := field.NewPath("spec", "tfReplicaSpecs").Key(role.Key).Child("template")
		t.templateMetadata(at.Child("metadata"), role.Template)
		t.network(at.Child("spec"), &role.Template.Spec)
		t.selectors(at.Child("spec"), &role.Template.Spec)
		t.quantities(at.Child("spec"), &role.Template.Spec)
	}
	return t.findings
}

func (t *traps) warn(at *field.Path, format string, args ...any) {
	t.findings = append(t.findings, Finding{Field: at.String(), Message: fmt.Sprintf(format, args...)})
}

// readOnPods start the labels and annotations that their controllers look for on pods. A job passes none of its own on.
var readOnPods = []string{
	"sidecar.istio.io/", "traffic.sidecar.istio.io/", "proxy.istio.io/", "linkerd.io/inject", "config.linkerd.io/", "consul.hashicorp.com/",
	"cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-", "prometheus.io/", "k8s.v1.cni.cncf.io/networks",
	"vault.hashicorp.com/", "iam.amazonaws.com/role", "azure.workload.identity/use", "gke-gcsfuse/", "kueue.x-k8s.io/podset-",
}

// readOnJobs start those that mean something only on the job.
var readOnJobs = []string{v1.AnnotationPrefix, v1.LabelQueue, "kueue.x-k8s.io/priority-class"}

func startsWithAny(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// eachKey visits the labels and then the annotations.
func eachKey(at *field.Path, meta *metav1.ObjectMeta, visit func(at *field.Path, key string, isLabel bool)) {
	for _, key := range slices.Sorted(maps.Keys(meta.Labels)) {
		visit(at.Child("labels").Key(key), key, true)
	}
	for _, key := range slices.Sorted(maps.Keys(meta.Annotations)) {
		visit(at.Child("annotations").Key(key), key, false)
	}
}

func has(meta *metav1.ObjectMeta, key string) bool {
	return metav1.HasLabel(*meta, key) || metav1.HasAnnotation(*meta, key)
}

func (t *traps) onAnyTemplate(key string) bool {
	return slices.ContainsFunc(t.spec.Roles, func(role v1.RoleSpec) bool { return has(&role.Template.ObjectMeta, key) })
}

func (t *traps) jobMetadata() {
	eachKey(field.NewPath("metadata"), &t.job.ObjectMeta, func(at *field.Path, key string, isLabel bool) {
		switch {
		case startsWithAny(key, readOnPods) && !t.onAnyTemplate(key):
			t.warn(at, "has no effect on the job, since it is read on pods: move it to each role's template.metadata")
		case isLabel && slices.Contains(v1.Annotations(), key):
			t.warn(at, "has no effect as a label: move it to metadata.annotations")
		case !isLabel && key == v1.LabelQueue && t.job.Labels[key] == "":
			t.warn(at, "Kueue reads it as a label: move it to metadata.labels")
		}
	})
}

func (t *traps) templateMetadata(at *field.Path, template *corev1.PodTemplateSpec) {
	eachKey(at, &template.ObjectMeta, func(at *field.Path, key string, _ bool) {
		if startsWithAny(key, readOnJobs) && !has(&t.job.ObjectMeta, key) {
			t.warn(at, "does not apply to the job from a pod template: it belongs on the job, in its own metadata")
		}
	})
	if template.Namespace != "" && template.Namespace != t.job.Namespace {
		t.warn(at.Child("namespace"), "has no effect, since pods are in their job's namespace: set metadata.namespace")
	}
}

func (t *traps) network(at *field.Path, pod *corev1.PodSpec) {
	const harm = "a pod on the host's network uses the node's resolver, where no name in TF_CONFIG resolves"
	switch {
	case t.spec.Total() < 2:
	case pod.HostNetwork && pod.DNSPolicy == "":
		t.warn(at.Child("hostNetwork"), "under Kubeflow's operator, %s: set dnsPolicy to ClusterFirstWithHostNet", harm)
	case pod.HostNetwork && (pod.DNSPolicy == corev1.DNSClusterFirst || pod.DNSPolicy == corev1.DNSDefault):
		t.warn(at.Child("dnsPolicy"), "with %s, %s: write ClusterFirstWithHostNet", pod.DNSPolicy, harm)
	case pod.DNSPolicy == corev1.DNSDefault:
		t.warn(at.Child("dnsPolicy"), "Default is the node's resolver, where no name in TF_CONFIG resolves: leave it out")
	}
}

// retired maps the labels that earlier operators put on pods to today's.
var retired = map[string]string{
	"tf-replica-type": v1.LabelRole, "replica-type": v1.LabelRole, "tf-replica-index": v1.LabelIndex, "replica-index": v1.LabelIndex,
	"tf-job-name": v1.LabelJob, "tf_job_name": v1.LabelJob, "tf_job_key": v1.LabelJob, "tf-job-role": v1.LabelJobRole,
	"job-role":   v1.LabelJobRole,
	"group-name": v1.LabelOperator, "group_name": v1.LabelOperator, "controller-name": v1.LabelOperator,
}

func (t *traps) selectors(at *field.Path, pod *corev1.PodSpec) {
	for i, constraint := range pod.TopologySpreadConstraints {
		t.selector(at.Child("topologySpreadConstraints").Index(i), constraint.LabelSelector)
	}
	terms := func(at *field.Path, a *corev1.PodAffinity) {
		for i, term := range a.RequiredDuringSchedulingIgnoredDuringExecution {
			t.selector(at.Child("requiredDuringSchedulingIgnoredDuringExecution").Index(i), term.LabelSelector)
		}
		for i, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
			t.selector(at.Child("preferredDuringSchedulingIgnoredDuringExecution").Index(i).Child("podAffinityTerm"),
				term.PodAffinityTerm.LabelSelector)
		}
	}
	if a := pod.Affinity; a != nil && a.PodAffinity != nil {
		terms(at.Child("affinity", "podAffinity"), a.PodAffinity)
	}
	if a := pod.Affinity; a != nil && a.PodAntiAffinity != nil {
		terms(at.Child("affinity", "podAntiAffinity"), (*corev1.PodAffinity)(a.PodAntiAffinity))
	}
}

func (t *traps) selector(at *field.Path, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	at = at.Child("labelSelector")
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		t.selected(at.Child("matchLabels").Key(key), key, selector.MatchLabels[key])
	}
	for i, e := range selector.MatchExpressions {
		t.selected(at.Child("matchExpressions").Index(i), e.Key, e.Values...)
	}
}

// selected is for a label that is meant to pick out the job's own pods. Any other may be on somebody else's.
func (t *traps) selected(at *field.Path, key string, values ...string) {
	ours := []string{v1.LabelJob, v1.LabelRole, v1.LabelIndex, v1.LabelJobRole, v1.LabelOperator}
	switch today := retired[key]; {
	case t.onAnyTemplate(key):
	case today != "":
		t.warn(at, "matches no pod, since only old releases set the label %s: write %s", key, today)
	case key == "job-name" && slices.Contains(values, t.job.Name):
		t.warn(at, "matches no pod of this job, since only old releases set the label %s: write %s", key, v1.LabelJob)
	case strings.HasPrefix(key, "training.kubeflow.org/") && !slices.Contains(ours, key):
		t.warn(at, "matches no pod, since no operator sets the label %s; the nearest is %s", key, nearest(key, ours))
	case key == v1.LabelRole && slices.ContainsFunc(values, func(value string) bool { return value != strings.ToLower(value) }):
		t.warn(at, "matches no pod, since that label has the role in lower case")
	case slices.Contains(values, t.job.Labels[key]) && metav1.HasLabel(t.job.ObjectMeta, key):
		t.warn(at, "matches no pod of this job, since a job does not pass its label %s on: add it to template.metadata.labels", key)
	}
}

func (t *traps) idleSettings() {
	spec, root := t.spec, field.NewPath("spec")
	restarts := func(role v1.RoleSpec) bool {
		own := func(c corev1.Container) bool { return c.RestartPolicy != nil }
		return role.RestartPolicy != v1.RestartNever || slices.ContainsFunc(slices.Concat(role.Template.Spec.InitContainers,
			role.Template.Spec.Containers), own)
	}
	extended := slices.ContainsFunc(v1.Annotations(), func(key string) bool { return metav1.HasAnnotation(t.job.ObjectMeta, key) })
	if limit := spec.BackoffLimit; limit != nil && *limit > 0 && len(spec.Roles) > 0 && !slices.ContainsFunc(spec.Roles, restarts) &&
		!extended {
		t.warn(root.Child("runPolicy", "backoffLimit"),
			"retries nothing, since every role has restartPolicy Never: use OnFailure or ExitCode")
	}
	workers := spec.Role(v1.Worker).Key != ""
	if spec.Dynamic && !workers {
		t.warn(root.Child("enableDynamicWorker"), "has no effect, since the job has no Worker")
	}
	for _, option := range []struct {
		name, needs string
		applies     bool
	}{
		{"evaluator-grace", "an Evaluator", spec.Role(v1.Evaluator).Key != ""},
		{"straggler-grace", "a chief, and successPolicy AllWorkers", spec.AllWorkers && spec.HasLeader()},
		{"join-grace", "the annotation tfjoblab.io/elastic", spec.Elastic},
		{"leave-grace", "the annotation tfjoblab.io/elastic", spec.Elastic},
		{"memory-ceiling", "a tensorflow container that has less memory, in a job that Kueue does not manage", t.canGrow()},
		{"failure-rules", "a rule for a role that the job has",
			len(spec.FailureRules) == 0 || slices.ContainsFunc(spec.FailureRules, t.hasRoleOf)},
	} {
		if key := v1.AnnotationPrefix + option.name; !option.applies && metav1.HasAnnotation(t.job.ObjectMeta, key) {
			t.warn(field.NewPath("metadata", "annotations").Key(key), "has no effect without %s", option.needs)
		}
	}
}

func (t *traps) canGrow() bool {
	below := func(role v1.RoleSpec) bool { return t.spec.MemoryCeiling.Cmp(v1.MemoryOf(&role.Template.Spec)) > 0 }
	return t.spec.MemoryCeiling.IsZero() || t.job.Labels[v1.LabelQueue] == "" && slices.ContainsFunc(t.spec.Roles, below)
}

func (t *traps) hasRoleOf(rule v1.FailureRule) bool {
	return rule.Roles() == nil || slices.ContainsFunc(rule.Roles(), func(role v1.Role) bool { return t.spec.Role(role).Key != "" })
}

func (t *traps) quantities(at *field.Path, pod *corev1.PodSpec) {
	if pod.Resources != nil {
		t.requirements(at.Child("resources"), *pod.Resources)
	}
	for i, c := range pod.InitContainers {
		t.requirements(at.Child("initContainers").Index(i).Child("resources"), c.Resources)
	}
	for i, c := range pod.Containers {
		t.requirements(at.Child("containers").Index(i).Child("resources"), c.Resources)
	}
	for i, volume := range pod.Volumes {
		if dir := volume.EmptyDir; dir != nil && dir.SizeLimit != nil {
			t.bytes(at.Child("volumes").Index(i).Child("emptyDir", "sizeLimit"), *dir.SizeLimit)
		}
	}
}

func (t *traps) requirements(at *field.Path, r corev1.ResourceRequirements) {
	for i, list := range []corev1.ResourceList{r.Limits, r.Requests} {
		at := at.Child([]string{"limits", "requests"}[i])
		t.bytes(at.Key("memory"), list[corev1.ResourceMemory])
		t.bytes(at.Key("ephemeral-storage"), list[corev1.ResourceEphemeralStorage])
		if cpus := list[corev1.ResourceCPU]; cpus.CmpInt64(500) >= 0 {
			t.warn(at.Key("cpu"), "is %.0f whole CPUs, which hardly any node has: half a CPU is 500m", cpus.AsApproximateFloat64())
		}
	}
}

func (t *traps) bytes(at *field.Path, size resource.Quantity) {
	if size.Sign() > 0 && size.CmpInt64(1<<20) < 0 {
		t.warn(at, "is only %g bytes, since m is a thousandth and a plain number counts bytes: write Mi or Gi", size.AsApproximateFloat64())
	}
}
