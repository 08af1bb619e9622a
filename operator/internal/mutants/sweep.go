package main

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// restarted reports whether another process has run in this one's folder, which the suite keeps for each operator.
var restarted = sync.OnceValue(func() bool { return errors.Is(os.Mkdir("has-run", 0o700), fs.ErrExist) })

// It learns of jobs from their creation, and so never of those that it began before a restart.
var _ = mutant("forgets-jobs-on-restart", planning(func(in plan.Input, real plan.Func) plan.Result {
	if restarted() {
		return plan.Result{}
	}
	return real(in)
}), "crash-during-success", "crash-during-failure", "crash-during-retry",
	"crash-during-suspend", "crash-during-scaling", "crash-during-gang")

var hasReplacedAPod atomic.Bool

// Every stage still reaches its goal, so only the comparison with the clean run shows this.
var _ = mutant("replaces-a-pod-on-restart", misacting(func(in plan.Input, out *plan.Result) {
	if restarted() && len(in.Pods) > 0 && out.Status == nil && !hasReplacedAPod.Swap(true) {
		out.ForceDelete = append(out.ForceDelete, in.Pods[0])
	}
}), "crash-during-scaling")
