package fleet

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// The names of containers.
const (
	trainer  = "tensorflow"
	uploader = "uploader"
	proxy    = "istio-proxy"
)

const (
	memoryLimit, memoryNeeded = 4 << 30, 6 << 30
	// uploadGate is opened once the trainer beside the uploader has exited 0.
	uploadGate = "trained"
	modelDir   = "/model"
)

// on aims a fault at a replica.
func (r replica) on(f faketf.Fault) faketf.Fault {
	f.Role, f.Index = r.role, &r.index
	return f
}

// computing is silent work. The first pause is logged, by which the load knows of it.
func (r replica) computing(step *int, length time.Duration) []faketf.Fault {
	return []faketf.Fault{
		r.on(faketf.Fault{Step: step, Action: faketf.SlowStart, Delay: faketf.Duration(second)}),
		r.on(faketf.Fault{Step: step, Action: faketf.Busy}),
		r.on(faketf.Fault{Step: step, Action: faketf.SlowStart, Delay: faketf.Duration(length)}),
		r.on(faketf.Fault{Step: step, Action: faketf.Quiet}),
	}
}

func (p plan) script() faketf.Script {
	s := faketf.Script{
		Steps: p.steps, StepTime: faketf.Duration(stepTime), CheckpointEvery: checkpointEvery, ModelDir: modelDir,
		Strategy: map[shape]faketf.Strategy{
			estimator: faketf.Estimator, parameterServer: faketf.ParameterServer, allReduce: faketf.MultiWorker,
			independent: faketf.Independent, single: faketf.Independent,
		}[p.shape],
	}
	add := func(faults ...faketf.Fault) { s.Faults = append(s.Faults, faults...) }
	end, first := new(faketf.AtEnd), new(0)
	switch {
	case !p.savesOnSIGTERM:
	case p.shape == allReduce:
		add(faketf.Fault{Action: faketf.SaveTogetherOnSIGTERM})
	default:
		add(faketf.Fault{Role: p.leader().role, Action: faketf.SaveOnSIGTERM})
	}
	if p.evaluator {
		add(evaluator.computing(end, p.afterwork)...)
	}
	switch victim, step := p.incidents[0].victim, &p.incidents[0].step; p.trouble {
	case memoryKill:
		add(victim.on(faketf.Fault{Attempt: first, Step: step, Action: faketf.OOMKill}))
	case lowLimit:
		add(victim.on(faketf.Fault{Step: step, Action: faketf.OOMKill, Memory: memoryNeeded}))
	case hang:
		add(victim.on(faketf.Fault{Attempt: first, Step: step, Action: faketf.Hang}))
	case hangAtEnd:
		s.NoDeviceFilters = true
		add(victim.computing(end, minute)...)
	case slowStart:
		add(victim.computing(nil, longSilence)...)
	case slowExport:
		add(victim.computing(end, longSilence)...)
	case bug:
		add(victim.on(faketf.Fault{Step: step, Action: faketf.Exit, Code: 1}))
	}
	return s
}

func (p plan) uploaderScript() faketf.Script {
	return faketf.Script{Strategy: faketf.Idle, Faults: []faketf.Fault{
		{Action: faketf.Gate, Gate: uploadGate},
		{Action: faketf.Chatty},
		{Action: faketf.SlowStart, Delay: faketf.Duration(p.afterwork)},
		{Action: faketf.Exit},
	}}
}

func (p plan) podSpec(role string) corev1.PodSpec {
	container := func(name string, script faketf.Script) corev1.Container {
		env := []corev1.EnvVar{{Name: faketf.ScriptEnv, Value: script.String()}}
		return corev1.Container{Name: name, Image: "example.com/" + name, Env: env}
	}
	main := container(trainer, p.script())
	main.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(memoryLimit, resource.BinarySI)}
	main.VolumeMounts = []corev1.VolumeMount{{Name: "model", MountPath: modelDir}}
	claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.name}}
	spec := corev1.PodSpec{
		Containers: []corev1.Container{main}, Volumes: []corev1.Volume{{Name: "model", VolumeSource: claim}},
		TerminationGracePeriodSeconds: new(int64(30 / Factor)),
	}
	switch {
	case p.sidecar == proxy:
		spec.Containers = append(spec.Containers, container(proxy, faketf.Script{Strategy: faketf.Idle}))
	case p.sidecar == uploader && role == p.leader().role:
		spec.Containers = append(spec.Containers, container(uploader, p.uploaderScript()))
	}
	return spec
}

func (p plan) manifest(namespace string) *unstructured.Unstructured {
	job := builder.New().Named(p.name).Set(namespace, "metadata", "namespace").Without("spec", "runPolicy", "cleanPodPolicy")
	add := func(key string, count int, serves bool) {
		job = job.Role(key, count).Under(p.restartPolicy)
		job = job.Template(key, func(t *corev1.PodTemplateSpec) { t.Spec = p.podSpec(strings.ToLower(key)) })
		if serves && p.alwaysServe {
			job = job.Under("Always")
		}
	}
	add("Worker", p.workers, p.shape == parameterServer)
	if p.servers > 0 {
		add("Chief", 1, false)
		add("PS", p.servers, true)
	}
	if p.evaluator {
		add("Evaluator", 1, false)
	}
	if p.cleanPolicy != "" {
		job = job.Clean(p.cleanPolicy)
	}
	if p.backoffLimit > 0 {
		job = job.BackoffLimit(int64(p.backoffLimit))
	}
	if p.shape == independent {
		job = job.AllWorkers()
	}
	return &unstructured.Unstructured{Object: job.MustBuild()}
}
