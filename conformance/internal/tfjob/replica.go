package tfjob

import (
	"fmt"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Replica is one slot of a job.
type Replica struct {
	Role  string
	Index int
}

func (r Replica) String() string { return fmt.Sprintf("%s-%d", r.Role, r.Index) }

// ParseReplica reads a name such as "worker-1".
func ParseReplica(name string) (Replica, bool) { return ReplicaOf("", "-"+name) }

// ReplicaOf returns the replica for which a job's pod or Service is named.
func ReplicaOf(job, child string) (Replica, bool) {
	role, index, ok := history.ReplicaOf(child)
	r := Replica{role, index}
	return r, ok && child == job+"-"+r.String()
}
