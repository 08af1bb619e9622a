package model

import (
	"cmp"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// These answer for a job of which only one moment is known, as in a dump.

// Leader returns the replica whose success a job cannot do without. The spec may lack it, and then nothing decides the job.
func Leader(spec history.JobSpec) tfjob.Replica {
	return tfjob.Replica{Role: cmp.Or((&Job{Spec: spec}).chief(), tfjob.Worker)}
}

// MustSucceed reports whether every operator must call a job Succeeded once those replicas have.
func MustSucceed(spec history.JobSpec, done func(tfjob.Replica) bool) bool {
	workers := spec.Roles[tfjob.Worker].Replicas
	return (&Job{Spec: spec}).isTrained(workers, done) && (!spec.AllWorkers || allWorkers(workers, done))
}

// MustFail reports whether every operator must fail a job in which a replica has exited with that code, which is not 0.
func MustFail(spec history.JobSpec, r tfjob.Replica, code int32) bool {
	p := &Pod{Replica: r, End: Failed, policy: spec.Roles[r.Role].RestartPolicy, code: &code}
	return p.fate() == permanent && (&Job{Spec: spec}).failsTheJob(p, Reading{})
}
