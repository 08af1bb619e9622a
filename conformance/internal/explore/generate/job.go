// Package generate writes scenarios: the fixed tables on which a certificate rests, and random ones from a seed.
package generate

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

type object = map[string]any

// The limits of a run policy.
const backoffKey, deadlineKey, ttlKey = "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished"

// blank is the job from which every row starts.
var blank = builder.New()

// Row makes a scenario of a job, which is named for it unless it has a name.
func Row(job builder.Job, id string, steps ...script.Step) script.Scenario {
	built := job.MustBuild()
	if built["metadata"] == nil {
		built["metadata"] = object{"name": id}
	}
	return script.Scenario{ID: id, Job: built, Steps: steps}
}

// unset leaves a field out of each of the roles.
func unset(job builder.Job, field string, roles ...string) builder.Job {
	for _, role := range roles {
		job = job.Without("spec", "tfReplicaSpecs", role, field)
	}
	return job
}

func scheduled(job builder.Job, policy object) builder.Job {
	return job.RunPolicy(policy, "schedulingPolicy")
}

// Rich gives each role a large template of its own.
func Rich(job builder.Job) builder.Job {
	return job.SetInRole(builder.EveryRole, "template", richTemplate)
}

// withConflicts gives each role a template that sets what an operator also sets, or might expect to.
func withConflicts(job builder.Job) builder.Job {
	return job.SetInRole(builder.EveryRole, "template", func(key string) any {
		template := PlainTemplate()
		template["metadata"] = object{
			"name": "mine", "namespace": "elsewhere",
			"finalizers": []any{"example.com/keep"}, "labels": object{"training.kubeflow.org/job-name": "mine"},
		}
		spec := template["spec"].(object)
		spec["schedulerName"], spec["hostNetwork"], spec["restartPolicy"] = strings.ToLower(key)+"-scheduler", true, always
		spec["containers"].([]any)[0].(object)["env"] = []any{object{"name": "TF_CONFIG", "value": "{}"}}
		return template
	})
}

// PlainTemplate is the least that a role needs.
func PlainTemplate() map[string]any {
	return object{"spec": object{"containers": []any{object{"name": tfjob.MainContainer, "image": builder.Image}}}}
}

//go:embed template.yaml
var templateText string

func richTemplate(key string) any {
	var template object
	role := strings.ToLower(key)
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
		sidecar := object{
			"name": "agent", "image": "localhost/agent:1", "resources": object{"requests": object{"cpu": "10m"}},
			"ports": []any{object{"name": "agent", "containerPort": int64(8125)}},
		}
		spec["containers"] = []any{sidecar, main}
	}
	return template
}
