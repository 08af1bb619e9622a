package run

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	tick = 50 * time.Millisecond
	// After probeAfter with no progress in the API the processes are asked for theirs, and after noticeAfter the user is told.
	probeAfter, noticeAfter = 2 * time.Second, 5 * time.Second
	// Patience is how long a run with no timeout goes on with no progress, beyond the pauses in its script.
	Patience = 30 * time.Second
	// An operator has resumeAfter to show that a job is suspended.
	resumeAfter = 2 * time.Second
	// The clean-up after the verdicts is over once nothing has changed for settled, or after cleanUp.
	settled, cleanUp = 300 * time.Millisecond, 3 * time.Second
)

// wait returns once every job has ended or has passed through the expected state, or with the reason for giving up.
func (p *player) wait(ctx context.Context) (gaveUp string, err error) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	started, progress, resumed := time.Now(), 0, map[string]bool{}
	// Ticks are counted, so that time in which this process did not run is not held against the job.
	for idle := time.Duration(0); ; idle += tick {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-ticker.C:
		}
		if err := cmp.Or(p.lab.Err(), p.lab.Operator.Err()); err != nil {
			return "", err
		}
		open := p.open()
		if len(open) == 0 {
			p.awaitCleanUp(ctx)
			return "", nil
		}
		if p.passing() && len(p.injector.unplayed()) == 0 && !slices.ContainsFunc(p.jobs, func(j job) bool { return !p.meets(j) }) {
			return "", nil
		}
		if refusal := p.observer.refusal(open[0]); refusal != "" && len(open) == 1 {
			return "Gave up, since the API server will refuse this every time: " + refusal, nil
		}
		for _, j := range open {
			state := p.observer.state(j)
			due := state.Job.Status.Is(history.Suspended) || time.Since(started) > resumeAfter
			if state.Job.Suspend && p.Expect != history.Suspended && !resumed[state.UID] && due {
				resumed[state.UID] = true
				if err := p.resume(ctx, j); err != nil {
					return "", err
				}
			}
		}
		if idle > 0 && idle%probeAfter == 0 {
			p.probeSteps(ctx, open)
		}
		if now, _ := p.observer.activity(); now > progress {
			progress, idle = now, 0
		}
		switch patience := Patience + p.pause; {
		case p.Timeout > 0 && time.Since(started) >= p.Timeout:
			return fmt.Sprintf("Gave up at the --timeout of %s.", p.Timeout), nil
		case p.Timeout == 0 && idle >= patience:
			return fmt.Sprintf("Gave up after %s with no progress. "+
				"If a timer of the job or the operator is to end it, --timeout waits longer.", patience.Round(time.Second)), nil
		case idle == noticeAfter && p.Exec == nil, idle == Patience/2 && p.Exec != nil: // Importing TensorFlow takes seconds.
			for _, line := range p.diagnose(ctx, open) {
				p.observer.note("no progress", line)
			}
		}
	}
}

// open returns the jobs that may yet end.
func (p *player) open() []job {
	return slices.DeleteFunc(slices.Clone(p.jobs), func(j job) bool {
		state := p.observer.state(j)
		return state.Job.Status.Finished() || state.Change == history.Deleted
	})
}

func (p *player) awaitCleanUp(ctx context.Context) {
	for end := time.Now().Add(cleanUp); ctx.Err() == nil && time.Now().Before(end); time.Sleep(tick) {
		if _, changed := p.observer.activity(); time.Since(changed) > settled {
			return
		}
	}
}

// loopback never goes through a proxy from the environment.
var loopback = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// ask reports false for a pod with no process that answers.
func (p *player) ask(ctx context.Context, pod seen) (faketf.State, bool) {
	url, err := p.lab.Node.ControlURL(pod.namespace, pod.Name, "")
	if err != nil || p.Exec != nil || pod.Pod.Phase != string(corev1.PodRunning) {
		return faketf.State{}, false
	}
	state, err := faketf.NewControl(url, loopback).State(ctx)
	return state, err == nil
}

// probeSteps counts as progress a step beyond any that was seen of the job.
func (p *player) probeSteps(ctx context.Context, jobs []job) {
	for _, j := range jobs {
		for _, pod := range p.observer.podsOf(j) {
			if state, ok := p.ask(ctx, pod); ok && state.Step > p.steps[pod.Owner] {
				p.steps[pod.Owner] = state.Step
				p.observer.reach(fmt.Sprint(pod.Owner, " step ", state.Step))
				break
			}
		}
	}
}

// diagnose says what each job and its pods are doing. Pods that do the same share a line.
func (p *player) diagnose(ctx context.Context, jobs []job) []string {
	var lines []string
	for _, j := range jobs {
		state, pods := p.observer.state(j), p.observer.podsOf(j)
		var facts []string
		for _, c := range state.Job.Status.Conditions {
			if c.Status == "True" && c.Type != tfjob.Ledger && (c.Type != history.Created || len(state.Job.Status.Conditions) == 1) {
				facts = append(facts, describeCondition(c))
			}
		}
		if len(state.Job.Status.Conditions) == 0 {
			facts = append(facts, "the operator has given it no status")
		}
		if len(pods) == 0 {
			facts = append(facts, "it has no pods")
		}
		if seconds, found, _ := unstructured.NestedInt64(j.Object, "spec", "runPolicy", "activeDeadlineSeconds"); found {
			facts = append(facts, fmt.Sprintf("its deadline is %s after its start", time.Duration(seconds)*time.Second))
		}
		lines = append(lines, state.label+": "+strings.Join(facts, "; "))

		var doings []string
		names := map[string][]string{}
		for _, pod := range pods {
			doing := describePod(pod.Object)
			if process, ok := p.ask(ctx, pod); ok {
				doing += "; " + describeProcess(process)
			} else if sidecars := lingering(pod.Pod); sidecars != "" {
				doing += "; " + sidecars
			}
			if names[doing] == nil {
				doings = append(doings, doing)
			}
			names[doing] = append(names[doing], pod.label)
		}
		for _, doing := range doings {
			who := names[doing][0]
			if more := len(names[doing]) - 1; more > 0 {
				who += fmt.Sprintf(" and %d more", more)
			}
			lines = append(lines, who+": "+doing)
		}
	}
	return lines
}
