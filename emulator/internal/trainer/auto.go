package trainer

import (
	"slices"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// Auto stands in for an unknown program, presuming that it suits its cluster.
func Auto(h Host, o Options) error {
	if o.MembershipFile != "" {
		return Elastic(h, o)
	}
	t, err := newTask(h, o)
	if err != nil {
		return err
	}
	if len(t.Cluster) == 0 {
		t.Cluster = t.SparseCluster
	}
	// In the sparse form only a worker sees a worker, and a ps sees only itself.
	workers, listed := t.Cluster[tfconfig.Worker]
	sparse := listed && len(workers) == 0
	servers := t.Cluster[tfconfig.PS]
	if sparse && t.Task.Type == tfconfig.PS && len(servers) == 1 {
		t.Cluster[tfconfig.PS] = tfconfig.Job{t.Task.Index: servers[0]}
	}
	trainers := []string{tfconfig.Chief, tfconfig.Master, tfconfig.Worker}
	switch {
	case t.Task.Type == tfconfig.Evaluator:
		return t.evaluate()
	case len(t.Cluster) == 0:
		return t.trainAlone()
	case !slices.Contains(trainers, t.Task.Type):
		return t.join()
	case sparse && len(t.Cluster.Tasks(trainers...)) == 0 && t.Task.Type != tfconfig.Worker:
		return t.trainAlone()
	case len(servers) == 0:
		return t.allReduce(t.Cluster.Tasks(trainers...))
	}
	leaders := append(t.Cluster.Tasks(tfconfig.Chief, tfconfig.Master), tfconfig.Task{Type: tfconfig.Worker})
	return t.estimate(leaders[0])
}
