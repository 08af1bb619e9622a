package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// describedPod turns the description of a pod back into the pod.
type describedPod struct {
	wirePod
	section string
	// spec, container, state and amounts are those that the next lines are about.
	spec      *wireContainer
	container *Container
	state     *State
	amounts   *amounts
}

var assigned = regexp.MustCompile(`Successfully assigned (?:(\S+)/)?(\S+) to (\S+)`)

func (r *reading) keepDescribedPod(id Identity, entries []entry, events []*Event) {
	d := &describedPod{}
	d.Metadata.Identity = id
	for i, e := range entries {
		// A container's name is a key with no value, which is followed by its ID or image.
		if i+1 < len(entries) && e.key != "" && e.value == "" && slices.Contains([]string{"containerid", "image"}, entries[i+1].key) &&
			e.key != "containerid" {
			d.addContainer(strings.TrimSuffix(e.text, ":"))
		} else if !d.takeContainer(e) {
			d.take(e)
		}
	}
	for _, e := range events {
		if m := assigned.FindStringSubmatch(e.Message); m != nil {
			id.Namespace, id.Name, d.Spec.NodeName = cmp.Or(id.Namespace, m[1]), cmp.Or(id.Name, m[2]), cmp.Or(d.Spec.NodeName, m[3])
		}
	}
	id.Name = cmp.Or(id.Name, UnnamedPod)
	d.Metadata.Identity = id
	p := d.pod()
	p.pasted, p.ownerless = true, false
	if len(d.Metadata.OwnerReferences) == 0 {
		p.job = jobOf(id.Name)
		if id.Name == UnnamedPod {
			p.job = UnnamedJob
		}
	}
	for _, e := range events {
		e.About = Reference{Kind: "Pod", Name: id.Name}
		if p.Created.IsZero() || isAge(p.Created) && isAge(e.First) && e.First.Before(p.Created) {
			p.Created = e.First
		}
	}
	if p.Phase == "" {
		p.Phase = d.likelyPhase(events)
	}
	r.keepPod(p)
	if id.Name != UnnamedPod {
		r.keepEventsOf("Pod", id, events)
		return
	}
	part := unseenJob(key{})
	part.Events = slices.DeleteFunc(events, func(e *Event) bool { return !e.telling() })
	r.parts = append(r.parts, part)
}

// likelyPhase is for a part that lacks the line Status.
func (d *describedPod) likelyPhase(events []*Event) corev1.PodPhase {
	ran := slices.ContainsFunc(events, func(e *Event) bool { return e.Reason == "Started" })
	for _, c := range d.Status.ContainerStatuses {
		if exit := c.State.Terminated; exit != nil && c.RestartCount == 0 && len(d.Status.ContainerStatuses) == 1 {
			if exit.ExitCode == 0 {
				return corev1.PodSucceeded
			}
			return corev1.PodFailed
		}
		ran = ran || c.State.Running != nil || c.LastExit() != nil
	}
	if ran {
		return corev1.PodRunning
	}
	return corev1.PodPending
}

func (d *describedPod) addContainer(name string) {
	specs, statuses := &d.Spec.Containers, &d.Status.ContainerStatuses
	if d.section == "initcontainers" {
		specs, statuses = &d.Spec.InitContainers, &d.Status.InitContainerStatuses
	}
	*specs, *statuses = append(*specs, wireContainer{Name: name}), append(*statuses, Container{Name: name})
	d.spec, d.container, d.state, d.amounts = &(*specs)[len(*specs)-1], &(*statuses)[len(*statuses)-1], nil, nil
}

var terminating = regexp.MustCompile(`^Terminating \(lasts (\S+)\)`)

func (d *describedPod) take(e entry) {
	switch cells := strings.Fields(e.text); {
	case slices.Contains([]string{"containers", "initcontainers", "conditions", "volumes"}, e.key):
		d.section, d.container = e.key, nil
	case d.section == "conditions" && len(cells) == 2 && e.key == "":
		d.Status.Conditions = append(d.Status.Conditions, Condition{Type: cells[0], Status: cells[1]})
	case d.section != "":
	case e.key == "node" && e.value != "<none>":
		d.Spec.NodeName, _, _ = strings.Cut(e.value, "/")
	case e.key == "starttime":
		d.Metadata.CreationTimestamp = parseTime(e.value)
	case e.key == "status" && terminating.MatchString(e.value):
		d.Metadata.DeletionTimestamp.Time = cmp.Or(parseAge(terminating.FindStringSubmatch(e.value)[1]), ageZero)
	case e.key == "status" || e.key == "phase":
		d.Status.Phase = corev1.PodPhase(e.value)
	case e.key == "reason":
		d.Status.Reason = e.value
	case e.key == "message":
		d.Status.Message = e.value
	case e.key == "controlledby":
		kind, name, _ := strings.Cut(e.value, "/")
		d.Metadata.OwnerReferences = []Reference{{Kind: kind, Name: name}}
	case strings.Contains(e.text, tfjob.VolcanoAnnotation) || strings.Contains(e.text, tfjob.CoschedulingLabel):
		d.Metadata.Labels.PodGroup = e.text[strings.LastIndexAny(e.text, "= ")+1:]
	}
}

func (d *describedPod) takeContainer(e entry) bool {
	if d.container == nil && (e.key == "state" || e.key == "laststate") {
		d.addContainer(tfjob.MainContainer)
	}
	switch {
	case d.container == nil:
		return false
	case e.key == "state", e.key == "laststate":
		d.state, d.amounts = &d.container.State, nil
		if e.key == "laststate" {
			d.state = &d.container.LastState
		}
		*d.state = map[string]State{"Waiting": {Waiting: &Waiting{}}, "Running": {Running: &Running{}},
			"Terminated": {Terminated: &Exit{}}}[e.value]
	case e.key == "restartcount":
		d.container.RestartCount, d.state = number(e.value), nil
	case e.key == "limits":
		d.amounts, d.state = &d.spec.Resources.Limits, nil
	case e.key == "requests":
		d.amounts, d.state = &d.spec.Resources.Requests, nil
	case e.key == "image":
		d.spec.Image = e.value
	case d.amounts != nil && (e.key == "cpu" || strings.Contains(e.key, "/")):
		*d.amounts = with(*d.amounts, corev1.ResourceName(e.key), parseAmount(e.value))
	case e.key == "environment", e.key == "environmentvariablesfrom":
		d.amounts, d.state = nil, nil
	default:
		return d.state != nil && d.state.take(e)
	}
	return true
}

func (s *State) take(e entry) bool {
	switch {
	case e.key == "reason" && s.Waiting != nil:
		s.Waiting.Reason = e.value
	case e.key == "message" && s.Waiting != nil:
		s.Waiting.Message = e.value
	case e.key == "started" && s.Running != nil:
		s.Running.StartedAt = parseTime(e.value)
	case s.Terminated == nil:
		return false
	case e.key == "reason":
		s.Terminated.Reason = e.value
	case e.key == "exitcode":
		s.Terminated.ExitCode = number(e.value)
	case e.key == "finished":
		s.Terminated.FinishedAt = parseTime(e.value)
	default:
		return false
	}
	return true
}
