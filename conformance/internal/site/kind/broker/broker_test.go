package broker

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// rig is a Broker, and a Deployment that notes what is done to it.
type rig struct {
	*WithT
	*Broker
	ctx    context.Context
	socket string

	lock  sync.Mutex
	calls []string
	crash *Crash
}

var (
	plain   = Setup{}
	ganged  = Setup{Modes: []requirement.Profile{requirement.Volcano}}
	refused = Setup{Env: map[string]string{"BAD": "1"}}
)

func newRig(t *testing.T, slots int, patience time.Duration) *rig {
	t.Parallel()
	r := &rig{WithT: NewWithT(t), ctx: t.Context(), socket: filepath.Join(t.TempDir(), "s")}
	r.SetDefaultEventuallyTimeout(time.Minute)
	r.Broker = New(Options{Slots: slots, Patience: patience, StartTimeout: time.Minute})
	stop, err := r.Serve(r.ctx, r.socket, r)
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(stop)
	return r
}

func (r *rig) did(call string) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.calls, r.crash = append(r.calls, call), nil
}

func (r *rig) done() []string {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.calls)
}

func (r *rig) Start(_ context.Context, setup Setup) error {
	if r.did("start " + setup.String()); len(setup.Env) > 0 {
		return errors.New("no such variable")
	}
	for _, resource := range []string{"tfjobs", "pods"} {
		r.Note(history.Request{Verb: "watch", Resource: resource, Code: 200})
	}
	return nil
}

func (r *rig) Stop(context.Context) error          { r.did("stop"); return nil }
func (r *rig) FlushRequests(context.Context) error { return nil }

func (r *rig) Crash(context.Context) (*Crash, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.crash, nil
}

func (r *rig) arrive(id string, setup Setup) <-chan *Stay {
	entered := make(chan *Stay, 1)
	go func() {
		if stay, err := Enter(r.ctx, r.socket, Guest{Requirement: id, Namespace: id, Setup: setup}); err == nil {
			entered <- stay
		}
	}()
	return entered
}

func (r *rig) await(stay *Stay, up bool) <-chan error {
	result := make(chan error, 1)
	go func() { result <- stay.Await(r.ctx, up) }()
	return result
}

func (r *rig) news(stay *Stay) News {
	news, err := stay.News(r.ctx, true)
	r.Expect(err).NotTo(HaveOccurred())
	return news
}

func TestARestartWaitsForAllAndServesAllWhoAskedForIt(t *testing.T) {
	r := newRig(t, 3, time.Hour)
	first, second, bystander := <-r.arrive("a", plain), <-r.arrive("b", plain), <-r.arrive("c", plain)

	downs := []<-chan error{r.await(first, false), r.await(second, false)}
	r.Consistently(r.done).Should(Equal([]string{"start {}"}))
	bystander.Leave()
	for _, down := range downs {
		r.Eventually(down).Should(Receive(BeNil()))
	}

	up, late := r.await(first, true), r.arrive("d", plain)
	r.Consistently(r.done).Should(Equal([]string{"start {}", "stop"}), "the second still needs it down")
	r.Expect(second.Await(r.ctx, true)).To(Succeed())
	r.Eventually(up).Should(Receive(BeNil()))
	r.Eventually(late).Should(Receive())
	r.Expect(r.done()).To(Equal([]string{"start {}", "stop", "start {}"}))
}

func TestNewcomersCannotPutOffARestartForever(t *testing.T) {
	r := newRig(t, 2, 0)
	killer, bystander := <-r.arrive("a", plain), <-r.arrive("b", plain)
	waiting := r.arrive("c", plain)
	r.Consistently(waiting).ShouldNot(Receive(), "both slots are taken")

	down := r.await(killer, false)
	r.Consistently(waiting).ShouldNot(Receive(), "a slot is free, but a restart is overdue")
	bystander.Leave()
	r.Eventually(down).Should(Receive(BeNil()))
}

func TestAnotherSetupWaitsEvenForThoseWhoWaitForARestart(t *testing.T) {
	r := newRig(t, 2, time.Hour)
	stay := <-r.arrive("a", plain)
	other := r.arrive("b", ganged)
	r.Expect(stay.Await(r.ctx, false)).To(Succeed())
	r.Expect(stay.Await(r.ctx, true)).To(Succeed())
	r.Consistently(other).ShouldNot(Receive())

	stay.Leave()
	r.Eventually(other).Should(Receive())
	r.Expect(r.done()).To(Equal([]string{"start {}", "stop", "start {}", "stop", "start " + ganged.String()}))
}

func TestACrashTaintsAllWhoMayHaveCausedItAndNobodyLater(t *testing.T) {
	r := newRig(t, 3, time.Hour)
	working, parked, gone := <-r.arrive("working", plain), <-r.arrive("parked", plain), <-r.arrive("gone", plain)
	down := r.await(parked, false)
	crashed := time.Now()
	gone.Leave()
	r.lock.Lock()
	r.crash = &Crash{Time: crashed, Detail: "exit status 2"}
	r.lock.Unlock()

	r.Eventually(down).Should(Receive())
	r.Expect(r.news(working).Crash).To(Equal("exit status 2"))
	later := r.arrive("later", plain)
	r.Consistently(later).ShouldNot(Receive())
	working.Leave()
	parked.Leave()

	r.Expect(r.news(<-later).Crash).To(BeEmpty())
	r.Expect(r.done()).To(Equal([]string{"start {}", "stop", "start {}"}))
	for id, want := range map[string]bool{"working": true, "parked": true, "gone": true, "later": false} {
		r.Expect(r.Disturbed(id)).To(Equal(want), id)
	}
}

func TestAStallIsToldToAllAndEndsInARestart(t *testing.T) {
	r := newRig(t, 2, time.Hour)
	finder, other := <-r.arrive("a", plain), <-r.arrive("b", plain)

	r.Expect(finder.Stalled(r.ctx)).To(Succeed())

	r.Expect(r.news(other).Stalled).To(BeTrue())
	r.Expect(r.Disturbed("b")).To(BeTrue())
	finder.Leave()
	other.Leave()
	<-r.arrive("c", plain)
	r.Expect(r.done()).To(Equal([]string{"start {}", "stop", "start {}"}))
}

func TestIsolatedScenariosEachGetAFreshOperator(t *testing.T) {
	r := newRig(t, 2, time.Hour)
	r.Isolate()
	(<-r.arrive("a", plain)).Leave()
	<-r.arrive("b", plain)
	r.Expect(r.done()).To(Equal([]string{"start {}", "stop", "start {}"}))
}

func TestASetupThatDoesNotStartCostsOnlyItsOwnScenarios(t *testing.T) {
	r := newRig(t, 1, time.Hour)
	for range 2 {
		_, err := Enter(r.ctx, r.socket, Guest{Setup: refused})
		r.Expect(err).To(MatchError(ContainSubstring("no such variable")))
	}
	<-r.arrive("a", plain)
	r.Expect(r.done()).To(Equal([]string{"start " + refused.String(), "stop", "start {}"}))
}

func TestAScenarioHearsOnlyOfItsOwnNamespace(t *testing.T) {
	r := newRig(t, 2, time.Hour)
	stay := <-r.arrive("mine", plain)
	r.news(stay)
	for _, namespace := range []string{"mine", "theirs"} {
		r.Note(history.Request{Verb: "create", Resource: "pods", Namespace: namespace})
	}
	r.Expect(r.news(stay).Records).To(ConsistOf(HaveField("Request.Namespace", "mine")))
}
