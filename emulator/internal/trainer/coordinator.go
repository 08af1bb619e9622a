package trainer

import (
	"errors"
	"fmt"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// ParameterServer behaves as ParameterServerStrategy: the chief coordinates, and the rest only serve.
func ParameterServer(h Host, o Options) error {
	t, err := newTask(h, o)
	switch {
	case err != nil:
		return err
	case len(t.Cluster) == 0:
		return errors.New("ParameterServerStrategy needs a cluster in TF_CONFIG")
	case t.Task.Type == tfconfig.Evaluator:
		return t.evaluate()
	case t.Task.Type != tfconfig.Chief && t.Task.Type != tfconfig.Master:
		return t.join()
	}
	if err := t.allowOnly(tfconfig.Chief, tfconfig.Worker, tfconfig.PS, tfconfig.Evaluator); err != nil {
		return err
	}
	if _, err := t.Cluster.Address(t.Task); err != nil {
		return err
	}
	if len(t.Cluster[tfconfig.PS]) == 0 || len(t.Cluster[tfconfig.Worker]) == 0 {
		return errors.New("ParameterServerStrategy needs at least one ps and one worker")
	}
	t.ready()
	t.awaitAll(Waiting, tfconfig.PS, tfconfig.Worker)
	m, err := t.coordinate()
	if err != nil {
		return err
	}
	if err := t.finish(m, true); err != nil {
		return err
	}
	t.awaitAll(Hung, tfconfig.Worker)
	return nil
}

func (t *task) awaitAll(phase Phase, types ...string) {
	for _, other := range t.Cluster.Tasks(types...) {
		t.awaitTask(phase, other, func(serverAnswer) bool { return true })
	}
}

// coordinate hands the steps to the workers in turn. It outlives any worker, but no parameter server.
func (t *task) coordinate() (model.Model, error) {
	m, err := t.restore()
	if err != nil {
		return m, err
	}
	vars := t.variables()
	if err := vars.initialise(m); err != nil {
		return m, fmt.Errorf("a parameter server is unavailable: %w", err)
	}
	var workers []*serverPeer
	for _, worker := range t.Cluster.Tasks(tfconfig.Worker) {
		workers = append(workers, t.peer(worker))
	}
	var failures int
	for turn := 0; ; turn++ {
		if m, err = vars.pull(); err != nil {
			return m, fmt.Errorf("a parameter server is unavailable: %w", err)
		}
		if m.Step >= t.Steps {
			return m, nil
		}
		if err := t.saveIfDue(m); err != nil {
			return m, err
		}
		answered := make(chan struct{})
		if failures == 0 {
			t.see(m)
			Pass(t)
			go t.work(m.Step, answered)
		}
		_, err := workers[turn%len(workers)].Call(serverCall{Op: opRun})
		close(answered)
		if err == nil {
			failures = 0
		} else if failures++; failures%len(workers) == 0 {
			t.blockedBy(Waiting, errors.New("any worker"))
			time.Sleep(longestRetry)
		}
	}
}

// runStep is a worker's part. Its connections are new each time, as a
// parameter server may have been replaced since the last coordinator.
func (s *server) runStep() error {
	vars := s.variables()
	defer vars.close()
	m, err := vars.pull()
	if err != nil || m.Step >= s.Steps {
		return err
	}
	s.Reach(m.Step)
	Pass(s)
	return vars.push(m.Step, s.compute(m, 0, 1))
}
