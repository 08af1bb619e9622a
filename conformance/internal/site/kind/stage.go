package kind

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind/broker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/remote"
)

// stage is a scenario's stay at the installed operator.
type stage struct {
	*remote.Stage
	stay *broker.Stay
	log  string
	api  client.Client
	// user is the operator's.
	user string

	// mu keeps news in order.
	mu       sync.Mutex
	state    site.OperatorState
	refusals []*proxy.Fault
	err      error
}

// Enter waits until the operator runs as the guest needs it, and has room.
func (s *Site) Enter(ctx context.Context, guest site.Guest) (site.Stage, error) {
	common, err := s.NewStage(guest)
	if err != nil {
		return nil, err
	}
	setup := broker.Setup{Modes: s.Switches(guest.Modes), Env: guest.Env}
	stay, err := broker.Enter(ctx, s.Socket, broker.Guest{Requirement: guest.Requirement, Namespace: guest.Namespace, Setup: setup})
	if err != nil {
		return nil, err
	}
	common.Defer(func() error { stay.Leave(); return nil })
	return &stage{Stage: common, stay: stay, log: s.Log, user: s.User, state: site.OperatorState{Ready: true}}, nil
}

func (s *stage) Open(ctx context.Context, config *rest.Config, api client.Client) error {
	s.api = api
	return s.Stage.Open(ctx, config, api)
}

// Start also keeps the history abreast of what the operator does.
func (s *stage) Start(ctx context.Context) error {
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.Defer(func() error { stop(); return nil })
	go func() {
		for following.Err() == nil && s.readNews(following, false) == nil {
			time.Sleep(40 * time.Millisecond)
		}
	}()
	return s.Stage.Start(ctx)
}

// Flush makes the audit log as prompt as a proxy.
func (s *stage) Flush(ctx context.Context) error { return s.readNews(ctx, true) }

func (s *stage) readNews(ctx context.Context, flush bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	news, err := s.stay.News(ctx, flush)
	for _, record := range news.Records {
		if record.Request != nil {
			s.noteRefusal(record.Request)
		}
		s.Guest.Record(record)
	}
	if err != nil {
		s.err = cmp.Or(s.err, err)
		return err
	}
	if s.state.Crash = news.Crash; news.Stalled {
		s.err = errors.New("the operator stopped serving jobs while other specs shared it")
	}
	return nil
}

func (s *stage) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.err, s.Stage.Err())
}

func (s *stage) Operator() site.Operator { return operator{s} }

// operator is the installed one. It is turned on or off only when no other scenario is at work.
type operator struct{ stage *stage }

func (o operator) Start(ctx context.Context) error       { return o.turn(ctx, true) }
func (o operator) Kill(ctx context.Context) error        { return o.turn(ctx, false) }
func (o operator) Log() string                           { return o.stage.log }
func (o operator) ReportStall(ctx context.Context) error { return o.stage.stay.Stalled(ctx) }

func (o operator) turn(ctx context.Context, up bool) error {
	err := o.stage.stay.Await(ctx, up)
	o.stage.mu.Lock()
	defer o.stage.mu.Unlock()
	o.stage.state.Down = !up
	return err
}

func (o operator) State() site.OperatorState {
	o.stage.mu.Lock()
	defer o.stage.mu.Unlock()
	return o.stage.state
}
