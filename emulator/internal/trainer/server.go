package trainer

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/wire"
)

// serverOp is a call between the tasks of a job that has parameter servers.
type serverOp string

const (
	opPing  serverOp = "ping"
	opInit  serverOp = "init"  // replace the shard
	opPull  serverOp = "pull"  // read the shard
	opPush  serverOp = "push"  // apply a gradient to the shard
	opRun   serverOp = "run"   // take one step for a coordinator
	opGreet serverOp = "greet" // from a worker that found the job finished
)

type serverCall struct {
	Op       serverOp      `json:"op"`
	Shard    shard         `json:"shard,omitzero"`
	Gradient []int64       `json:"gradient,omitempty"`
	From     tfconfig.Task `json:"from,omitzero"`
}

type serverAnswer struct {
	Shard shard `json:"shard,omitzero"`
	// HasSession says that an Estimator's worker has reached all its peers.
	HasSession bool `json:"hasSession,omitempty"`
}

type serverPeer = wire.Peer[serverCall, serverAnswer]

// shard is one parameter server's part of the model. Its slices are never changed in place.
type shard struct {
	// Session names the initialisation that the values descend from; empty if there was none.
	Session string        `json:"session"`
	Step    int           `json:"step"`
	Params  []model.Param `json:"params,omitempty"`
	// Previous lets others complete a step that a dead worker pushed to only some shards.
	Previous []model.Param `json:"previous,omitempty"`
}

// server is tf.distribute.Server, which every task but the evaluator runs.
type server struct {
	*task

	mu         sync.Mutex
	shard      shard
	hasSession bool
	greeted    map[tfconfig.Task]bool // nil until the chief is closing
}

func (t *task) startServer() (*server, error) {
	address, err := t.Cluster.Address(t.Task)
	if err != nil {
		return nil, err
	}
	s := &server{task: t}
	if err := listen(t, address, s.handle); err != nil {
		return nil, err
	}
	t.ready()
	return s, nil
}

// join is all that a bare server does. It returns only if it cannot start.
func (t *task) join() error {
	if _, err := t.startServer(); err != nil {
		return err
	}
	Stay(t)
	return nil
}

func (t *task) peer(other tfconfig.Task) *serverPeer {
	return &serverPeer{Network: t.Network, Address: t.Cluster[other.Type][other.Index]}
}

func (s *server) handle(_ *wire.Caller, call serverCall) (serverAnswer, error) {
	switch call.Op {
	case opRun:
		return serverAnswer{}, s.runStep()
	case opPush:
		s.Progress(call.Shard.Step)
	case opPull:
		answer, err := s.apply(call)
		if answer.Shard.Session != "" {
			s.Reach(answer.Shard.Step)
		}
		Pass(s)
		return answer, err
	}
	return s.apply(call)
}

// apply is handle without the faults, which a task must not play when it calls itself.
func (s *server) apply(call serverCall) (serverAnswer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch call.Op {
	case opPing:
		return serverAnswer{HasSession: s.hasSession}, nil
	case opPull:
		return serverAnswer{Shard: s.shard}, nil
	case opInit:
		s.shard = call.Shard
	case opPush:
		s.shard.push(call)
	case opGreet:
		if s.greeted != nil {
			s.greeted[call.From] = true
		}
	default:
		return serverAnswer{}, fmt.Errorf("this task does not serve %q", call.Op)
	}
	return serverAnswer{}, nil
}

// push drops a stale gradient, so each step counts once however many workers race for it.
func (s *shard) push(call serverCall) {
	if call.Shard.Session != s.Session || call.Shard.Step != s.Step || len(call.Gradient) != len(s.Params) {
		return
	}
	s.Previous, s.Params = s.Params, slices.Clone(s.Params)
	for i, g := range call.Gradient {
		s.Params[i].Apply(g)
	}
	s.Step++
}
