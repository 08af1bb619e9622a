package judge

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func TestAModelRuleIsJudgedOnlyOnSoundEvidence(t *testing.T) {
	const rule = "status-follows-pods"
	born := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	job := func(revision int64, start *time.Time) history.Record {
		spec := &history.JobSpec{Roles: map[string]history.RoleSpec{"worker": {Replicas: 1, RestartPolicy: "Never"}}}
		state := &history.JobState{Spec: spec, Status: history.JobStatus{StartTime: start}}
		return history.Record{Time: born, Object: &history.Object{Kind: history.TFJob, Name: "train", UID: "job", Revision: revision, Job: state}}
	}
	for name, c := range map[string]struct {
		startsAt time.Duration
		scale    float64
		end      *history.End
		want     string
	}{
		"on time":                          {0, 1, &history.End{}, "kept"},
		"a wrong startTime":                {-40 * time.Second, 1, &history.End{}, "broken"},
		"within the run's time scale":      {-40 * time.Second, 3, &history.End{}, "kept"},
		"on a starved machine":             {-40 * time.Second, 1, &history.End{Starved: true}, "error"},
		"more than starving explains":      {-time.Hour, 1, &history.End{Starved: true}, "broken"},
		"by a cluster's clock that is off": {time.Hour, 1, &history.End{SkewSeconds: 3600}, "error"},
		"wrong by that clock too":          {-time.Hour, 1, &history.End{SkewSeconds: 3600}, "broken"},
		"with a gap":                       {0, 1, &history.End{Gaps: []string{"Pod"}}, "error"},
		"cut short":                        {0, 1, nil, "error"},
	} {
		h := history.History{
			{Time: born, Begin: &history.Begin{TimeScale: c.scale, NoRequests: true}},
			job(1, nil), job(2, new(born.Add(c.startsAt))), {Time: born.Add(time.Minute), End: c.end},
		}
		got := "kept"
		if violation, err := Weigh(h).Check(rule); err != nil {
			got = "error"
		} else if violation != nil {
			got = "broken"
		}
		NewWithT(t).Expect(got).To(Equal(c.want), name)
	}
}
