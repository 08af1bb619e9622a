package trainer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// MultiWorker behaves as MultiWorkerMirroredStrategy.
func MultiWorker(h Host, o Options) error {
	t, err := newTask(h, o)
	if err != nil {
		return err
	}
	if len(t.Cluster) == 0 {
		return t.trainAlone()
	}
	if err := t.allowOnly(tfconfig.Chief, tfconfig.Worker, tfconfig.PS, tfconfig.Evaluator); err != nil {
		return err
	}
	if t.Task.Type == tfconfig.Evaluator {
		return t.evaluate()
	}
	trainers := t.Cluster.Tasks(tfconfig.Chief, tfconfig.Worker)
	servers, listed := t.Cluster[tfconfig.PS]
	switch job, known := t.Cluster[t.Task.Type]; {
	case len(trainers) == 0:
		return errors.New("the cluster has no chief and no worker")
	case listed && servers == nil:
		return errors.New("the cluster's ps is null, not a list")
	case known && t.Task.Index >= len(job):
		return fmt.Errorf("task %s is not in the cluster, which has %d of that type", t.Task, len(job))
	case t.Task.Type == tfconfig.PS:
		return t.join()
	}
	t.ready()
	t.awaitAll(Waiting, tfconfig.PS)
	return t.allReduce(trainers)
}

// allReduce trains in a group that is fixed by TF_CONFIG.
func (t *task) allReduce(trainers []tfconfig.Task) error {
	if _, err := t.Cluster.Address(t.Task); err != nil {
		return err
	}
	members := make([]member, len(trainers))
	for rank, other := range trainers {
		members[rank] = member{Index: rank, Address: t.Cluster[other.Type][other.Index]}
	}
	g := newGroup(t, members[slices.Index(trainers, t.Task)])
	g.fixed = members
	t.Update(func(s *Status) { s.Grouped = true })
	if g.self == members[0] {
		if err := g.found(view{Members: members}); err != nil {
			return err
		}
	}
	return g.run()
}

// register lets the leader turn away a task that it does not expect.
func (g *group) register() error {
	answer, err := g.knock(g.fixed[0])
	if answer.Fatal != "" {
		return errors.New(answer.Fatal)
	}
	if err == nil {
		err = errors.New("the leader to start the group") // for ever, if it already has
	}
	g.blockedBy(Waiting, err)
	return nil
}
