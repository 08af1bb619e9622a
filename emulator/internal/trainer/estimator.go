package trainer

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// Workers start in turn, a thousand times faster than real ones.
const (
	startGap     = 5 * time.Millisecond
	longestStart = 60 * time.Millisecond
)

// Estimator behaves as tf.estimator.train_and_evaluate.
func Estimator(h Host, o Options) error {
	t, err := newTask(h, o)
	if err != nil {
		return err
	}
	if len(t.Cluster) == 0 {
		if t.Task.Index != 0 {
			return fmt.Errorf("there is no cluster, so the task index must be 0, not %d", t.Task.Index)
		}
		return t.trainAlone()
	}
	if err := t.allowOnly(tfconfig.Chief, tfconfig.Master, tfconfig.Worker, tfconfig.PS, tfconfig.Evaluator); err != nil {
		return err
	}
	chiefs := t.Cluster.Tasks(tfconfig.Chief, tfconfig.Master)
	workers, listed := t.Cluster[tfconfig.Worker]
	switch {
	case len(chiefs) == 0:
		return errors.New("an Estimator's cluster needs a chief or a master")
	case t.Task.Type == tfconfig.PS && listed && len(workers) == 0:
		return errors.New("the cluster has the task type worker, but lists no worker")
	case t.Task.Type == tfconfig.Evaluator && chiefs[0].Type == tfconfig.Master:
		return errors.New("a cluster with a master cannot have an evaluator")
	case t.Task.Type == tfconfig.Evaluator && t.Task.Index != 0:
		return fmt.Errorf("only one evaluator is allowed, and this is number %d", t.Task.Index)
	}
	return t.estimate(chiefs[0])
}

// Independent trains as if there were no other replica, with checkpoints in a folder of its own.
func Independent(h Host, o Options) error {
	t, err := newTask(h, o)
	if err != nil {
		return err
	}
	if t.ModelDir != "" {
		t.ModelDir = filepath.Join(t.ModelDir, filepath.Base(fmt.Sprintf("%s-%d", t.Task.Type, t.Task.Index)))
	}
	return t.trainAlone()
}

func (t *task) trainAlone() error {
	t.Cluster = nil
	t.ready()
	return (&server{task: t}).leadEstimator()
}

func (t *task) estimate(chief tfconfig.Task) error {
	switch t.Task.Type {
	case tfconfig.Evaluator:
		return t.evaluate()
	case tfconfig.PS:
		return t.join()
	}
	s, err := t.startServer()
	if err != nil {
		return err
	}
	if t.Task == chief {
		return s.leadEstimator()
	}
	return s.followEstimator(chief)
}

func (s *server) leadEstimator() error {
	m, err := s.restore()
	if err != nil {
		return err
	}
	if m.Step >= s.Steps {
		s.Logf("skipping training: the checkpoint is already at step %d", m.Step)
		return s.finish(m, true)
	}
	// Waiting for the workers' sessions lets a late one in, which in TensorFlow is a race.
	for _, worker := range s.dependencies() {
		s.awaitTask(Waiting, worker, func(a serverAnswer) bool { return a.HasSession })
	}
	if m, err = s.train(true); err != nil {
		return err
	}
	if err := s.finish(m, true); err != nil {
		return err
	}
	if s.Task.Type == tfconfig.Master {
		s.logEvaluation(m)
	}
	s.closeSession()
	return nil
}

func (s *server) followEstimator(chief tfconfig.Task) error {
	time.Sleep(min(startGap*time.Duration(s.Task.Index+1), longestStart))
	if s.NoDeviceFilters {
		if m, finished := s.finishedEarlier(); finished {
			// A real chief sees this server during the 5 s sleep. Ours is too short to rely on.
			_, _ = s.peer(chief).Call(serverCall{Op: opGreet, From: s.Task}) // the chief may have gone
			return s.finish(m, false)
		}
		for _, other := range s.dependencies() {
			s.awaitTask(Waiting, other, func(serverAnswer) bool { return true })
		}
		s.mu.Lock()
		s.hasSession = true
		s.mu.Unlock()
	}
	m, err := s.train(false)
	if err != nil {
		return err
	}
	return s.finish(m, false)
}

func (s *server) finishedEarlier() (model.Model, bool) {
	if m, err := s.latest(); err == nil && m.Step >= s.Steps {
		return m, true
	}
	vars := s.variables()
	defer vars.close()
	m, err := vars.pull()
	return m, err == nil && m.Step >= s.Steps
}

// dependencies are the tasks that a session needs besides the parameter servers.
func (s *server) dependencies() []tfconfig.Task {
	if !s.NoDeviceFilters {
		return nil
	}
	trainers := s.Cluster.Tasks(tfconfig.Chief, tfconfig.Master, tfconfig.Worker)
	return slices.DeleteFunc(trainers, func(other tfconfig.Task) bool { return other == s.Task })
}

func (t *task) awaitTask(phase Phase, other tfconfig.Task, accept func(serverAnswer) bool) {
	peer := t.peer(other)
	defer peer.Close()
	t.await(phase, func() error {
		answer, err := peer.Call(serverCall{Op: opPing})
		if err == nil && !accept(answer) {
			err = errors.New("it has no session yet")
		}
		return naming(other, err)
	})
}

func naming(other tfconfig.Task, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", other, err)
}

// closeSession needs every task that the session was made with.
func (s *server) closeSession() {
	s.mu.Lock()
	s.greeted = map[tfconfig.Task]bool{}
	s.mu.Unlock()
	for _, worker := range s.dependencies() {
		peer := s.peer(worker)
		s.await(Hung, func() error {
			_, err := peer.Call(serverCall{Op: opPing})
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.greeted[worker] {
				return nil
			}
			return naming(worker, err)
		})
	}
}

// train steps until the model is complete. Nobody gives up on a lost
// parameter server: the chief refills its successor from the checkpoint.
func (s *server) train(leads bool) (model.Model, error) {
	vars := s.variables()
	fills := leads || len(vars.peers) == 0
	stale := fills // a new chief discards whatever the servers hold
	for delay := firstRetry; ; {
		var m model.Model
		err := errUninitialised
		if !stale {
			m, err = vars.pull()
		}
		if err != nil {
			last, readErr := s.latest()
			switch {
			case readErr != nil:
				return m, readErr
			case last.Step >= s.Steps:
				return last, nil
			case fills && errors.Is(err, errUninitialised):
				if err = vars.initialise(last); err == nil {
					stale = false
					s.Update(func(status *Status) { status.ResumedFrom = last.Step })
					continue
				}
			}
			s.blockedBy(Waiting, err)
			time.Sleep(delay)
			delay = longer(delay)
			continue
		}
		delay = firstRetry
		if m.Step >= s.Steps {
			return m, nil
		}
		if leads {
			if err := s.saveIfDue(m); err != nil {
				return m, err
			}
		}
		s.see(m)
		Pass(s)
		_ = vars.push(m.Step, s.compute(m, 0, 1)) // the next pull meets the same failure
	}
}
