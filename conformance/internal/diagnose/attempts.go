package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
)

// These read what tfjoblab's operator keeps of the pods that a job has lost, which outlasts their events and their logs.

// lossKinds holds the causes of an attempt that can make a loop. A peer's exit is an effect, and a stall has its own finding.
var lossKinds = map[string]loop{
	"Failed": failingLoop, "OOMKilled": oomLoop, "Rejected": rejectedLoop,
	"Evicted": stoppedLoop, "Preempted": stoppedLoop, "Deleted": stoppedLoop, "NodeLost": stoppedLoop,
}

func (e *exam) attempts() []dump.Attempt {
	if e.Attempts == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.Attempts.Kept), func(a dump.Attempt) bool { return lossKinds[a.Cause] == loop{} })
}

// streak returns the latest attempts of the pod that was lost last, as far back as they are of one kind and follow closely.
func (e *exam) streak(until time.Time) (streak []dump.Attempt) {
	next := until
	for _, a := range slices.Backward(e.attempts()) {
		if len(streak) > 0 && a.Pod != streak[0].Pod {
			continue
		}
		if next.Sub(a.At.Time) >= backoffReset || len(streak) > 0 && lossKinds[a.Cause] != lossKinds[streak[0].Cause] {
			break
		}
		streak, next = slices.Insert(streak, 0, a), a.At.Time
	}
	return streak
}

// loopByAttempts reports whether they show one.
func (e *exam) loopByAttempts() bool {
	streak := e.streak(e.Now)
	if len(streak) < oftenLost {
		return false
	}
	first, latest := streak[0], streak[len(streak)-1]
	// A container that crashes in place has its finding already.
	if p := e.podNamed(latest.Pod); p != nil && e.accounted[p] {
		return true
	}
	kind := lossKinds[latest.Cause]
	f := Finding{
		Summary: kind.summary, Workaround: kind.workaround, Next: e.kubectl("get", "configmap", e.Attempts.Name, "-o", "yaml"),
		Evidence: e.describeStreak(streak),
	}
	// A pod that runs may have got over the cluster's stops, or over its own once it has outlasted them all.
	outlasted := e.age(latest.At.Time) > latest.At.Sub(first.At.Time)
	if p := e.podNamed(latest.Pod); p != nil && running(p) && (outlasted || kind == stoppedLoop || e.worksAgain(p)) {
		f.Certainty = Suspected
	}
	e.report(kind.cause, first.At.Time, e.Pods, f)
	return true
}

func (e *exam) describeStreak(streak []dump.Attempt) []string {
	latest := streak[len(streak)-1]
	lines := []string{
		fmt.Sprintf("%s has been lost %d times in a row, last %s: %s", latest.Pod, len(streak), e.ago(latest.At.Time), clip(latest.Why)),
	}
	if latest.Node != "" && !slices.ContainsFunc(streak, func(a dump.Attempt) bool { return a.Node != latest.Node }) {
		lines = append(lines, "Each time it was on the node "+latest.Node+".")
	}
	return append(lines, e.attemptLogExcerpt(latest.Pod)...)
}

// attemptLogExcerpt quotes the log of a pod's latest attempt.
func (e *exam) attemptLogExcerpt(pod string) []string {
	for _, a := range slices.Backward(e.attempts()) {
		if a.Pod == pod && a.LogExcerpt != "" {
			return []string{fmt.Sprintf("The log that %s left %s has: %s", pod, e.ago(a.At.Time), a.LogExcerpt)}
		}
	}
	return nil
}

// tellAttempts adds their totals to the first cause. Alone they are worth a note only where few jobs are asked about.
func (e *exam) tellAttempts() {
	summary := ""
	if e.Attempts != nil {
		summary = e.Attempts.Summary
	} else if c := e.said("Attempts"); c != nil {
		summary = c.Message
	}
	summary = strings.TrimSuffix(clip(summary), ".")
	switch {
	case summary == "":
	case len(e.findings) > 0:
		e.findings[0].Evidence = append(e.findings[0].Evidence, "So far the job has had "+summary+".")
	case len(e.dump.Jobs) < manyJobs:
		e.note("has had %s. See `%s`.", summary, e.kubectl("get", "configmap", e.Metadata.Name+"-attempts", "-o", "yaml"))
	}
}
