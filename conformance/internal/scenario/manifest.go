package scenario

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	// Image is the image of every container, until the site puts Scenario.Image in its place.
	Image = site.Image
	// MainContainer is the container that decides a replica's fate.
	MainContainer = tfjob.MainContainer
	// EveryRole, as a role, means them all.
	EveryRole = ""

	modelVolume, modelDir = "model", "/model"
)

// Manifest builds a TFJob as plain data, so that no Go type's defaults can hide a fault. Every method returns a copy.
type Manifest struct {
	replicas map[string]int
	script   faketf.Script
	// templates and fields are edits, applied in order once the roles are known.
	templates []func(role string, template *corev1.PodTemplateSpec)
	fields    []func(job map[string]any, roles []string) error
}

// TFJob starts a job named "train" with no roles. Its policies are explicit, since defaults differ between
// releases: restartPolicy Never and cleanPodPolicy None. Its processes idle until the spec tells them to exit.
func TFJob() Manifest {
	return Manifest{script: faketf.Script{Strategy: faketf.Idle}}.Named("train").Restart(EveryRole, "Never").Clean("None")
}

// Role adds replicas under a key spelt exactly so.
func (m Manifest) Role(key string, replicas int) Manifest {
	grown := map[string]int{}
	maps.Copy(grown, m.replicas)
	grown[key] = replicas
	m.replicas = grown
	return m
}

func (m Manifest) Chief() Manifest           { return m.Role("Chief", 1) }
func (m Manifest) PS(n int) Manifest         { return m.Role("PS", n) }
func (m Manifest) Workers(n int) Manifest    { return m.Role("Worker", n) }
func (m Manifest) Evaluators(n int) Manifest { return m.Role("Evaluator", n) }

func (m Manifest) edit(change func(job map[string]any, roles []string) error) Manifest {
	m.fields = append(slices.Clip(m.fields), change)
	return m
}

// Set puts a JSON value at a path. Numbers must be int64.
func (m Manifest) Set(value any, path ...string) Manifest {
	return m.edit(func(job map[string]any, _ []string) error { return unstructured.SetNestedField(job, value, path...) })
}

// Without leaves out the field at a path.
func (m Manifest) Without(path ...string) Manifest {
	return m.edit(func(job map[string]any, _ []string) error {
		unstructured.RemoveNestedField(job, path...)
		return nil
	})
}

func (m Manifest) Named(name string) Manifest { return m.Set(name, "metadata", "name") }

// GenerateName has the server make up the name.
func (m Manifest) GenerateName(prefix string) Manifest {
	return m.Without("metadata", "name").Set(prefix, "metadata", "generateName")
}

func (m Manifest) Annotate(key, value string) Manifest {
	return m.Set(value, "metadata", "annotations", key)
}

// RunPolicy sets a field below spec.runPolicy.
func (m Manifest) RunPolicy(value any, path ...string) Manifest {
	return m.Set(value, slices.Concat([]string{"spec", "runPolicy"}, path)...)
}

func (m Manifest) Clean(policy string) Manifest  { return m.RunPolicy(policy, "cleanPodPolicy") }
func (m Manifest) Suspended() Manifest           { return m.RunPolicy(true, "suspend") }
func (m Manifest) BackoffLimit(n int64) Manifest { return m.RunPolicy(n, "backoffLimit") }
func (m Manifest) DynamicWorkers() Manifest      { return m.Set(true, "spec", "enableDynamicWorker") }
func (m Manifest) AllWorkers() Manifest          { return m.Set("AllWorkers", "spec", "successPolicy") }

func (m Manifest) TTL(d time.Duration) Manifest {
	return m.RunPolicy(int64(d.Seconds()), "ttlSecondsAfterFinished")
}

func (m Manifest) Deadline(d time.Duration) Manifest {
	return m.RunPolicy(int64(d.Seconds()), "activeDeadlineSeconds")
}

// Restart sets a role's restartPolicy.
func (m Manifest) Restart(role, policy string) Manifest {
	return m.edit(func(job map[string]any, roles []string) error {
		for _, key := range roles {
			if role == EveryRole || role == key {
				if err := unstructured.SetNestedField(job, policy, "spec", "tfReplicaSpecs", key, "restartPolicy"); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Template edits a role's pod template, whose first container is the main one.
func (m Manifest) Template(role string, edit func(*corev1.PodTemplateSpec)) Manifest {
	m.templates = append(slices.Clip(m.templates), func(key string, template *corev1.PodTemplateSpec) {
		if role == EveryRole || role == key {
			edit(template)
		}
	})
	return m
}

// Sidecar adds a container that idles until the spec tells it to exit.
func (m Manifest) Sidecar(role, name string) Manifest {
	return m.Template(role, func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers = append(t.Spec.Containers, Container(name, faketf.Script{Strategy: faketf.Idle}))
	})
}

// Trains makes the replicas really train, on a volume that they share.
func (m Manifest) Trains(script faketf.Script) Manifest {
	script.ModelDir, script.Faults = modelDir, slices.Concat(m.script.Faults, script.Faults)
	m.script = script
	return m
}

// Faults adds scripted faults.
func (m Manifest) Faults(faults ...faketf.Fault) Manifest {
	m.script.Faults = slices.Concat(m.script.Faults, faults)
	return m
}

// Container is a container that plays a script.
func Container(name string, script faketf.Script) corev1.Container {
	return corev1.Container{Name: name, Image: Image, Env: []corev1.EnvVar{{Name: faketf.ScriptEnv, Value: script.String()}}}
}

func (m Manifest) build(namespace, volume string) (*unstructured.Unstructured, error) {
	specs := map[string]any{}
	for key, replicas := range m.replicas {
		template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{Container(MainContainer, m.script)}}}
		if m.script.ModelDir != "" {
			created := corev1.HostPathDirectoryOrCreate
			source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: volume, Type: &created}}
			template.Spec.Volumes = []corev1.Volume{{Name: modelVolume, VolumeSource: source}}
			template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: modelVolume, MountPath: modelDir}}
		}
		for _, edit := range m.templates {
			edit(key, &template)
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
		if err != nil {
			return nil, err
		}
		specs[key] = map[string]any{"replicas": int64(replicas), "template": fields}
	}
	job := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"tfReplicaSpecs": specs}}}
	job.SetGroupVersionKind(TFJobKind)
	job.SetNamespace(namespace)
	for _, edit := range m.fields {
		if err := edit(job.Object, slices.Collect(maps.Keys(m.replicas))); err != nil {
			return nil, err
		}
	}
	return job, nil
}

func (m Manifest) total() int {
	total := 0
	for _, replicas := range m.replicas {
		total += replicas
	}
	return total
}
