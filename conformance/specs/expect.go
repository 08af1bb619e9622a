package specs

import (
	"errors"
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// submitAll returns the jobs that were not refused.
func submitAll(s *Scenario, manifests ...Manifest) (stored []*Job) {
	for _, manifest := range manifests {
		if job, refusal := s.TrySubmit(manifest); refusal == nil {
			stored = append(stored, job)
		}
	}
	return stored
}

// submitValid is Submit for a spec in which a refusal is the fault.
func submitValid(s *Scenario, manifest Manifest, options ...client.CreateOption) *Job {
	job, refusal := s.TrySubmit(manifest, options...)
	if refusal != nil {
		s.Fail("a valid job to be accepted", refusal.Error())
	}
	return job
}

func expectRefused(s *Scenario, what string, refusal error) {
	if refusal == nil {
		s.Fail(what+" to be refused", "it was accepted")
	}
}

// expectOfAll fails unless every job stays so for one quiet window.
func expectOfAll(s *Scenario, jobs []*Job, expected string, matchers ...Matcher) {
	if len(jobs) == 0 {
		return
	}
	s.Consistently(expected, func() (err error) {
		for _, job := range jobs {
			err = errors.Join(err, job.Check(matchers...))
		}
		return err
	})
}

// haveWarningUnlike holds once there is a Warning event for a reason that a job has had none for so far.
func haveWarningUnlike(usual *Job) Matcher {
	reasons := func(s Snapshot) sets.Set[string] {
		found := sets.New[string]()
		for _, event := range s.Events {
			if event.Type == corev1.EventTypeWarning {
				found.Insert(event.Reason)
			}
		}
		return found
	}
	known := reasons(usual.Snapshot())
	return To("have a Warning event that a sound job does not get", func(s Snapshot) bool { return !known.IsSuperset(reasons(s)) })
}

// complaints returns all that a stored job tells its user is wrong.
func complaints(s Snapshot) []string {
	var said []string
	if why := s.Status.Condition(history.Failed).Message; why != "" {
		said = append(said, why)
	}
	for _, event := range s.Events {
		if event.Type == corev1.EventTypeWarning {
			said = append(said, event.Reason+" "+event.Message)
		}
	}
	return said
}

func expectTouchToWriteNothing(s *Scenario, job *Job) {
	s.Settle()
	if writes := (Calls{Verb: Write}).Among(s.RequestsAfter(job.Touch)); len(writes) > 0 {
		s.Fail("no write after an annotation of the job changed", Tally(writes))
	}
}

// neverHaveHad holds if the job has at no time had a child of that kind.
func neverHaveHad(kind history.Kind) Matcher {
	return Have("never had a "+string(kind), func(s Snapshot) (names []string) {
		for _, child := range s.Changes(kind, history.Added) {
			names = append(names, child.Name)
		}
		return names
	}, BeEmpty())
}

func atMost(s *Scenario, most int, what string, requests []history.Request) {
	if len(requests) > most {
		s.Fail(fmt.Sprintf("at most %d %s", most, what), Tally(requests))
	}
}
