// Package trainer behaves as the processes of a distributed TensorFlow job do.
// Where it hangs or refuses a cluster for no plain reason, so does TensorFlow, or KungFu for an elastic job.
package trainer

// Phase is what a process is busy with.
type Phase string

// The phases. Package faketf describes them.
const (
	Starting Phase = "Starting"
	Waiting  Phase = "Waiting"
	Training Phase = "Training"
	Serving  Phase = "Serving"
	Hung     Phase = "Hung"
)

// Status is what the trainer shows of itself.
type Status struct {
	Phase       Phase
	WaitingFor  string
	Ready       bool
	Checkpoint  int
	ResumedFrom int
	Gradients   int
	Value       float64
	Version     int
	Generation  int
	Members     []int
	// Grouped says that it is one of a fixed all-reduce, or waits to be.
	Grouped bool
}

// Host is the process around the trainer, which plays the scripted faults.
// Its methods may be called from any goroutine.
type Host interface {
	// Reach records that step steps are complete, which makes their faults due.
	Reach(step int)
	// Skip drops the faults of the steps before step.
	Skip(step int)
	// Leave drops the gates of all steps and makes the faults of a leaver due.
	Leave()
	// Held plays the faults that are due and reports whether a gate is shut.
	// It does not return from a hang.
	Held() bool
	// Changed is closed when Held may next give another answer.
	Changed() <-chan struct{}
	// Update changes the visible status.
	Update(func(*Status))
	// Offer hands over a way to save the model as it is now, which calls no method of Host.
	Offer(save func() (step int, err error))
	// Publish announces the final value of the job.
	Publish(steps int, value float64)
	// Progress shows that the process is training. The host limits how often that is logged.
	Progress(step int)
	// Preempted reports a SIGTERM on which the whole group is to save and exit.
	Preempted() bool
	Logf(format string, args ...any)
}

// Pass returns once no gate holds the process.
func Pass(h Host) {
	for {
		changed := h.Changed()
		if !h.Held() {
			return
		}
		<-changed
	}
}

// Stay plays faults as they arrive and never returns.
func Stay(h Host) {
	h.Update(func(s *Status) { s.Phase, s.WaitingFor, s.Ready = Serving, "", true })
	for {
		changed := h.Changed()
		h.Held()
		<-changed
	}
}
