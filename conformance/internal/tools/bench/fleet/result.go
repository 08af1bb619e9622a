package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Result is what the owners find at the horizon.
type Result struct {
	Outcomes map[Outcome]int
	// Missed has an entry for each trouble, always in the same order.
	Missed []Missed
	// Stopped counts the containers that were stopped at work, other than by their job's failure or a restart of all its pods.
	Stopped int
	// Idle sums the time of all pods that held room and were of no use, as it would be in life.
	Idle time.Duration
	// UsefulSteps are those of the jobs that were trained to the end.
	UsefulSteps, Steps int
	// Lag is the longest that the machine kept a submission or a timer waiting. A starved process looks idle.
	Lag time.Duration
	// Remarks name each miss, each stopped container, and each trouble that never struck.
	Remarks []string
}

// Missed counts the jobs with one trouble that did not end as they should.
type Missed struct {
	Trouble  string
	Jobs, Of int
}

func (r *run) judge() (Result, error) {
	verdicts := map[*job]verdict{}
	for _, j := range r.ordered {
		_, v, err := r.get(j)
		if err != nil {
			return Result{}, err
		}
		verdicts[j] = v
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	result := Result{Outcomes: map[Outcome]int{}, Idle: r.idle * Factor, Lag: r.lag}
	for _, kind := range troubles {
		missed := Missed{Trouble: string(kind.face), Of: kind.count}
		for _, j := range r.ordered {
			if j.trouble == kind.face && result.add(j, verdicts[j]) != Right {
				missed.Jobs++
			}
		}
		result.Missed = append(result.Missed, missed)
	}
	return result, nil
}

func (result *Result) add(j *job, v verdict) Outcome {
	remark := func(format string, args ...any) {
		result.Remarks = append(result.Remarks, j.String()+": "+fmt.Sprintf(format, args...))
	}
	outcome := j.outcome(v)
	result.Outcomes[outcome]++
	if outcome != Right {
		remark("%s. %s", outcome, v.Message)
	}
	if j.struck == 0 && !slices.Contains([]trouble{untroubled, slowStart, slowExport}, j.trouble) {
		remark("its trouble never struck")
	}
	for _, p := range j.stoppedAtWork(v) {
		result.Stopped++
		remark("container %s of %s was stopped at work", p.container, p.replica)
	}
	result.Steps += j.taken
	if j.trained() {
		result.UsefulSteps += j.steps * len(j.models)
	}
	return outcome
}

// get returns a job as it is stored, and its verdict with the first line of its last condition.
func (r *run) get(j *job) (*unstructured.Unstructured, verdict, error) {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(tfJob)
	if err := r.api.Get(r.ctx, client.ObjectKey{Namespace: j.namespace, Name: j.name}, stored); err != nil {
		return nil, verdict{}, err
	}
	var read struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &read)
	var v verdict
	for _, c := range read.Status.Conditions {
		holds := c.Status == metav1.ConditionTrue
		v.Succeeded, v.Failed = v.Succeeded || holds && c.Type == "Succeeded", v.Failed || holds && c.Type == "Failed"
		v.Message, _, _ = strings.Cut(c.Message, "\n")
	}
	return stored, v, err
}
