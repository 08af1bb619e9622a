// Package generate writes scenarios: the fixed tables on which a certificate rests, and random ones from a seed.
package generate

import (
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

type object = map[string]any

// The limits of a run policy.
const backoffKey, deadlineKey, ttlKey = "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished"

// Job builds a TFJob as plain data. Every method returns a copy.
type Job struct {
	name  string
	roles map[string]role
	spec  object
	run   object
	// template returns that of a role in lower case.
	template func(role string) object
}

type role struct {
	replicas int
	policy   string
}

// NewJob starts a job with no roles, whose cleanPodPolicy is None.
func NewJob() Job { return Job{template: func(string) object { return PlainTemplate() }}.Clean("None") }

func with[V any](m map[string]V, key string, value V) map[string]V {
	grown := map[string]V{}
	maps.Copy(grown, m)
	grown[key] = value
	return grown
}

// Role adds replicas under a key spelt exactly so. With 0 replicas or no policy, that field is left out.
func (j Job) Role(key string, replicas int, policy string) Job {
	j.roles = with(j.roles, key, role{replicas, policy})
	return j
}

func (j Job) Chief(policy string) Job          { return j.Role("Chief", 1, policy) }
func (j Job) PS(n int, policy string) Job      { return j.Role("PS", n, policy) }
func (j Job) Workers(n int, policy string) Job { return j.Role("Worker", n, policy) }

func (j Job) named(name string) Job {
	j.name = name
	return j
}

// Rich gives each role a large template of its own.
func (j Job) Rich() Job {
	j.template = richTemplate
	return j
}

// wilful gives each role a template that sets what an operator also sets, or might expect to.
func (j Job) wilful() Job {
	j.template = func(role string) object {
		template := PlainTemplate()
		template["metadata"] = object{"name": "mine", "finalizers": []any{"example.com/keep"}, "labels": object{"training.kubeflow.org/job-name": "mine"}}
		spec := template["spec"].(object)
		spec["schedulerName"], spec["hostNetwork"], spec["restartPolicy"] = role+"-scheduler", true, always
		spec["containers"].([]any)[0].(object)["env"] = []any{object{"name": "TF_CONFIG", "value": "{}"}}
		return template
	}
	return j
}

func (j Job) set(key string, value any) Job {
	j.spec = with(j.spec, key, value)
	return j
}

func (j Job) policy(key string, value any) Job {
	j.run = with(j.run, key, value)
	return j
}

func (j Job) AllWorkers() Job              { return j.set("successPolicy", "AllWorkers") }
func (j Job) Dynamic() Job                 { return j.set("enableDynamicWorker", true) }
func (j Job) Clean(policy string) Job      { return j.policy("cleanPodPolicy", policy) }
func (j Job) Deadline(seconds int64) Job   { return j.policy(deadlineKey, seconds) }
func (j Job) backoff(limit int64) Job      { return j.policy(backoffKey, limit) }
func (j Job) ttl(seconds int64) Job        { return j.policy(ttlKey, seconds) }
func (j Job) suspended() Job               { return j.policy("suspend", true) }
func (j Job) scheduling(policy object) Job { return j.policy("schedulingPolicy", policy) }

// Then makes a scenario of the job.
func (j Job) Then(id string, steps ...script.Step) script.Scenario {
	roles := object{}
	for key, r := range j.roles {
		spec := object{"template": j.template(strings.ToLower(key))}
		if r.replicas > 0 {
			spec["replicas"] = int64(r.replicas)
		}
		if r.policy != "" {
			spec["restartPolicy"] = r.policy
		}
		roles[key] = spec
	}
	name := j.name
	if name == "" {
		name = id
	}
	return script.Scenario{ID: id, Steps: steps, Job: object{
		"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": object{"name": name},
		"spec": with(with(j.spec, "tfReplicaSpecs", any(roles)), "runPolicy", any(j.run)),
	}}
}

// PlainTemplate is the least that a role needs.
func PlainTemplate() map[string]any {
	return object{"spec": object{"containers": []any{object{"name": tfjob.MainContainer, "image": "localhost/faketf:suite"}}}}
}

//go:embed template.yaml
var templateText string

func richTemplate(role string) (template object) {
	rank := 1 + slices.Index([]string{tfjob.Chief, tfjob.Master, tfjob.PS, tfjob.Worker, tfjob.Evaluator}, role)
	data, err := yaml.YAMLToJSON([]byte(strings.NewReplacer("ROLE", role, "RANK", strconv.Itoa(rank)).Replace(templateText)))
	if err == nil {
		err = utiljson.Unmarshal(data, &template)
	}
	if err != nil {
		panic(err) // The file is embedded, and tested.
	}
	spec := template["spec"].(object)
	main := spec["containers"].([]any)[0].(object)
	switch role {
	case tfjob.Worker:
		main["ports"] = main["ports"].([]any)[:1] // It listens on the default port.
	case tfjob.Evaluator:
		delete(main["resources"].(object), "requests") // Its limits stand for them.
	case tfjob.PS, tfjob.Master:
		sidecar := object{"name": "agent", "image": "localhost/agent:1", "resources": object{"requests": object{"cpu": "10m"}}, "ports": []any{object{"name": "agent", "containerPort": int64(8125)}}}
		spec["containers"] = []any{sidecar, main}
	}
	return template
}
