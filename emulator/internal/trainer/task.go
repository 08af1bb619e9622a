package trainer

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/wire"
)

// Retries back off as gRPC's lookups do, a hundred times faster and with a low cap.
const (
	firstRetry   = 10 * time.Millisecond
	longestRetry = 250 * time.Millisecond
)

// Options are the settings of the training program. Paths are the machine's, not the container's.
type Options struct {
	Steps           int
	StepTime        time.Duration
	CheckpointEvery int
	ModelDir        string
	NoDeviceFilters bool
	Network         wire.Network
	MembershipFile  string
	// Index is this replica's, which an elastic job of one cannot read from TF_CONFIG.
	Index int
}

// task is what all strategies share.
type task struct {
	Host
	Options
	tfconfig.Config
	// saved is the last checkpoint written, which is all there is without a ModelDir.
	saved model.Model
}

func newTask(h Host, o Options) (*task, error) {
	t := &task{Host: h, Options: o}
	text, set := os.LookupEnv("TF_CONFIG")
	if !set {
		return t, nil
	}
	var err error
	t.Config, err = tfconfig.Parse(text)
	return t, err
}

// listen serves this task's address, whether or not its peers exist.
func listen[Q, A any](t *task, address string, handle func(*wire.Caller, Q) (A, error)) error {
	if err := wire.Serve(t.Network, address, handle); err != nil {
		return fmt.Errorf("could not start the server: %w", err)
	}
	t.Logf("serving %s", address)
	return nil
}

// allowOnly refuses a cluster or a task of a type that the strategy does not know.
func (t *task) allowOnly(types ...string) error {
	for name := range t.Cluster {
		if !slices.Contains(types, name) {
			return fmt.Errorf("the cluster has the task type %q; allowed are %q", name, types)
		}
	}
	if !slices.Contains(types, t.Task.Type) {
		return fmt.Errorf("this task has the type %q; allowed are %q", t.Task.Type, types)
	}
	if n := len(t.Cluster.Tasks(tfconfig.Chief, tfconfig.Master)); n > 1 {
		return fmt.Errorf("the cluster has %d chiefs and masters; at most one is allowed", n)
	}
	return nil
}

// await retries without limit, as TensorFlow waits for an absent peer.
func (t *task) await(phase Phase, try func() error) {
	for delay := firstRetry; ; delay = longer(delay) {
		err := try()
		if err == nil {
			return
		}
		t.blockedBy(phase, err)
		time.Sleep(delay)
	}
}

func longer(delay time.Duration) time.Duration {
	return min(delay*8/5, longestRetry)
}

func (t *task) blockedBy(phase Phase, cause error) {
	changed := false
	t.Update(func(s *Status) {
		changed = s.WaitingFor != cause.Error()
		s.Phase, s.WaitingFor = phase, cause.Error()
	})
	if changed && phase == Waiting { // the hang at the end is silent
		t.Logf("waiting for %v", cause)
	}
	t.Held()
}

// see shows the model that this process now has, and makes its step's faults due.
func (t *task) see(m model.Model) {
	t.Update(func(s *Status) { s.Phase, s.WaitingFor, s.Value = Training, "", m.Value() })
	t.Reach(m.Step)
}

func (t *task) ready() {
	t.Update(func(s *Status) { s.Ready = true })
}

func (t *task) compute(m model.Model, part, parts int) model.Gradient {
	t.work(m.Step, nil)
	t.Update(func(s *Status) { s.Gradients++ })
	return m.Gradient(part, parts)
}

// work shows progress for the time of a step, or until done is closed.
func (t *task) work(step int, done <-chan struct{}) {
	over, ticks := time.After(t.StepTime), time.Tick(longestRetry)
	for {
		t.Progress(step)
		select {
		case <-over:
			return
		case <-done:
			return
		case <-ticks:
		}
	}
}

// finish plays the faults at the end; the leader then saves and publishes the model.
func (t *task) finish(m model.Model, leads bool) error {
	t.see(m)
	Pass(t)
	if !leads {
		return nil
	}
	if err := t.save(m); err != nil {
		return err
	}
	t.Publish(m.Step, m.Value())
	return nil
}
