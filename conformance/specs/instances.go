package specs

import (
	"errors"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

var instancesSpecs = []spec{
	leaderElectionUnsound, namespaceScopeLost,
}

var leaderElectionUnsound = spec{id: "leader-election-unsound", long: true, body: func(s *Scenario) {
	const lease = 15 * time.Second // The default of client-go and of controller-runtime.
	s.Use(NoProcesses())
	first := s.Start(pair().Named("first"))
	standby := s.AddOperator()
	s.Given("the second copy to ask for the lock or to watch", func() error {
		if !slices.ContainsFunc(s.History(), func(r history.Record) bool {
			return r.Request != nil && r.Request.Copy == standby.Copy && (r.Request.IsLock() || r.Request.Verb == "watch")
		}) {
			return errors.New("it has done neither")
		}
		return nil
	})

	// The leader does not hear of the next job, so a second copy that thinks it leads cannot lose the race for it.
	s.HoldWatches("tfjobs")
	next := s.Submit(pair().Named("next"))
	allowReaction(s)
	writes := Calls{Verb: Write}.Among(besideEvents(RequestsIn(s.History())))
	byStandby := slices.DeleteFunc(writes, func(r history.Request) bool { return r.Copy != standby.Copy })
	atMost(s, 0, "writes by the copy that does not lead", byStandby)

	s.Operator().Kill()
	next.EventuallyAfter(lease, BeRunning(), HaveRunningPods(2), haveRunOnce())
	first.Expect(HaveRunningPods(2), haveRunOnce())
}}

var namespaceScopeLost = spec{id: "namespace-scope-lost", body: func(s *Scenario) {
	s.Use(NoProcesses())
	inside := s.Submit(TFJob().Named("inside").Workers(1))
	inside.Eventually(BeRunning())

	s.Operator().RestartElsewhere()
	outside := s.Submit(TFJob().Named("outside").Workers(1))

	outside.Consistently(HaveNoPods(), HaveNoServices(),
		To("have no status", func(s Snapshot) bool { return len(s.Status.Conditions) == 0 }))
}}
