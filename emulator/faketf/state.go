package faketf

import "github.com/tfjoblab/tfjoblab/emulator/internal/trainer"

// Phase is what a process is busy with. A gate does not change it.
type Phase string

const (
	// Starting lasts until the faults of the start have been played.
	Starting = Phase(trainer.Starting)
	// Waiting is for whatever State.WaitingFor names.
	Waiting = Phase(trainer.Waiting)
	// Training covers evaluating too.
	Training = Phase(trainer.Training)
	// Serving is the phase of servers and Idle processes, which never exit unasked.
	Serving = Phase(trainer.Serving)
	// Hung follows a Hang fault, or is a chief that has written its last
	// checkpoint and cannot close its session because a worker has gone.
	Hung = Phase(trainer.Hung)
)

// State is a process's view of itself.
type State struct {
	// Role is in lower case. It and Index come from TF_CONFIG, else the host name.
	Role  string `json:"role"`
	Index int    `json:"index"`
	// Attempt counts the earlier starts of this replica; see Script.ModelDir.
	Attempt    int    `json:"attempt"`
	Phase      Phase  `json:"phase"`
	WaitingFor string `json:"waitingFor,omitempty"`
	// Ready is what GET /ready answers.
	Ready bool `json:"ready"`
	// Step is the number of steps that this process knows to be complete.
	Step int `json:"step"`
	// Gate is the shut gate that the process waits at.
	Gate string `json:"gate,omitempty"`
	// Terminating is set once SIGTERM has arrived.
	Terminating bool `json:"terminating,omitempty"`
	// Checkpoint is the step of the last checkpoint that this process wrote.
	Checkpoint int `json:"checkpoint,omitempty"`
	// ResumedFrom is the step of the last checkpoint that it restored.
	ResumedFrom int `json:"resumedFrom,omitempty"`
	// Gradients counts the gradients that it has computed.
	Gradients int `json:"gradients,omitempty"`
	// Done is set in the leader once it has published the result.
	Done bool `json:"done,omitempty"`
	// Value is that of the model at Step, in a process that trains.
	Value float64 `json:"value,omitempty"`
	// Version counts the resizes that an elastic group has adopted.
	Version int `json:"version,omitempty"`
	// Generation is that of the membership adopted last.
	Generation int `json:"generation,omitempty"`
	// Members lists the group's worker indexes by rank.
	Members []int `json:"members,omitempty"`
}
