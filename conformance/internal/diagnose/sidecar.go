package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

func (e *exam) sidecars() {
	lingering := func(p *dump.Pod) (all []dump.Container) {
		exit, policy := p.Training().State.Terminated, e.policyOf(p)
		if !p.Live() || exit == nil || policy == tfjob.Always ||
			exit.ExitCode != 0 && (policy == tfjob.OnFailure || p.Training().RestartCount > 0) {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(p.Containers), func(c dump.Container) bool { return c.Init || c.State.Running == nil })
	}
	held := e.pods(func(p *dump.Pod) bool { return len(lingering(p)) > 0 })
	if len(held) == 0 {
		e.partlyReady()
		return
	}
	exitOf := func(p *dump.Pod) *dump.Exit { return p.Training().State.Terminated }
	first := held[max(0, slices.IndexFunc(held, func(p *dump.Pod) bool { return exitOf(p).ExitCode != 0 }))]
	exit, sidecar := exitOf(first), lingering(first)[0]
	does := e.activity(first, sidecar)
	// A proxy never ends by itself. Any other sidecar may still upload, and tfjoblab's operator sees to those that do not.
	endless := isProxy(sidecar) || does.level == idle
	f := Finding{
		Summary: "Training has ended in a pod, but a sidecar keeps that pod running.", Next: e.logOf(first, sidecar),
		Certainty: certainIf(e.age(exit.FinishedAt.Time) >= overdue && (endless || exit.ExitCode != 0)),
		Evidence: each(held, func(p *dump.Pod) string {
			return fmt.Sprintf("runs %s, though %s %s, %s.", lingering(p)[0].Name, p.Trainer, describeExit(exitOf(p)),
				e.ago(exitOf(p).FinishedAt.Time))
		}),
	}
	normal := time.Duration(0)
	switch {
	case e.ours() && exit.ExitCode == 0 && !endless:
		normal = 3 * e.idleGrace() // It waits for as long as the sidecar may be at work.
	case e.ours(), strings.HasPrefix(sidecar.Name, "metrics-"): // Katib's collector ends once it has reported.
		normal = overdue + time.Minute
	}
	if exit.ExitCode != 0 {
		f.Summary, f.Next = "A replica has crashed, but a sidecar keeps its pod running.", e.logOf(first, first.Training())
		f.Evidence = append(f.Evidence, e.logExcerpt(first, first.Trainer)...)
		if !exit.FinishedAt.IsZero() && e.age(exit.FinishedAt.Time) < normal {
			e.note("has a replica that crashed: in %s, %s %s, and %s keeps the pod running. See `%s`.",
				first.Name, first.Trainer, describeExit(exit), sidecar.Name, f.Next)
			return
		}
	} else if !endless && does.level == working || !e.lasted(exit.FinishedAt.Time, normal, "has a sidecar that runs on after training") {
		return
	}
	if f.Certainty == Suspected && !endless {
		f.Settle = e.activityCommand() + later
	}
	if exit.ExitCode != 0 || slices.ContainsFunc(held, e.leads) {
		held = e.idleBeside(held)
	}
	e.report(sidecarLingers, exit.FinishedAt.Time, held, f)
}

// partlyReady is all that a table shows of a program that has ended beside a sidecar.
func (e *exam) partlyReady() {
	pods := e.pods(func(p *dump.Pod) bool { return p.PartlyReady && !e.accounted[p] && e.age(p.Created) >= overdue })
	if len(pods) > 0 {
		e.report(sidecarLingers, time.Time{}, pods, Finding{
			Summary: "One container of a pod seems to have ended, while another keeps that pod running.", Certainty: Suspected,
			Evidence: each(pods, func(*dump.Pod) string { return "is Running with only some of its containers ready." }),
			Next:     e.describePod(pods[0].Name),
		})
	}
}
