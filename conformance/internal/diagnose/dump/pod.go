package dump

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

type amounts map[corev1.ResourceName]amount

type wireResources struct{ Requests, Limits amounts }

type wireContainer struct {
	Name, Image   string
	RestartPolicy *corev1.ContainerRestartPolicy
	Resources     wireResources
}

type wirePod struct {
	Metadata struct {
		Identity
		CreationTimestamp, DeletionTimestamp Time
		Finalizers                           []string
		OwnerReferences                      []Reference
		Labels                               struct {
			Job      string `json:"training.kubeflow.org/job-name"`
			Operator string `json:"training.kubeflow.org/operator-name"`
			OldJob   string `json:"job-name"`
			OldGroup string `json:"group-name"`
			PodGroup string `json:"scheduling.x-k8s.io/pod-group"`
		}
		Annotations struct {
			PodGroup string `json:"scheduling.k8s.io/group-name"`
		}
	}
	Spec struct {
		NodeName, SchedulerName         string
		SchedulingGates, ResourceClaims []struct{ Name string }
		SchedulingGroup                 struct{ PodGroupName string }
		Containers, InitContainers      []wireContainer
		Resources                       wireResources
		Overhead                        amounts
	}
	Status struct {
		Phase                                    corev1.PodPhase
		Reason, Message                          string
		StartTime                                Time
		Conditions                               Conditions
		ContainerStatuses, InitContainerStatuses []Container
	}
}

func (w *wirePod) keep(s *store) {
	p := w.pod()
	s.cover("Pod", p.Namespace)
	s.observe("Pod "+p.Namespace+"/"+p.Name, p.Created)
	if p.Node != "" {
		s.observe("node "+p.Node, p.Changed)
	}
	s.keepPod(p)
}

func (w *wirePod) pod() *Pod {
	meta, spec, status := &w.Metadata, &w.Spec, &w.Status
	p := &Pod{
		Identity: meta.Identity, Created: meta.CreationTimestamp.Time, Finalizers: meta.Finalizers,
		Deleted: meta.DeletionTimestamp.Time, Terminating: !meta.DeletionTimestamp.IsZero(),
		Node: share(spec.NodeName), Scheduler: share(spec.SchedulerName),
		Group: cmp.Or(meta.Annotations.PodGroup, meta.Labels.PodGroup, spec.SchedulingGroup.PodGroupName),
		Phase: status.Phase, Reason: status.Reason, Message: status.Message, Trainer: tfjob.MainContainer,
		OldLabels: meta.Labels.Job == "" && meta.Labels.OldJob != "", Reserved: w.reserved(),
	}
	w.findJob(p)
	p.Namespace, p.job, p.jobUID = share(p.Namespace), share(p.job), share(p.jobUID)
	for _, gate := range spec.SchedulingGates {
		p.Gates = append(p.Gates, gate.Name)
	}
	if len(spec.Containers) > 0 && !slices.ContainsFunc(spec.Containers, func(c wireContainer) bool { return c.Name == p.Trainer }) {
		p.Trainer = spec.Containers[0].Name
		if p.job == "" {
			p.Image = spec.Containers[0].Image
		}
	}
	if c := status.Conditions.Find("PodScheduled", "False"); c != nil {
		p.Unscheduled = new(*c)
	}
	if c := status.Conditions.True("DisruptionTarget"); c != nil {
		p.Disrupted = new(*c)
	}
	// The node controller turns only Ready False, and leaves the containers as the kubelet last showed them.
	ready := status.Conditions.Find("Ready", "False")
	if ready != nil && ready.Reason != "ReadinessGatesNotReady" && status.Conditions.True("ContainersReady") != nil {
		p.Unreported = ready.LastTransitionTime.Time
	}
	for i := range status.InitContainerStatuses {
		status.InitContainerStatuses[i].Init = true
	}
	p.Containers = slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
	p.Changed = Latest(p.Created, status.StartTime.Time, status.Conditions.latest())
	for _, t := range p.containerTimes() {
		// A node whose clock is behind must not make a new container look old.
		if !t.IsZero() && t.Before(p.Created) {
			*t = p.Created
		}
		p.Changed = Latest(p.Changed, *t)
	}
	return p
}

func (p *Pod) containerTimes() (times []*time.Time) {
	for _, c := range p.Containers {
		if c.State.Running != nil {
			times = append(times, &c.State.Running.StartedAt.Time)
		}
		if exit := c.LastExit(); exit != nil {
			times = append(times, &exit.FinishedAt.Time)
		}
	}
	return times
}

// findJob names the TFJob that owns a pod. One that has no owner at all is known by its labels.
func (w *wirePod) findJob(p *Pod) {
	for _, owner := range w.Metadata.OwnerReferences {
		if owner.Kind == "TFJob" {
			p.job, p.jobUID = owner.Name, owner.UID
		}
	}
	switch labels := w.Metadata.Labels; {
	case len(w.Metadata.OwnerReferences) > 0:
	case labels.Operator == "tfjob-controller":
		p.job, p.ownerless = labels.Job, true
	case labels.OldGroup == "kubeflow.org":
		p.job, p.ownerless = labels.OldJob, true
	}
}

func (w *wirePod) reserved() Reserved {
	pod := corev1.Pod{Spec: corev1.PodSpec{Overhead: w.Spec.Overhead.list()}}
	convert := func(containers []wireContainer) (all []corev1.Container) {
		for _, c := range containers {
			all = append(all, corev1.Container{Name: c.Name, RestartPolicy: c.RestartPolicy, Resources: c.Resources.requests()})
		}
		return all
	}
	pod.Spec.Containers, pod.Spec.InitContainers = convert(w.Spec.Containers), convert(w.Spec.InitContainers)
	pod.Spec.Resources = &corev1.ResourceRequirements{Requests: w.Spec.Resources.Requests.list()}
	reserved := Reserved{Claims: len(w.Spec.ResourceClaims)}
	for name, quantity := range resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{}) {
		if name == corev1.ResourceCPU {
			reserved.CPUs = quantity.AsApproximateFloat64()
		} else if strings.HasSuffix(string(name), "/gpu") || strings.HasPrefix(string(name), "nvidia.com/mig-") {
			reserved.GPUs += quantity.AsApproximateFloat64()
		}
	}
	return reserved
}

// requests takes a limit for a request that is left out, as the API server does.
func (r wireResources) requests() corev1.ResourceRequirements {
	all := r.Limits.list()
	maps.Copy(all, r.Requests.list())
	return corev1.ResourceRequirements{Requests: all}
}

func (a amounts) list() corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, value := range a {
		list[name] = value.quantity
	}
	return list
}
