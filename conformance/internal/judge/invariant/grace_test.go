package invariant

import (
	"net/http"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func TestGracePeriods(t *testing.T) {
	leave := func(s *story, ready bool) {
		s.change(history.Pod, worker0, func(o *history.Object) {
			o.Deleting, o.Pod = true, &history.PodState{Phase: "Running", Ready: ready, GraceSeconds: 30}
		})
	}
	// deletion tells of a running pod that the operator deletes, once more has happened.
	deletion := func(grace *int64, ready bool, more func(*story)) func(*story) {
		return func(s *story) {
			s.change(history.TFJob, job, func(o *history.Object) { o.Job.Spec = &history.JobSpec{} })
			s.run(worker0)
			more(s)
			s.request("delete", "pods", worker0, http.StatusOK)
			s.h[len(s.h)-1].Request.GraceSeconds = grace
			leave(s, ready)
		}
	}
	nothing, none := func(*story) {}, new(int64(0))
	judge(t, "grace-period-cut-short", stories{
		"with none":             deletion(none, true, nothing),
		"with a second less":    deletion(new(int64(29)), true, nothing),
		"while it was stopping": deletion(none, true, func(s *story) { leave(s, true); s.wait(10 * time.Second) }),
	}, stories{
		"with the pod's own":     deletion(nil, true, nothing),
		"with just as much":      deletion(new(int64(30)), true, nothing),
		"on a node that is lost": deletion(none, false, nothing),
		"once that has passed":   deletion(none, true, func(s *story) { leave(s, true); s.wait(30 * time.Second) }),
	})
}

func TestARecoveredPanic(t *testing.T) {
	judge(t, "operator-never-crashes", stories{"in the log": func(s *story) { s.add(history.Record{Panic: "nil map, at job.go:42"}) }}, nil)
}
