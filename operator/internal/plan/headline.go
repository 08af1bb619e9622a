package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// kubectl shows only the first line of the last condition, so that line ends with why the job does not advance,
// or else with what it has been through.

var headlined = regexp.MustCompile(` (Invalid|Blocked|Stalled|Waiting|Attempts) \(\w*\): .*$`)

func withoutHeadlines(conditions []v1.Condition) []v1.Condition {
	for i := range conditions {
		if !isNote(conditions[i].Type) {
			conditions[i].Message = headlined.ReplaceAllString(conditions[i].Message, "")
		}
	}
	return conditions
}

func (d *draft) headline() string {
	for _, t := range []v1.ConditionType{v1.Invalid, v1.Blocked, v1.Stalled} {
		if d.status.Is(t) && !d.status.Finished() {
			return " " + noteLine(*d.status.Condition(t))
		}
	}
	if d.waiting != nil {
		return " " + noteLine(v1.Condition{Type: "Waiting", Reason: d.waiting.Reason, Message: tidy(d.waiting.Message)})
	}
	if c := d.status.Condition(v1.Attempts); c != nil {
		return " " + noteLine(*c)
	}
	return ""
}

func until(start instant, grace time.Duration) string {
	return start.plus(grace).UTC().Format(time.RFC3339)
}

// awaited says what a sound job is waiting out, if anything.
func awaited(v *view, l ledger, all replicas) *Cause {
	if dead := all.where(undecided); len(dead) > 0 {
		return &Cause{"PeerGrace", fmt.Sprintf("%s, and the other members have until %s to show a cause.",
			describe(v, dead.first()), until(l.MemberFailedAt, v.spec.PeerGrace))}
	}
	for _, r := range all.where(inState(running, pending)) {
		if note, noted := l.Exits[r.pod.Name]; noted && r.sidecars.timed {
			return &Cause{"SidecarGrace", fmt.Sprintf("%s has exited with code %d in pod %s, whose other containers have until %s to end.",
				v1.ContainerName, note.Code, r.pod.Name, until(note.At, *v.spec.SidecarGrace))}
		}
		if names := namesOf(awaitedSidecars(v, r.pod)); r.finishing && len(names) > 0 {
			text := fmt.Sprintf("%s has succeeded in pod %s, which waits until %s ends or is idle.",
				v1.ContainerName, r.pod.Name, strings.Join(names, " and "))
			return &Cause{"SidecarGrace", r.sidecars.explained(text)}
		}
		if silent(v, r.pod) {
			node := cmp.Or(r.pod.Spec.NodeName, "unknown")
			return &Cause{"LostNodeGrace", fmt.Sprintf("node %s does not report on pod %s.", node, r.pod.Name)}
		}
	}
	switch {
	case all.some(func(r replica) bool { return r.state == absent && l.delays(v, r.slot) }):
		return &Cause{"RestartBackoff", "the next pod is created at " + until(l.RetryAt, 0) + "."}
	case l.LeaderDoneAt != 0 && v.spec.StragglerGrace != nil:
		end := until(l.LeaderDoneAt, *v.spec.StragglerGrace)
		return &Cause{"StragglerGrace", "the chief has succeeded, and the workers have until " + end + "."}
	case l.LeaderDoneAt != 0:
		return &Cause{"StragglerGrace", "the chief has succeeded, and successPolicy AllWorkers waits for the workers."}
	}
	return nil
}
