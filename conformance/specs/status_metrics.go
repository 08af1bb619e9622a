package specs

import (
	"fmt"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var metricsSpecs = []spec{jobCountersMissing, jobCountersWrong}

// countersAre checks the operator's job counters, by the word in their names.
func countersAre(s *Scenario, comparator string, want map[string]int) func() error {
	return func() error {
		for word, count := range inOrder(want) {
			name := "training_operator_jobs_" + word + "_total"
			value, err := s.Operator().Counter(name, map[string]string{"job_namespace": s.Namespace})
			if err != nil {
				return err
			}
			if ok, _ := BeNumerically(comparator, count).Match(value); !ok {
				return fmt.Errorf("%s is %g", name, value)
			}
		}
		return nil
	}
}

var jobCountersMissing = spec{id: "job-counters-missing", body: func(s *Scenario) {
	endEach(s, TFJob().Workers(1), bySuccess, byFailure)

	want := map[string]int{"created": 2, "successful": 1, "failed": 1}
	s.Eventually("the job counters to be at least "+Plain(want), countersAre(s, ">=", want))
}}

var jobCountersWrong = spec{id: "job-counters-wrong", body: func(s *Scenario) {
	for _, e := range []ending{bySuccess, byFailure} {
		job := s.Start(TFJob().Named(e.name).Workers(1))
		s.Settle()    // No write but that of the ending is left to meet the conflict.
		s.Conflict(1) // A verdict that takes two attempts to store is still one verdict.
		e.trigger(s, job)
		job.Given(Be(e.verdict))
		job.Delete(metav1.DeletePropagationBackground)
	}

	want := map[string]int{"created": 2, "successful": 1, "failed": 1, "restarted": 0, "deleted": 2}
	expected := "the job counters to be " + Plain(want)
	s.Eventually(expected, countersAre(s, "==", want))
	s.Consistently(expected, countersAre(s, "==", want))
}}
