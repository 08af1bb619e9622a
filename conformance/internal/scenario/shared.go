package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/installed"
	"github.com/tfjoblab/tfjoblab/conformance/internal/requirement"
)

// shared is a scenario's hold on an installed operator that the run controls.
type shared struct {
	stay *installed.Stay
	down bool

	// mu keeps news in order.
	mu      sync.Mutex
	crash   string
	stalled bool
}

// Switches returns those of a scenario's features that the operator must be started with.
func (c Config) Switches(features []requirement.Profile) []requirement.Profile {
	return slices.DeleteFunc(slices.Clone(requirement.Profiles), func(p requirement.Profile) bool {
		_, switched := c.Target.Modes[p]
		return !switched || !slices.Contains(features, p)
	})
}

// enter waits for the scenario's turn at the installed operator.
func (s *Scenario) enter() {
	config := s.spec.config
	wanted := installed.Setup{Modes: config.Switches(s.setup.modes), Env: s.setup.env}
	if len(wanted.Modes)+len(wanted.Env) > 0 {
		s.need(reconfiguring)
	}
	for _, mode := range wanted.Modes {
		if strings.Contains(fmt.Sprint(config.Target.Modes[mode]), "${namespace}") {
			s.need(ownOperator)
		}
	}
	if config.Broker == "" {
		return
	}
	defer s.spec.queued(time.Now())
	stay, err := installed.Enter(s.spec.ctx, config.Broker, installed.Guest{Requirement: s.spec.requirement.ID, Namespace: s.Namespace, Setup: wanted})
	s.must(err, "waiting for the operator")
	s.shared, s.stopwatch = &shared{stay: stay}, s.spec.pace.stopwatch()
	s.stops = append(s.stops, stay.Leave)
}

// followOperator keeps the history abreast of what the installed operator does.
func (s *Scenario) followOperator() {
	ctx, stop := context.WithCancel(s.spec.ctx)
	s.stops = append(s.stops, stop)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(pollInterval) {
			if err := s.readNews(ctx, false); err != nil && ctx.Err() == nil {
				s.noteTrouble(err)
				return
			}
		}
	}()
}

func (s *Scenario) readNews(ctx context.Context, flush bool) error {
	if s.shared == nil {
		return nil
	}
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	news, err := s.shared.stay.News(ctx, flush)
	for _, record := range news.Records {
		s.recordFromProxy(record)
	}
	if err == nil {
		s.shared.crash, s.shared.stalled = news.Crash, news.Stalled
	}
	return err
}

// catchUpOnRequests makes an audit log as prompt as a proxy.
func (s *Scenario) catchUpOnRequests() {
	ctx, cancel := s.bounded()
	defer cancel()
	s.must(s.readNews(ctx, true), "reading the audit log")
}

func (o *shared) trouble() (crash string, stalled bool) {
	if o == nil {
		return "", false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.crash, o.stalled
}

// turnOperator returns once the installed operator is up or down, which waits until no other scenario is at work.
func (s *Scenario) turnOperator(up bool) {
	defer s.spec.queued(time.Now())
	s.must(s.shared.stay.Await(s.spec.ctx, up), "waiting for the operator")
	s.shared.down = !up
	s.catchUpOnRequests()
	s.checkHealth()
}

// awaitInstalledWebhook waits out the time in which an operator that has just started is not yet behind its Service.
func (s *Scenario) awaitInstalledWebhook() {
	canary, err := s.build(TFJob().GenerateName("canary-").Workers(1))
	s.must(err, "building a job")
	for watch := s.spec.pace.stopwatch(); ; s.pause(watch) {
		ctx, cancel := s.bounded()
		err := s.api.Create(ctx, canary.DeepCopy(), client.DryRunAll)
		cancel()
		if err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return
		}
		if watch.elapsed() > 2*s.Timeouts.Start {
			s.must(err, "waiting for the operator's webhook")
		}
		time.Sleep(time.Second / 2)
	}
}

// checkServing comes before any failure under an operator that serves others too. They may have wedged it or
// swamped it, so the failure stands only if it promptly takes up a plain job now.
func (s *Scenario) checkServing() {
	if crash, _ := s.shared.trouble(); crash != "" || s.spec.config.Alone || s.shared != nil && s.shared.down {
		return
	}
	probe, err := s.build(TFJob().GenerateName("probe-").Workers(1).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "tfjoblab.io/probe"}}
	}))
	s.must(err, "building a job")
	s.Step("see whether the operator still serves jobs")
	ctx, cancel := s.bounded()
	defer cancel()
	if s.api.Create(ctx, probe) == nil {
		job := &Job{Name: probe.GetName(), UID: probe.GetUID(), s: s}
		for watch := s.spec.pace.stopwatch(); watch.elapsed() < s.Timeouts.Act/2 && ctx.Err() == nil; time.Sleep(pollInterval) {
			if now := job.peek(); len(now.Pods)+len(now.PodGroups)+len(now.Status.Conditions) > 0 {
				return
			}
		}
	}
	if s.shared != nil {
		s.must(s.shared.stay.Stalled(s.spec.ctx), "reporting a stalled operator")
	}
	s.errorf("the operator did not take up a plain job either, and it serves others, so the cause may lie outside this spec")
}
