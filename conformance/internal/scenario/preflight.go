package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Preflight checks that the operator starts and acts at all, and that the cluster lets it. One that does not would
// pass some specs by doing nothing and fail the rest, and neither would say anything about its faults.
// It returns warnings of what stands in the way of only some specs.
func Preflight(ctx context.Context, config Config) (warnings []string, err error) {
	result := Run(ctx, config, requirement.Requirement{ID: "preflight", Profile: requirement.Base}, func(s *Scenario) {
		s.Use(Pruning())
		if !s.Has(site.NoAdmission) {
			s.Use(Admission()) // So that a refusal by the site's own policy is shown.
		}
		patience := s.Timeouts.Act
		if !s.Has(site.Restarts) {
			patience = s.Timeouts.Start // Nobody has waited for it yet, and a new pod may be waiting out its predecessor's lease.
		}
		job := s.Submit(TFJob().Chief().Workers(1))
		if !job.becomes(gomega.Not(HaveNoPods()), patience) {
			s.errorf("the operator never acted: it made no pod for a plain job in %s%s",
				patience.Round(time.Second), s.evidenceAgainstCluster())
		}
		s.awaitFaketf(job)
		if !s.Has(site.PromptNode) {
			if err := s.reachFaketf(job); err != nil {
				warnings = append(warnings, fmt.Sprintf("Specs that steer a process will give errors, "+
					"since the API server's pod proxy does not reach faketf: %v\n"+
					"The user needs pods/proxy, and firewalls, security groups and NetworkPolicies must let the control plane "+
					"reach pods on TCP port %d, and on the next few for sidecars.", err, faketf.DefaultControlPort))
			}
		}
		// A job that does not get to Running with nothing in the way is for the specs to judge.
		if !job.becomes(BeRunning(), s.Timeouts.Act) && site.Hindrance(withoutEvents(s.History()), s.stage.Operator().Log()) != "" {
			s.errorf("the operator could not bring a plain job to Running%s", s.evidenceAgainstCluster())
		}
		if hindrance := s.hindrance(); hindrance != "" {
			warnings = append(warnings, "The operator serves a plain job, but "+hindrance+". That may be the cause of failures below.")
		}
	})
	if result.Outcome != report.Passed {
		return nil, errors.New(result.Message)
	}
	return warnings, nil
}

// withoutEvents leaves out the one denial that holds up no job.
func withoutEvents(h history.History) history.History {
	return slices.DeleteFunc(slices.Clone(h), func(r history.Record) bool { return r.Request != nil && r.Request.Resource == "events" })
}

func (j *Job) becomes(state Matcher, patience time.Duration) bool {
	for clock := j.s.operatorClock(inTransit, j.s.Timeouts.Start); !j.Peek().Satisfies(state); j.s.pause(clock.stopwatch) {
		if clock.elapsed() > patience {
			return false
		}
	}
	return true
}

// hindrance says what the cluster has denied the operator, if anything.
func (s *Scenario) hindrance() string {
	return site.Hindrance(s.recorder.History(), s.stage.Operator().Log())
}

// evidenceAgainstCluster ends a sentence about an operator that does not work.
func (s *Scenario) evidenceAgainstCluster() (text string) {
	if hindrance := s.hindrance(); hindrance != "" {
		text = ", because " + hindrance + ". A target file can add grants, and --kubernetes-version chooses an older API"
	}
	if log := s.stage.Operator().Log(); log != "" {
		return text + "\n" + site.LogTail(log)
	}
	return text + "\nIt must be installed, and serve every namespace."
}

// awaitFaketf shows that the cluster can run the image, and gives it time to pull that.
func (s *Scenario) awaitFaketf(job *Job) {
	for watch := s.spec.pace.stopwatch(); !slices.ContainsFunc(job.Peek().Pods, isRunning); s.pause(watch) {
		for _, pod := range job.Peek().Pods {
			hopeless := pod.Status.Phase == corev1.PodFailed || strings.HasPrefix(waitingReason(pod), "ImagePullBackOff")
			if hopeless || watch.elapsed() > 4*s.Timeouts.Start {
				s.errorf("the cluster did not run a pod of the image %s: %s", s.Image(), waitingReason(pod))
			}
		}
		if watch.elapsed() > 5*s.Timeouts.Start {
			s.errorf("the operator removed the pods of a plain job")
		}
	}
}

// reachFaketf tries the way by which specs steer their pods. A managed control plane often may not take it.
func (s *Scenario) reachFaketf(job *Job) error {
	const patience = 5 * time.Second // No verdict rests on it, so it is not stretched.
	for watch := s.spec.pace.stopwatch(); ; s.pause(watch) {
		s.awaitFaketf(job)
		pods := job.Peek().Pods
		at := slices.IndexFunc(pods, isRunning)
		if at < 0 {
			continue
		}
		err := Replica{job: job, container: MainContainer}.call(pods[at], func(ctx context.Context, c faketf.Control) error {
			_, err := c.State(ctx)
			return err
		})
		if err == nil || watch.elapsed() > patience {
			return err
		}
	}
}
