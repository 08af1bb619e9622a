//go:build engine && linux

package parity

import (
	"strconv"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// The containers of a pod.
const (
	app   = "app"
	other = "other"
)

var (
	ports       = map[string]int{app: faketf.DefaultControlPort, other: faketf.DefaultControlPort + 1}
	tooManyCPUs = resource.MustParse("10000")
)

// stage is what a story may need to know as it shapes its pod.
type stage struct {
	images
	node string
}

func (s stage) container(name string, faults ...faketf.Fault) corev1.Container {
	return corev1.Container{Name: name, Image: s.faketf, ImagePullPolicy: corev1.PullNever, Env: []corev1.EnvVar{
		{Name: faketf.ScriptEnv, Value: faketf.Script{Strategy: faketf.Idle, Faults: faults}.String()},
		{Name: faketf.ControlPortEnv, Value: strconv.Itoa(ports[name])},
	}}
}

type story struct {
	// shape changes a pod of one idle container that is never restarted.
	shape func(stage, *corev1.PodSpec)
	// before runs before the pod is created.
	before, tell func(*play)
}

func onFailure(_ stage, pod *corev1.PodSpec) { pod.RestartPolicy = corev1.RestartPolicyOnFailure }

func withoutImage(_ stage, pod *corev1.PodSpec) { pod.Containers[0].Image = emulator.UnpullableImage }

func withInit(s stage, pod *corev1.PodSpec) {
	pod.InitContainers = []corev1.Container{s.container(other)}
}

func withVariables(configMap string) func(stage, *corev1.PodSpec) {
	return func(_ stage, pod *corev1.PodSpec) {
		source := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}
		pod.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: source}}
	}
}

func mounting(configMap string) func(stage, *corev1.PodSpec) {
	return func(_ stage, pod *corev1.PodSpec) {
		source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}
		pod.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{ConfigMap: source}}}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "v", MountPath: "/v"}}
	}
}

func (p *play) untilReady() {
	p.until("Running", "Ready=True")
	p.serving(app)
}

// untilOver waits for the last word on a pod, which comes after its sandbox has stopped.
func (p *play) untilOver(phase corev1.PodPhase) {
	p.until(string(phase), "PodReadyToStartContainers=False")
}

func (p *play) passDeadline() {
	p.patch(`{"spec": {"activeDeadlineSeconds": 1}}`)
	p.untilOver(corev1.PodFailed)
}

func (p *play) passDeadlineWhileWaiting() {
	p.readLogs()
	p.passDeadline()
	p.until("Failed", "app:ContainerStatusUnknown(137)")
	p.readLogs()
}

func (p *play) deleteUntilGone(phase corev1.PodPhase) {
	p.delete()
	p.untilOver(phase)
	p.until(gone)
}

var stories = map[string]story{
	"exit-0": {tell: func(p *play) {
		p.untilReady()
		p.exit(app, 0)
		p.untilOver(corev1.PodSucceeded)
		p.deleteUntilGone(corev1.PodSucceeded)
	}},
	"exit-1": {tell: func(p *play) {
		p.untilReady()
		p.exit(app, 1)
		p.untilOver(corev1.PodFailed)
	}},
	"exit-1-on-failure": {shape: onFailure, tell: func(p *play) {
		p.untilReady()
		p.exit(app, 1)
		p.until("app:running", "restarts=1")
		p.exit(app, 2)
		p.until("app:running", "restarts=2")
		p.exit(app, 0)
		p.untilOver(corev1.PodSucceeded)
	}},
	"exit-0-always": {
		shape: func(_ stage, pod *corev1.PodSpec) { pod.RestartPolicy = corev1.RestartPolicyAlways },
		tell: func(p *play) {
			p.untilReady()
			p.exit(app, 0)
			p.until("app:running", "restarts=1")
		},
	},
	"one-of-two-fails": {
		shape: func(s stage, pod *corev1.PodSpec) { pod.Containers = append(pod.Containers, s.container(other)) },
		tell: func(p *play) {
			p.untilReady()
			p.exit(app, 1)
			p.until("app:Error(1)")
			p.exit(other, 0)
			p.untilOver(corev1.PodFailed)
		},
	},
	"deleted": {tell: func(p *play) {
		p.untilReady()
		p.deleteUntilGone(corev1.PodFailed)
	}},
	"deleted-and-exits-0": {
		shape: func(s stage, pod *corev1.PodSpec) {
			pod.Containers[0], pod.TerminationGracePeriodSeconds = s.container(app, faketf.Fault{Action: faketf.IgnoreSIGTERM}), new(int64(600))
		},
		tell: func(p *play) {
			p.untilReady()
			p.delete()
			p.g.Eventually(p.serving(app).State).WithContext(p.ctx).Should(HaveField("Terminating", true))
			p.exit(app, 0)
			p.untilOver(corev1.PodSucceeded)
			p.until(gone)
		},
	},
	"sigterm-ignored": {
		shape: func(s stage, pod *corev1.PodSpec) {
			pod.Containers[0], pod.TerminationGracePeriodSeconds = s.container(app, faketf.Fault{Action: faketf.IgnoreSIGTERM}), new(int64(10))
		},
		tell: func(p *play) {
			p.untilReady()
			p.delete()
			p.untilObserved("deleting", "app:running")
			p.untilOver(corev1.PodFailed)
			p.until(gone)
		},
	},
	"deadline": {
		shape: func(_ stage, pod *corev1.PodSpec) { pod.ActiveDeadlineSeconds = new(int64(3600)) },
		tell: func(p *play) {
			p.untilReady()
			p.passDeadline()
		},
	},
	"deadline-added": {tell: func(p *play) {
		p.untilReady()
		p.readLogs()
		p.passDeadline()
		p.readLogs()
	}},
	// A back-off on kind is over too soon to act in, so the container waits for its variables.
	"deadline-before-a-restart": {
		shape: func(s stage, pod *corev1.PodSpec) {
			onFailure(s, pod)
			withVariables("withdrawn")(s, pod)
		},
		before: func(p *play) { p.createConfigMap("withdrawn") },
		tell: func(p *play) {
			p.untilReady()
			p.g.Expect(p.api.CoreV1().ConfigMaps(p.namespace).Delete(p.ctx, "withdrawn", metav1.DeleteOptions{})).To(Succeed())
			p.exit(app, 1)
			p.until("app:CreateContainerConfigError")
			p.passDeadlineWhileWaiting()
		},
	},
	"deadline-before-the-start": {shape: withoutImage, tell: func(p *play) {
		p.until("app:ErrImageNeverPull", "address")
		p.passDeadlineWhileWaiting()
	}},
	"out-of-memory": {
		shape: func(s stage, pod *corev1.PodSpec) {
			pod.Containers[0].Image = s.hog
			pod.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(hogLimit, resource.BinarySI)}
		},
		tell: func(p *play) {
			p.until("Running", "Ready=True")
			if p.node != nil {
				p.g.Expect(p.serving(app).Inject(p.ctx, faketf.Fault{Action: faketf.OOMKill})).To(Succeed())
			}
			p.untilOver(corev1.PodFailed)
		},
	},
	"rejected": {
		shape: func(s stage, pod *corev1.PodSpec) {
			pod.NodeName, pod.Containers[0].Resources.Requests = s.node, corev1.ResourceList{corev1.ResourceCPU: tooManyCPUs}
		},
		tell: func(p *play) { p.until("Failed") },
	},
	"init": {shape: withInit, tell: func(p *play) {
		p.until("other:running")
		p.exit(other, 0)
		p.untilReady()
		p.exit(app, 0)
		p.untilOver(corev1.PodSucceeded)
	}},
	"init-fails": {shape: withInit, tell: func(p *play) {
		p.until("other:running")
		p.exit(other, 1)
		p.untilOver(corev1.PodFailed)
	}},
	"deleted-in-init": {shape: withInit, tell: func(p *play) {
		p.until("other:running")
		p.serving(other)
		p.deleteUntilGone(corev1.PodFailed)
	}},
	"sidecar": {
		shape: func(s stage, pod *corev1.PodSpec) {
			withInit(s, pod)
			pod.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		},
		tell: func(p *play) {
			p.untilReady()
			p.serving(other)
			p.exit(app, 0)
			p.untilOver(corev1.PodSucceeded)
		},
	},
	"missing-image": {
		shape: withoutImage,
		tell: func(p *play) {
			p.until("app:ErrImageNeverPull", "address")
			p.deleteUntilGone(corev1.PodFailed)
		},
	},
	"missing-variables": {
		shape: withVariables("variables"),
		tell: func(p *play) {
			p.until("app:CreateContainerConfigError", "address")
			p.createConfigMap("variables")
			p.untilReady()
		},
	},
	"missing-volume": {shape: mounting("late"), tell: func(p *play) {
		p.until("app:ContainerCreating")
		p.createConfigMap("late")
		p.untilReady()
	}},
	"missing-volume-that-nothing-mounts": {
		shape: func(s stage, pod *corev1.PodSpec) {
			mounting("never")(s, pod)
			pod.Containers[0].VolumeMounts = nil
		},
		tell: (*play).untilReady,
	},
	"deleted-before-its-volume": {shape: mounting("never"), tell: func(p *play) {
		p.until("app:ContainerCreating")
		p.deleteUntilGone(corev1.PodFailed)
	}},
}
