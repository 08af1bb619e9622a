package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

// Verbs of Calls that leave an operator its choice of method.
const (
	// Write is any verb that changes something.
	Write = "write"
	// Modify is update or patch.
	Modify = "modify"
)

// Calls picks requests of the operator. An empty field matches anything. Watches and leader election never match.
type Calls struct {
	Verb, Resource, Name string
}

// StatusWrites picks every write to a job that is not its deletion.
var StatusWrites = Calls{Verb: Modify, Resource: "tfjobs"}

// Match reports whether a request is one of the calls.
func (c Calls) Match(r history.Request) bool {
	verb := c.Verb == "" || c.Verb == r.Verb || c.Verb == Write && r.IsWrite() ||
		c.Verb == Modify && (r.Verb == "update" || r.Verb == "patch")
	return verb && r.Verb != "watch" && !r.IsLock() && (c.Resource == "" || c.Resource == r.Resource) && (c.Name == "" || c.Name == r.Name)
}

// Among returns the requests that match.
func (c Calls) Among(requests []history.Request) []history.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r history.Request) bool { return !c.Match(r) })
}

func (c Calls) String() string {
	return strings.Join(strings.Fields(c.Verb+" "+c.Resource+" "+c.Name), " ")
}

// Fault is an armed fault. If it never fires, the spec ends as an error.
type Fault struct {
	*proxy.Fault
	s                *Scenario
	lifted, optional bool
	// withdraw is nil for a fault of the proxy's.
	withdraw func(context.Context) error
}

// UntilLifted, as the number of times, keeps a fault armed until Lift.
const UntilLifted = 0

// Await waits until the fault has fired.
func (f *Fault) Await() {
	f.s.Given("a request to "+f.Name, func() error {
		if f.Fired() == 0 {
			return errors.New("none")
		}
		return nil
	})
}

// Lift ends the fault.
func (f *Fault) Lift() {
	f.s.Do("no longer "+f.Name, func(ctx context.Context, _ client.Client) error {
		if f.withdraw == nil {
			return nil
		}
		return f.withdraw(ctx)
	})
	f.Fault.Lift()
	f.lifted = true
}

// Optional lets the scenario end well without the fault firing. The spec must then account for that itself.
func (f *Fault) Optional() *Fault {
	f.optional = true
	return f
}

// Inject arms a fault for the requests that match. Job names the job that they are about, or is "".
func (s *Scenario) Inject(job, name string, match func(history.Request) bool, times int, effect proxy.Effect) *Fault {
	s.Need(site.ProxyFaults)
	f := s.arm(job, name, match, times, effect)
	s.Operator().process().Proxy().Inject(f.Fault)
	return f
}

func (s *Scenario) arm(job, name string, match func(history.Request) bool, times int, effect proxy.Effect) *Fault {
	s.begin()
	f := &Fault{s: s, Fault: &proxy.Fault{Name: name, Times: times, Effect: effect, Match: func(r history.Request) bool {
		return r.Namespace == s.Namespace && match(r)
	}}}
	s.faults = append(s.faults, f)
	s.recorder.Add(history.Record{Action: &history.Action{Kind: history.ArmFault, Job: job}})
	return f
}

// Refuse answers the calls with an error, such as apierrors.NewTooManyRequests, and keeps them from the server.
func (s *Scenario) Refuse(calls Calls, refusal *apierrors.StatusError, times int) *Fault {
	name := fmt.Sprintf("refuse %s with %d", calls, refusal.ErrStatus.Code)
	effect, operations := proxy.Effect{Refuse: &refusal.ErrStatus}, admissionOperations[calls.Verb]
	s.begin()
	refuser, admits := s.stage.(site.Refuser)
	if !admits || times != UntilLifted || operations == nil || calls.Resource == "" {
		return s.Inject("", name, calls.Match, times, effect)
	}
	f := s.arm("", name, calls.Match, times, effect)
	ctx, cancel := s.Context()
	defer cancel()
	withdraw, err := refuser.Refuse(ctx, site.Writes{Operations: operations, Resource: calls.Resource, Name: calls.Name}, f.Fault)
	s.Must(err, "having the API server "+name)
	f.withdraw = withdraw
	return f
}

// admissionOperations holds the verbs of Calls that admission can tell apart.
var admissionOperations = map[string][]admissionv1.OperationType{
	"create": {admissionv1.Create}, Modify: {admissionv1.Update}, "delete": {admissionv1.Delete},
	Write: {admissionv1.Create, admissionv1.Update, admissionv1.Delete},
}

// LoseReplies lets the server carry out the calls, and breaks the connection before the operator hears so.
func (s *Scenario) LoseReplies(calls Calls, times int) *Fault {
	return s.Inject("", "lose the reply to "+calls.String(), calls.Match, times, proxy.Effect{LoseReply: true})
}

// Conflict changes a job just before each of the operator's next writes to one, so that the server finds a real conflict.
func (s *Scenario) Conflict(times int) *Fault {
	return s.Inject("", "get in ahead of "+StatusWrites.String(), StatusWrites.Match, times, proxy.Effect{Before: func(r history.Request) {
		ctx, cancel := s.Context()
		defer cancel()
		if err := s.api.Patch(ctx, s.actions.Job(r.Name), touch()); err != nil && !apierrors.IsNotFound(err) {
			s.noteBackgroundError(err)
		}
	}})
}

// CrashAfter kills the operator once the server has answered the first request that match accepts,
// before the operator hears the answer, and starts it again. Match is called for one request at a time.
func (s *Scenario) CrashAfter(job, name string, match func(history.Request) bool) *Fault {
	s.Need(site.ProxyFaults)
	operator := s.Operator().of
	return s.Inject(job, "crash after "+name, match, 1, proxy.Effect{After: func(history.Request) {
		s.noteBackgroundError(errors.Join(operator.Kill(s.spec.ctx), operator.Start(s.spec.ctx)))
	}})
}

// HoldWatches lets the operator's view of a resource, such as "pods", fall behind until release.
func (s *Scenario) HoldWatches(resource string) (release func()) {
	resume := s.watching(resource).HoldWatches(resource)
	s.stops = append(s.stops, resume)
	s.obstacles[resource] = "the operator's watch on " + resource + " is held back"
	return func() {
		resume()
		delete(s.obstacles, resource)
	}
}

// DelayEvents is HoldWatches for a resource that the operator need not watch.
// If the events are lost, release returns once the operator watches again, or has had client-go's longest back-off to do so.
func (s *Scenario) DelayEvents(resource string, lost bool) (release func()) {
	s.Need(site.ProxyFaults)
	p := s.Operator().process().Proxy()
	resume := p.HoldWatches(resource)
	s.stops = append(s.stops, resume)
	return func() {
		cut := lost && p.ExpireWatches(resource) > 0
		resume()
		for watch := s.spec.pace.stopwatch(); cut && p.Watches(resource) == 0 && watch.elapsed() < time.Minute; {
			s.pause(watch)
		}
	}
}

// CutWatches ends the operator's watches on a resource. It can resume them.
func (s *Scenario) CutWatches(resource string) { s.watching(resource).CutWatches(resource) }

// ExpireWatches ends them for good, dropping what was held. The operator must list again.
func (s *Scenario) ExpireWatches(resource string) { s.watching(resource).ExpireWatches(resource) }

func (s *Scenario) watching(resource string) *proxy.Proxy {
	s.Need(site.ProxyFaults)
	p := s.Operator().process().Proxy()
	s.Given("the operator to watch "+resource, func() error {
		if p.Watches(resource) == 0 {
			return errors.New("no open watch")
		}
		return nil
	})
	return p
}

// RestartAPIServer shows the operator a restart: connections break, none is served until meanwhile has run
// and the operator has tried, and no watch can be resumed. Other specs share the server, so it stays up for them.
func (s *Scenario) RestartAPIServer(meanwhile func()) {
	p := s.watching("pods")
	outage := s.Inject("", "find the API server down", func(history.Request) bool { return true }, UntilLifted, proxy.Effect{Drop: true})
	p.ExpireWatches("")
	meanwhile()
	outage.Await()
	outage.Lift()
}

// Stall keeps the first of the calls from the server until release, as a slow webhook would.
func (s *Scenario) Stall(calls Calls) (fault *Fault, release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	fault = s.Inject("", "stall "+calls.String(), calls.Match, 1, proxy.Effect{Before: func(history.Request) { <-released }})
	s.stops = append(s.stops, release)
	return fault, release
}

// injected names the faults that the operator has met so far. Without them, one that waits a fault out looks hung.
func injected(h history.History) string {
	var names []string
	for _, record := range h {
		name, _, _ := strings.Cut(record.Fault, ": ")
		if record.Lag != nil {
			name = "hold back the watch on " + record.Lag.Resource
		} else if record.Operator != nil && record.Operator.Change == history.OperatorKilled {
			name = "kill the operator"
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return abridge(names)
}
