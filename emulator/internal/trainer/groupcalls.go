package trainer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/wire"
)

// silenceLimit is when a member that neither answers nor hangs up counts as lost.
const silenceLimit = time.Minute

type groupOp string

const (
	opKnock    groupOp = "knock"    // to the leader, from a process outside the group
	opAnnounce groupOp = "announce" // a new view
	opReduce   groupOp = "reduce"   // asks for a gradient
	opFinish   groupOp = "finish"
	opStop     groupOp = "stop" // the checkpoint is saved, after a SIGTERM
)

type groupCall struct {
	Op    groupOp     `json:"op"`
	Epoch int         `json:"epoch"`
	From  member      `json:"from"`
	To    member      `json:"to"`
	View  view        `json:"view"` // only an announcement lists the members
	Model model.Model `json:"model,omitzero"`
}

type groupAnswer struct {
	// Gradient is nil while the member is still at work, or held.
	Gradient *model.Gradient `json:"gradient,omitempty"`
	// Preempted asks the leader to save and stop the group.
	Preempted bool `json:"preempted,omitempty"`
	// Fatal tells the caller to exit, and why.
	Fatal string `json:"fatal,omitempty"`
}

type groupPeer = wire.Peer[groupCall, groupAnswer]

func (g *group) dial(other member) *groupPeer {
	peer := &groupPeer{Network: g.Network, Address: other.Address, Timeout: silenceLimit}
	if g.file != nil {
		// A deleted pod's address refuses nothing, and the leader reads its file only between calls.
		peer.DialTimeout = time.Second
	}
	return peer
}

func (g *group) call(peer *groupPeer, other member, call groupCall) (groupAnswer, error) {
	call.Epoch, call.From, call.To = g.epoch, g.self, other
	return peer.Call(call)
}

// knock also tells the leader this process's IP address: a joiner is not ready
// until it is a member, and until it is ready its name may not resolve.
func (g *group) knock(leader member) (groupAnswer, error) {
	peer := g.dial(leader)
	defer peer.Close()
	return g.call(peer, leader, groupCall{Op: opKnock})
}

func (g *group) handle(caller *wire.Caller, call groupCall) (answer groupAnswer, err error) {
	if call.Epoch != g.epoch || call.To != g.self {
		return answer, errors.New("another process has this address")
	}
	switch call.Op {
	case opKnock:
		if g.fixed != nil && call.From.Index >= len(g.fixed) {
			answer.Fatal = fmt.Sprintf("the leader expects %d tasks, and this one has rank %d", len(g.fixed), call.From.Index)
		} else if g.file != nil {
			g.mu.Lock()
			g.ips[call.From] = caller.IP
			g.mu.Unlock()
		}
	case opAnnounce:
		g.change(func() { answer, err = g.announced(caller, call) })
	case opReduce:
		answer, err = g.reduce(caller, call)
		answer.Preempted = g.Preempted()
	case opStop:
		g.change(func() { g.failure = ErrPreempted })
	case opFinish:
		g.change(func() { g.model, g.finished = call.Model, true })
	default:
		err = fmt.Errorf("this task does not serve %q", call.Op)
	}
	return answer, err
}

// bothFail ends the caller and, once it has been told, this process.
func (g *group) bothFail(caller *wire.Caller, cause error) groupAnswer {
	caller.Then = func() { g.change(func() { g.failure = cause }) }
	return groupAnswer{Fatal: cause.Error()}
}

// announced expects mu to be held.
func (g *group) announced(caller *wire.Caller, call groupCall) (groupAnswer, error) {
	if g.fixed != nil {
		if g.view != nil {
			return groupAnswer{}, errors.New("it belongs to another group")
		}
		g.view = &call.View
		go g.failWithout(caller)
		return groupAnswer{}, nil
	}
	if err := g.remember(call.View); err != nil {
		return g.bothFail(caller, err), nil
	}
	// A process that already runs in another group is not moved by the news.
	invited := g.view == nil && (g.joiner || call.From.Since == g.self.Since)
	if invited || g.view != nil && g.view.ledBy(call.From) && call.View.Version > g.view.Version {
		g.view, g.model = &call.View, call.Model
	}
	return groupAnswer{}, nil
}

func (g *group) failWithout(leader *wire.Caller) {
	<-leader.Gone
	g.change(func() {
		if !g.finished && g.failure == nil {
			g.failure = errors.New("collective aborted: the leader has gone")
		}
	})
}

// reduce waits at most a beat for the gradient, so that the leader stays free to resize.
func (g *group) reduce(caller *wire.Caller, call groupCall) (groupAnswer, error) {
	now := round{call.View.Version, call.Model.Step}
	g.mu.Lock()
	v, repeated := g.view, g.asked != nil && *g.asked == now
	g.mu.Unlock()
	switch {
	case v == nil || v.Version != now.version:
		return groupAnswer{}, fmt.Errorf("it is not at version %d", now.version)
	case g.fixed != nil && !slices.Equal(v.Members, g.fixed):
		return g.bothFail(caller, fmt.Errorf("the groups differ: the leader lists %d tasks and rank %d lists %d",
			len(v.Members), g.self.Index, len(g.fixed))), nil
	case !repeated:
		g.change(func() { g.asked, g.model = &now, call.Model })
	}
	for timeout := time.After(beat); ; {
		g.mu.Lock()
		answered, gradient, changed := g.answered, g.gradient, g.changed
		g.mu.Unlock()
		if answered != nil && *answered == now {
			return groupAnswer{Gradient: &gradient}, nil
		}
		select {
		case <-changed:
		case <-timeout:
			return groupAnswer{}, nil
		}
	}
}
