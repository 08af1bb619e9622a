package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

const (
	portName = "tfjob-port"
	port     = 2222
)

// job is a TFJob with a chief, a PS and workers, size in all. One of size 1 has only the chief.
type job struct {
	namespace, name string
	size            int
}

func newJobs(namespace, prefix string, count, size int) []job {
	jobs := make([]job, count)
	for i := range jobs {
		jobs[i] = job{namespace, prefix + strconv.Itoa(i), size}
	}
	return jobs
}

func (j job) counts() map[string]int {
	if j.size == 1 {
		return map[string]int{"Chief": 1}
	}
	return map[string]int{"Chief": 1, "PS": 1, "Worker": j.size - 2}
}

// replica is one pod with its Service.
type replica struct {
	job   job
	role  string
	index int
}

func (r replica) name() string { return fmt.Sprintf("%s-%s-%d", r.job.name, r.role, r.index) }

func (j job) chief() replica { return replica{j, "chief", 0} }

func replicasOf(jobs ...job) []replica {
	var all []replica
	for _, j := range jobs {
		counts := j.counts()
		for _, role := range slices.Sorted(maps.Keys(counts)) {
			for i := range counts[role] {
				all = append(all, replica{j, strings.ToLower(role), i})
			}
		}
	}
	return all
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{
		Name: "tensorflow", Image: "example.invalid/trainer", Ports: []corev1.ContainerPort{{Name: portName, ContainerPort: port}},
	}}}
}

func (j job) manifest() []byte {
	manifest := builder.New().Named(j.name).Clean("All").Template(builder.EveryRole, func(t *corev1.PodTemplateSpec) { t.Spec = podSpec() })
	for role, n := range j.counts() {
		manifest = manifest.Role(role, n)
	}
	return mustJSON(manifest.MustBuild())
}

// children returns what an operator would make for the job.
func (j job) children(owner metav1.OwnerReference) ([]*corev1.Pod, []*corev1.Service) {
	replicas, cluster := replicasOf(j), map[string][]string{}
	for _, r := range replicas {
		cluster[r.role] = append(cluster[r.role], fmt.Sprintf("%s.%s.svc:%d", r.name(), j.namespace, port))
	}
	var pods []*corev1.Pod
	var services []*corev1.Service
	for _, r := range replicas {
		const prefix = "training.kubeflow.org/"
		meta := metav1.ObjectMeta{Namespace: j.namespace, Name: r.name(), OwnerReferences: []metav1.OwnerReference{owner}}
		meta.Labels = map[string]string{
			// Under another operator's name, so that the subject takes no interest in them.
			prefix + "operator-name": "bare-client", prefix + "job-name": j.name,
			prefix + "replica-type": r.role, prefix + "replica-index": strconv.Itoa(r.index),
		}
		spec := podSpec()
		spec.RestartPolicy = corev1.RestartPolicyNever
		config := map[string]any{"cluster": cluster, "task": map[string]any{"type": r.role, "index": r.index}}
		spec.Containers[0].Env = []corev1.EnvVar{{Name: tfjob.ConfigVariable, Value: string(mustJSON(config))}}
		pods = append(pods, &corev1.Pod{ObjectMeta: meta, Spec: spec})
		services = append(services, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, Selector: meta.Labels, Ports: []corev1.ServicePort{{Name: portName, Port: port}},
		}})
	}
	return pods, services
}

// checkPod refuses a pod that could not train: one that does not know its peers or its place.
func (r replica) checkPod(pod *corev1.Pod) error {
	env := pod.Spec.Containers[0].Env
	at := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == tfjob.ConfigVariable })
	if at < 0 {
		return fmt.Errorf("pod %s has no TF_CONFIG", pod.Name)
	}
	config, err := tfjob.ParseConfig(env[at].Value)
	if err != nil {
		return fmt.Errorf("the TF_CONFIG of pod %s: %w", pod.Name, err)
	}
	if config.Replica() != (tfjob.Replica{Role: r.role, Index: r.index}) {
		return fmt.Errorf("the TF_CONFIG of pod %s gives it the task %s", pod.Name, config.Replica())
	}
	for role, n := range r.job.counts() {
		if got := len(config.Addresses(strings.ToLower(role))); got != n {
			return fmt.Errorf("the TF_CONFIG of pod %s lists %d of role %s, not %d", pod.Name, got, role, n)
		}
	}
	return nil
}

// mustJSON encodes this package's own values, which cannot fail.
func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
