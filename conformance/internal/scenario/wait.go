package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

const pollInterval = 40 * time.Millisecond

// probe looks once, and returns nil if all is as it should be.
type probe func() *report.Failure

func probeOf(expected string, check func() error) probe {
	return func() *report.Failure {
		if err := check(); err != nil {
			return &report.Failure{Expected: expected, Seen: err.Error()}
		}
		return nil
	}
}

// Eventually fails unless check returns nil within Timeouts.Act. Its error says what was seen.
func (s *Scenario) Eventually(expected string, check func() error) {
	s.eventually(s.Timeouts.Act, false, probeOf(expected, check))
}

// Given is Eventually for a state that the spec only starts from.
func (s *Scenario) Given(expected string, check func() error) {
	s.eventually(s.Timeouts.Act, true, probeOf(expected, check))
}

// Consistently fails unless check returns nil throughout a quiet window.
func (s *Scenario) Consistently(expected string, check func() error) {
	s.consistently(s.Timeouts.Quiet, probeOf(expected, check))
}

// WhileBusy is Eventually for load: the timeout starts again whenever the operator gets a write through,
// so it judges no speed. Ten timeouts in all bound an operator that writes in circles.
func (s *Scenario) WhileBusy(expected string, check func() error) {
	look := probeOf(expected, check)
	progress := func() int {
		requests := RequestsIn(s.recorder.History())
		return len(slices.DeleteFunc(requests, func(r history.Request) bool { return !r.IsWrite() || !r.Succeeded() }))
	}
	s.sync()
	for whole := s.spec.pace.stopwatch(); look() != nil && whole.elapsed() < 10*s.Timeouts.Act; {
		before := progress()
		s.eventually(s.Timeouts.Act, false, func() *report.Failure {
			if progress() > before {
				return nil
			}
			return look()
		})
		s.pause(s.spec.pace.stopwatch())
	}
	s.expect(look)
}

func (s *Scenario) expect(look probe) {
	s.sync()
	if failure := look(); failure != nil {
		s.FailWith(*failure)
	}
}

func (s *Scenario) eventually(timeout time.Duration, precondition bool, look probe) {
	if failure := s.await(timeout, look); failure != nil {
		failure.Precondition = precondition
		s.FailWith(*failure)
	}
}

// await returns what was still amiss at the timeout, unless the machine is to blame for that.
func (s *Scenario) await(timeout time.Duration, look probe) *report.Failure {
	s.sync()
	clock := s.operatorClock(onTimer, 2*s.Timeouts.Start)
	watch, latencyBefore := clock.stopwatch, s.spec.pace.latency.sum()
	for training := s.training(); training.deduct(clock.elapsed()) < timeout; {
		if look() == nil {
			return nil
		}
		s.pause(watch)
	}
	s.sync() // Our own view may be what lags.
	failure := look()
	if failure != nil {
		if lost := max(watch.lost(), s.spec.pace.latency.sum()-latencyBefore); lost > timeout/3 {
			s.starved(lost)
		}
		failure.Expected += " within " + timeout.String()
	}
	return failure
}

func (s *Scenario) consistently(window time.Duration, look probe) {
	s.sync()
	hold := func() {
		if failure := look(); failure != nil {
			failure.Expected += " for " + window.String()
			s.FailWith(*failure)
		}
	}
	for clock := s.operatorClock(inTransit, s.Timeouts.Act); clock.elapsed() < window; s.pause(clock.stopwatch) {
		hold()
	}
	s.awaitQueue(hold)
	s.expect(look)
}

// waitQuietWindow lets one pass, and asserts only that the operator keeps running.
func (s *Scenario) waitQuietWindow() {
	s.consistently(s.Timeouts.Quiet, func() *report.Failure { return nil })
}

func (s *Scenario) pause(watch stopwatch) {
	s.checkHealth()
	if watch.lost() > s.Timeouts.Start {
		s.starved(watch.lost())
	}
	interval := pollInterval
	if !s.Has(site.PromptNode) {
		interval *= 3 // Some looks go through the API server.
	}
	select {
	case <-s.spec.ctx.Done():
	case <-time.After(interval):
	}
}

func (s *Scenario) starved(lost time.Duration) {
	s.errorf("the machine is too busy for a verdict: %s of a wait were lost; lower --parallel or raise --time-scale",
		lost.Round(time.Second))
}

// sync lets our view catch up with the server, so that an assertion never reads what precedes the last action.
func (s *Scenario) sync() {
	s.begin()
	ctx, cancel := s.Context()
	defer cancel()
	started := time.Now()
	s.Must(s.world.sync(ctx), "reading the namespace")
	s.catchUpOnRequests()
	s.spec.pace.took(time.Since(started), time.Second)
}

// EventuallyQuiet fails unless the operator comes to make no request at all for a quiet window.
func (s *Scenario) EventuallyQuiet() {
	s.Need(site.RequestLog)
	s.awaitQuiet(false)
}

// Settle is EventuallyQuiet for a state that the spec only starts from.
// With no log of requests it is a quiet window, whatever happens in it.
func (s *Scenario) Settle() {
	if s.Has(site.RequestLog) {
		s.awaitQuiet(true)
	} else {
		s.waitQuietWindow()
	}
}

// awaitQuiet counts a shared operator's silence only if nothing of ours was waiting in its queue.
func (s *Scenario) awaitQuiet(precondition bool) {
	const rounds = 8 // A chain of reconciles that ends is shorter.
	s.begin()
	first := len(RequestsIn(s.recorder.History()))
	for range rounds {
		heard := s.awaitSilence(precondition)
		if !s.queuesBehindOthers() {
			return
		}
		s.awaitQueue(func() {})
		if len(RequestsIn(s.History())) == heard {
			return
		}
	}
	seen := Tally(RequestsIn(s.recorder.History())[first:])
	s.FailWith(report.Failure{Object: "the operator", Expected: "to fall silent", Seen: seen, Precondition: precondition})
}

// awaitSilence waits for a quiet window with no request, and returns how many came before it.
func (s *Scenario) awaitSilence(precondition bool) int {
	first := len(RequestsIn(s.recorder.History()))
	last, silence := first, s.spec.pace.stopwatch()
	s.eventually(s.Timeouts.Act, precondition, func() *report.Failure {
		requests := RequestsIn(s.recorder.History())
		if len(requests) > last || s.world.pendingWork() == inTransit {
			last, silence = len(requests), s.spec.pace.stopwatch()
		}
		if silence.elapsed() >= s.Timeouts.Quiet {
			return nil
		}
		return &report.Failure{Object: "the operator", Expected: "to fall silent", Seen: Tally(requests[first:])}
	})
	return last
}

// RequestsAfter runs action, waits out a quiet window, and returns the operator's requests in that time.
func (s *Scenario) RequestsAfter(action func()) []history.Request {
	first := len(RequestsIn(s.History()))
	action()
	s.waitQuietWindow()
	return RequestsIn(s.History())[first:]
}

// Tally describes requests by how often each was made.
func Tally(requests []history.Request) string {
	counts := map[string]int{}
	var names []string
	for _, r := range requests {
		if r.Resource == "events" {
			r.Name = ""
		}
		counts[r.String()]++
		if counts[r.String()] == 1 {
			names = append(names, r.String())
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return counts[b] - counts[a] })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d × %s", counts[name], name)
	}
	return fmt.Sprintf("%d requests (%s)", len(requests), abridge(names))
}

func abridge(items []string) string {
	const most = 8
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// LongWait is how much real time the specs of patience let pass: over a minute, and in a thorough run a quarter of an hour.
// The result of a spec that asks states it.
func (s *Scenario) LongWait() time.Duration {
	s.spec.longWait = 70 * time.Second
	if s.Thorough() {
		s.spec.longWait = 15 * time.Minute
	}
	return s.spec.longWait
}
