// Package builder writes TFJobs as plain data, so that no Go type's defaults can hide a fault.
package builder

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	// Image is the image of every container, until a site puts its own in its place.
	Image = "localhost/faketf:suite"
	// EveryRole, as a role, means them all.
	EveryRole = ""
	// ModelVolume names the volume of a job that trains.
	ModelVolume = "model"

	modelDir = "/model"
)

// Job is a TFJob in the making. Every method returns a copy.
type Job struct {
	replicas map[string]int
	lastRole string
	script   faketf.Script
	scripted bool
	// templates and fields are edits, applied in order once the roles are known.
	templates []func(role string, template *corev1.PodTemplateSpec)
	fields    []func(job map[string]any, roles []string) error
}

// New starts a job with no name and no roles. Its policies are explicit, since defaults differ between
// releases: restartPolicy Never and cleanPodPolicy None.
func New() Job { return Job{}.Restart(EveryRole, tfjob.Never).Clean("None") }

// Role adds replicas under a key spelt exactly so.
func (j Job) Role(key string, replicas int) Job {
	grown := map[string]int{}
	maps.Copy(grown, j.replicas)
	grown[key] = replicas
	j.replicas, j.lastRole = grown, key
	return j
}

func (j Job) Chief() Job           { return j.Role("Chief", 1) }
func (j Job) PS(n int) Job         { return j.Role("PS", n) }
func (j Job) Workers(n int) Job    { return j.Role("Worker", n) }
func (j Job) Evaluators(n int) Job { return j.Role("Evaluator", n) }

func (j Job) edit(change func(job map[string]any, roles []string) error) Job {
	j.fields = append(slices.Clip(j.fields), change)
	return j
}

// Set puts a JSON value at a path. Numbers must be int64.
func (j Job) Set(value any, path ...string) Job {
	return j.edit(func(job map[string]any, _ []string) error { return unstructured.SetNestedField(job, value, path...) })
}

// SetEncoded is Set for any value that encodes as JSON.
func (j Job) SetEncoded(value any, path ...string) Job {
	return j.edit(func(job map[string]any, _ []string) error {
		var plain any
		encoded, err := json.Marshal(value)
		if err := cmp.Or(err, kjson.UnmarshalCaseSensitivePreserveInts(encoded, &plain)); err != nil {
			return err
		}
		return unstructured.SetNestedField(job, plain, path...)
	})
}

// Without leaves out the field at a path.
func (j Job) Without(path ...string) Job {
	return j.edit(func(job map[string]any, _ []string) error {
		unstructured.RemoveNestedField(job, path...)
		return nil
	})
}

func (j Job) Named(name string) Job { return j.Set(name, "metadata", "name") }

// GenerateName has the server make up the name.
func (j Job) GenerateName(prefix string) Job {
	return j.Without("metadata", "name").Set(prefix, "metadata", "generateName")
}

func (j Job) Annotate(key, value string) Job {
	return j.Set(value, "metadata", "annotations", key)
}

// RunPolicy sets a field below spec.runPolicy.
func (j Job) RunPolicy(value any, path ...string) Job {
	return j.Set(value, slices.Concat([]string{"spec", "runPolicy"}, path)...)
}

func (j Job) Clean(policy string) Job  { return j.RunPolicy(policy, "cleanPodPolicy") }
func (j Job) Suspended() Job           { return j.RunPolicy(true, "suspend") }
func (j Job) BackoffLimit(n int64) Job { return j.RunPolicy(n, "backoffLimit") }
func (j Job) DynamicWorkers() Job      { return j.Set(true, "spec", "enableDynamicWorker") }
func (j Job) AllWorkers() Job          { return j.Set("AllWorkers", "spec", "successPolicy") }

func (j Job) TTL(d time.Duration) Job {
	return j.RunPolicy(int64(d.Seconds()), "ttlSecondsAfterFinished")
}

func (j Job) Deadline(d time.Duration) Job {
	return j.RunPolicy(int64(d.Seconds()), "activeDeadlineSeconds")
}

// SetInRole puts what value returns for a role's key in a field of that role.
func (j Job) SetInRole(role, field string, value func(key string) any) Job {
	return j.edit(func(job map[string]any, roles []string) (err error) {
		for _, key := range roles {
			if role == EveryRole || role == key {
				err = cmp.Or(err, unstructured.SetNestedField(job, value(key), "spec", "tfReplicaSpecs", key, field))
			}
		}
		return err
	})
}

// Restart sets a role's restartPolicy.
func (j Job) Restart(role, policy string) Job {
	return j.SetInRole(role, "restartPolicy", func(string) any { return policy })
}

// Under is Restart for the role that was added last.
func (j Job) Under(policy string) Job { return j.Restart(j.lastRole, policy) }

// Template edits a role's pod template, whose first container is the main one.
func (j Job) Template(role string, edit func(*corev1.PodTemplateSpec)) Job {
	j.templates = append(slices.Clip(j.templates), func(key string, template *corev1.PodTemplateSpec) {
		if role == EveryRole || role == key {
			edit(template)
		}
	})
	return j
}

// Sidecar adds a container that idles until the spec tells it to exit.
func (j Job) Sidecar(role, name string) Job {
	return j.Template(role, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers = append(t.Spec.Containers, Container(name, faketf.Script{Strategy: faketf.Idle}))
	})
}

// Trains makes the replicas really train, on a volume that they share.
func (j Job) Trains(script faketf.Script) Job {
	script.ModelDir, script.Faults = modelDir, slices.Concat(j.script.Faults, script.Faults)
	return j.Plays(script)
}

// Plays gives each main container a script.
func (j Job) Plays(script faketf.Script) Job {
	j.script, j.scripted = script, true
	return j
}

// Faults adds scripted faults.
func (j Job) Faults(faults ...faketf.Fault) Job {
	j.script.Faults = slices.Concat(j.script.Faults, faults)
	return j
}

// Container is a container that plays a script.
func Container(name string, script faketf.Script) corev1.Container {
	return corev1.Container{Name: name, Image: Image, Env: []corev1.EnvVar{{Name: faketf.ScriptEnv, Value: script.String()}}}
}

// Script returns what the main containers play.
func (j Job) Script() faketf.Script { return j.script }

// Replicas returns the size of each role, by its key.
func (j Job) Replicas() map[string]int { return maps.Clone(j.replicas) }

// Size returns the number of all its replicas.
func (j Job) Size() (total int) {
	for _, replicas := range j.replicas {
		total += replicas
	}
	return total
}

// Build returns the job. If it trains, its volume is that folder of the node.
func (j Job) Build(folder string) (map[string]any, error) {
	specs := map[string]any{}
	for key, replicas := range j.replicas {
		template, err := j.template(key, folder)
		if err != nil {
			return nil, err
		}
		specs[key] = map[string]any{"replicas": int64(replicas), "template": template}
	}
	job := map[string]any{"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "spec": map[string]any{"tfReplicaSpecs": specs}}
	for _, edit := range j.fields {
		if err := edit(job, slices.Collect(maps.Keys(j.replicas))); err != nil {
			return nil, err
		}
	}
	return job, nil
}

// MustBuild is Build for a job that does not train and whose edits are the program's own.
func (j Job) MustBuild() map[string]any {
	job, err := j.Build("")
	if err != nil {
		panic(err)
	}
	return job
}

func (j Job) template(key, folder string) (map[string]any, error) {
	main := corev1.Container{Name: tfjob.MainContainer, Image: Image}
	if j.scripted {
		main = Container(tfjob.MainContainer, j.script)
	}
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{main}}}
	if j.script.ModelDir != "" {
		source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder, Type: new(corev1.HostPathDirectoryOrCreate)}}
		template.Spec.Volumes = []corev1.Volume{{Name: ModelVolume, VolumeSource: source}}
		template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: ModelVolume, MountPath: modelDir}}
	}
	for _, edit := range j.templates {
		edit(key, &template)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
	// The Go types write these even when they are empty, which no user does.
	dropIfEmpty(fields, "metadata")
	containers, _, _ := unstructured.NestedFieldNoCopy(fields, "spec", "containers")
	list, _ := containers.([]any)
	for _, container := range list {
		dropIfEmpty(container.(map[string]any), "resources")
	}
	return fields, err
}

func dropIfEmpty(fields map[string]any, key string) {
	if value, _ := fields[key].(map[string]any); len(value) == 0 {
		delete(fields, key)
	}
}
