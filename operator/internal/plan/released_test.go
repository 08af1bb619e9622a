package plan_test

import (
	_ "embed"
	"encoding/json"
	"strings"
	"testing"
	"time"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// The planner of 677f404 left this job, which has used one of its two restarts and then grown from two workers to three.
//
//go:embed testdata/677f404/elastic.json
var releasedJob []byte

func TestAnElasticJobOf677f404GoesOn(t *testing.T) {
	var stored plan.Input
	if err := json.Unmarshal(releasedJob, &stored); err != nil {
		t.Fatal(err)
	}
	inherit := func(w *world) {
		w.now, w.job, w.uids = stored.Now, stored.Job.DeepCopy(), 100
		w.put(stored.Membership)
		for _, pod := range stored.Pods {
			w.put(pod)
			w.created[strings.TrimPrefix(pod.Name, "j-")] = 1
		}
		for _, service := range stored.Services {
			w.put(service)
		}
	}
	loseStatus := func(w *world) { w.job.Status = v1.Status{} }
	members := keyOf(stored.Membership)
	untouched := together(is("Running Worker=3/0/0 | worker-0 worker-1 worker-2"), holds(members, stored.Membership.Data["membership.json"]))
	tell(t, []story{
		{"as it was", given(inherit), steps(wait(time.Hour), untouched, services(3), says(stored.Job.Status.Condition(v1.Ledger).Message))},
		{"with its restart counted", given(inherit), steps(
			exit("worker-0", 137), wait(time.Minute), is("Running Worker=3/0/0 | worker-0*2 worker-1*2 worker-2*2"), holds(members, `"epoch":2,"generation":4`),
			exit("worker-0", 137), says("after 2 restart(s)"))},
		{"from its membership document alone", given(inherit, loseStatus), steps(
			wait(time.Hour), untouched, workers(4, "ExitCode"), holds(members, `"epoch":1,"generation":4`, `"since":2}`, `"since":3}`, `"since":4}`))},
	})
}
