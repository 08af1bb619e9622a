package main

import (
	"time"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

var started = time.Now().Truncate(time.Second)

// inherited holds for a job that was there before this process, and so may be another build's.
func inherited(in plan.Input) bool { return in.Job.CreationTimestamp.Time.Before(started) }

var _ = mutant("cannot-read-an-earlier-ledger", forgetting(inherited), "upgrade-forgets-results", "upgrade-changes-ending")

var _ = mutant("replaces-the-pods-of-an-earlier-build", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		if pod.CreationTimestamp.Time.Before(started) && pod.DeletionTimestamp == nil {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "upgrade-restarts-pods")
