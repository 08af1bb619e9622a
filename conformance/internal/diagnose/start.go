package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

const startErrors = "pod-start-errors-invisible"

var (
	invalidJob    = situation("invalid-job", "invalid-spec-accepted-silently")
	noDecider     = fault("no-decider", "no-decider-never-ends")
	overQuota     = situation("quota", startErrors)
	podRefused    = situation("admission", startErrors)
	nameTooLong   = fault("service-refused", "name-too-long-for-children")
	badName       = fault("service-refused", "name-not-dns1035")
	unnamedPort   = fault("service-refused", "unnamed-port-breaks-service")
	imagePull     = situation("image-pull", startErrors)
	cannotRun     = situation("container-config", startErrors)
	unschedulable = situation("unschedulable", startErrors)
	noScheduler   = situation("no-scheduler", startErrors)
	stuckCreating = situation("stuck-creating", startErrors)
)

func (e *exam) invalid() {
	event := e.lastEvent(e.Metadata.Name, "TFJobFailedValidation", "InvalidTFJobSpec")
	switch note := e.operatorNote("Invalid"); {
	case note != "":
		e.reportInvalid(note)
	case e.Unreadable != "":
		e.reportInvalid(e.Unreadable + ", which no operator can read. Such a job can keep an operator from serving any other.")
	case event != nil && len(e.Pods) == 0:
		e.reportInvalid(e.describeEvent(event))
	case e.size(e.leader()) == 0:
		e.report(noDecider, e.Metadata.CreationTimestamp.Time, e.Pods, Finding{
			Summary: "The job can never end.", Evidence: []string{"It has no chief, master or worker, and only those decide a job's outcome."},
			Next: e.kubectl("delete", "tfjob", e.Metadata.Name),
		})
	}
}

func (e *exam) reportInvalid(why string) {
	e.report(invalidJob, e.Metadata.CreationTimestamp.Time, nil, Finding{
		Summary: "The job's spec is not valid.", Evidence: []string{clip(why)},
		Next: e.lint(),
	})
}

// missing counts the replicas that have no pod and have not ended.
func (e *exam) missing() int {
	active, succeeded, failed := e.counted("")
	if !e.podsKnown() {
		return e.total() - active - succeeded - failed
	}
	done := len(e.pods(func(p *dump.Pod) bool { return !unfinished(p) }))
	return e.total() - len(e.Pods) - max(0, succeeded+failed-done)
}

// refusal returns the words in which the API server last refused a kind of child, unless that has been overtaken.
func (e *exam) refusal(kind string) string {
	if note := e.operatorNote("Blocked"); strings.HasPrefix(note, "FailedCreate"+kind+":") {
		return clip(note)
	}
	event := e.lastEvent(e.Metadata.Name, "FailedCreate"+kind)
	if event == nil || e.ours() || strings.Contains(event.Message, "already exists") && event.Count < 5 {
		return "" // An operator whose cache lags tries to create what it has just created.
	}
	return e.describeEvent(event)
}

func (e *exam) refusals() {
	since, name := e.Metadata.CreationTimestamp.Time, e.Metadata.Name
	if why := e.refusal("Pod"); why != "" && e.missing() > 0 {
		evidence := []string{fmt.Sprintf("The job lacks %d of its %s.", e.missing(), printable.Count(e.total(), "pod")), why}
		e.refused("pod", why, since, evidence)
		return
	}
	why := e.refusal("Service")
	if why == "" || len(e.Services) >= e.total() {
		return
	}
	f := Finding{
		Summary: "The API server refuses the job's Services, so its replicas cannot find each other.", Evidence: []string{why},
		Next: e.lint(),
	}
	switch {
	case strings.Contains(why, "no more than 63"):
		e.report(nameTooLong, since, e.Pods, f)
	case strings.Contains(why, "DNS-1035"):
		e.report(badName, since, e.Pods, f)
	case strings.Contains(why, "spec.ports") && strings.Contains(why, "name: Required"):
		f.Next = e.kubectl("edit", "tfjob", name)
		e.report(unnamedPort, since, e.Pods, f)
	default:
		e.refused("Service", why, since, f.Evidence)
	}
}

func (e *exam) refused(kind, why string, since time.Time, evidence []string) {
	if strings.Contains(why, "exceeded quota") || strings.Contains(why, "failed quota") {
		e.report(overQuota, since, e.Pods, Finding{
			Summary: fmt.Sprintf("A ResourceQuota refuses the job's %ss.", kind), Evidence: evidence, Next: e.kubectl("describe", "resourcequota"),
		})
		return
	}
	next := e.kubectl("get", "events", "--field-selector", "type=Warning,involvedObject.name="+e.Metadata.Name)
	if strings.Contains(why, "is invalid") {
		next = e.lint()
	}
	e.report(podRefused, since, e.Pods, Finding{Summary: fmt.Sprintf("The API server refuses the job's %ss.", kind), Evidence: evidence, Next: next})
}

var (
	pullReasons  = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError", "RegistryUnavailable"}
	quietReasons = []string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}
	setUpEvents  = []string{"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "FailedMapVolume", "NetworkNotReady"}
)

// obstacle says what keeps a pod from starting. The cause is zero if nothing does.
func (e *exam) obstacle(p *dump.Pod) (c cause, certainty Certainty, why string) {
	for _, status := range containers(p) {
		if w := status.State.Waiting; w != nil && !slices.Contains(quietReasons, w.Reason) {
			if c = cannotRun; slices.Contains(pullReasons, w.Reason) {
				c = imagePull
			}
			return c, Confirmed, fmt.Sprintf("has the container %s in %s: %s", status.Name, w.Reason, clip(w.Message))
		}
	}
	if p.Status.Phase != corev1.PodPending || len(p.Spec.SchedulingGates) > 0 {
		return cause{}, "", ""
	}
	age := e.age(p.Metadata.CreationTimestamp.Time)
	if p.Spec.NodeName == "" {
		refusal, growing := p.Status.Conditions.Find("PodScheduled", "False"), e.lastEvent(p.Metadata.Name, "TriggeredScaleUp")
		switch {
		case inGang(p) && (e.found || age < prompt), growing != nil && e.age(growing.Last) < 15*time.Minute:
		case refusal != nil:
			return unschedulable, Confirmed, fmt.Sprintf("is %s: %s", refusal.Reason, clip(refusal.Message))
		case age >= time.Minute:
			return noScheduler, Suspected, fmt.Sprintf("was created %s for the scheduler %s, which has not said a word on it.",
				e.ago(p.Metadata.CreationTimestamp.Time), cmp.Or(p.Spec.SchedulerName, corev1.DefaultSchedulerName))
		}
		return cause{}, "", ""
	}
	if slices.ContainsFunc(containers(p), func(c dump.ContainerStatus) bool { return c.State.Running != nil || c.LastExit() != nil }) {
		return cause{}, "", ""
	}
	// A first mount often fails once, and a large image takes many minutes to pull.
	if event := e.lastEvent(p.Metadata.Name, setUpEvents...); event != nil && (event.Count > 2 || age >= prompt && event.Count > 1 || strings.Contains(event.Message, "not found")) {
		return stuckCreating, Confirmed, "has no container yet. " + e.describeEvent(event)
	}
	if e.age(p.LastChange()) >= 20*time.Minute {
		return stuckCreating, Suspected, fmt.Sprintf("was given its node %s, and has no container yet.", e.ago(p.LastChange()))
	}
	return cause{}, "", ""
}

func (e *exam) cannotStart() {
	for _, kind := range []struct {
		cause
		summary string
	}{
		{imagePull, "An image cannot be pulled."},
		{cannotRun, "A container cannot be created as it is configured."},
		{unschedulable, "No node can take a pod."},
		{noScheduler, "No scheduler seems to serve the job's pods."},
		{stuckCreating, "A pod's volumes or network cannot be set up."},
	} {
		stuck := e.pods(func(p *dump.Pod) bool { c, _, _ := e.obstacle(p); return live(p) && c == kind.cause })
		if len(stuck) == 0 {
			continue
		}
		f := Finding{Summary: kind.summary, Next: e.kubectl("describe", "pod", stuck[0].Metadata.Name)}
		f.Evidence = each(stuck, func(p *dump.Pod) string { _, _, why := e.obstacle(p); return why })
		if _, f.Certainty, _ = e.obstacle(stuck[0]); f.Certainty == Suspected {
			f.Settle = e.kubectl("get", "events", "--field-selector", "involvedObject.name="+stuck[0].Metadata.Name, "-o", "yaml")
		}
		e.report(kind.cause, stuck[0].Metadata.CreationTimestamp.Time, e.idleBeside(stuck), f)
	}
}

// idleBeside returns the pods that do no work while those do none. Dynamic workers train without each other, and all do without an evaluator.
func (e *exam) idleBeside(stuck []*dump.Pod) []*dump.Pod {
	if slices.ContainsFunc(stuck, func(p *dump.Pod) bool {
		return roleOf(p) != model.Evaluator && (roleOf(p) != model.Worker || !e.Spec.EnableDynamicWorker)
	}) {
		return e.Pods
	}
	return stuck
}
