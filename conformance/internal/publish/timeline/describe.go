package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// tones colours job conditions and pod phases, which share their words.
var tones = map[string]Tone{
	history.Running: Active, history.Succeeded: Good, history.Failed: Bad,
	history.Restarting: Warning, history.Suspended: Warning,
}

// describeJob names every lifecycle condition that holds, so that a contradiction between two shows.
func describeJob(job history.JobState) Item {
	var states, details []string
	item := Item{Tone: Neutral}
	for _, c := range job.Status.Conditions {
		switch tone, lifecycle := tones[c.Type]; {
		case c.Status != "True" || c.Type == history.Created:
		case lifecycle:
			states, item.Tone = append(states, c.Type), tone
		default:
			details = append(details, "also "+c.Type)
		}
	}
	if len(states) == 0 && job.Status.Is(history.Created) {
		states = []string{history.Created}
	}
	item.Label = cmp.Or(strings.Join(states, " + "), "no condition")

	if job.Suspend {
		details = append(details, "spec says suspend")
	}
	for _, role := range slices.Sorted(maps.Keys(job.Status.Replicas)) {
		c := job.Status.Replicas[role]
		details = append(details, fmt.Sprintf("%s: %d active, %d succeeded, %d failed", role, c.Active, c.Succeeded, c.Failed))
	}
	if n := len(job.Status.Conditions); n > 0 {
		last := job.Status.Conditions[n-1]
		details = append(details, cmp.Or(last.Reason, last.Type)+": "+last.Message)
	}
	item.Detail = strings.Join(details, "; ")
	return item
}

func describePod(pod history.PodState) Item {
	item := Item{Tone: cmp.Or(tones[pod.Phase], Neutral), Label: strings.TrimSpace(pod.Phase + " " + pod.Reason)}
	var details []string
	if pod.Ready {
		details = append(details, "ready")
	}
	for _, c := range pod.Containers {
		var facts []string
		if c.ExitCode != nil {
			facts = append(facts, fmt.Sprint("exit ", *c.ExitCode))
		}
		if c.Reason != "" {
			facts = append(facts, c.Reason)
		}
		if c.Restarts > 0 {
			facts = append(facts, fmt.Sprint("restart ", c.Restarts))
		}
		if len(facts) > 0 {
			details = append(details, c.Name+": "+strings.Join(facts, ", "))
		}
	}
	item.Detail = strings.Join(details, "; ")
	return item
}

func describeEvent(event history.EventState) Item {
	item := Item{Tone: Neutral, Label: event.Reason, Detail: event.Message}
	if event.Type == "Warning" {
		item.Tone = Warning
	}
	return item
}

func describeRequest(r history.Request) Item {
	name := r.Name
	r.Name = ""
	item := Item{Tone: Neutral, Label: r.String(), Detail: name}
	if r.GraceSeconds != nil {
		item.Detail += fmt.Sprintf(", with a grace period of %d s", *r.GraceSeconds)
	}
	switch {
	case r.Injected:
		item.Tone, item.Label = Fault, fmt.Sprintf("%s: %d, injected", item.Label, r.Code)
	case r.Code == 0:
		item.Tone, item.Label = Warning, item.Label+": no answer"
	case !r.Succeeded():
		item.Tone, item.Label = Warning, fmt.Sprintf("%s: %d %s", item.Label, r.Code, http.StatusText(r.Code))
	case r.IsWrite():
		item.Tone = Active
	}
	return item
}

func requestLane(r history.Request) string {
	switch {
	case r.IsLock():
		return operatorName(r.Copy) + " lock"
	case r.IsWrite():
		return operatorName(r.Copy) + " writes"
	}
	return operatorName(r.Copy) + " reads"
}

// operatorName matches the name of that copy's log.
func operatorName(index int) string {
	if index == 0 {
		return "operator"
	}
	return fmt.Sprint("operator-", index)
}
