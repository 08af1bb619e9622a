package scenario

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/proxy"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

// Operator is one copy of the operator under test.
type Operator struct {
	// Copy is the number that its requests carry in the history.
	Copy int

	s  *Scenario
	of site.Operator
	// startUp is how long it first took to read TFJobs.
	startUp time.Duration
}

// Operator returns the scenario's first copy, which is running unless the spec has killed it.
func (s *Scenario) Operator() *Operator {
	s.Need(site.Restarts)
	s.begin()
	return s.operators[0]
}

// AddOperator starts another copy with the same arguments, and does not wait for it.
func (s *Scenario) AddOperator() *Operator {
	s.Need(site.OwnOperator)
	s.begin()
	added, err := s.stage.AddOperator()
	s.Must(err, "starting another copy of the operator")
	return s.adopt(added)
}

func (s *Scenario) adopt(operator site.Operator) *Operator {
	o := &Operator{Copy: len(s.operators), s: s, of: operator}
	s.operators = append(s.operators, o)
	return o
}

func (o *Operator) process() site.Process {
	o.s.Need(site.OwnOperator)
	return o.of.(site.Process)
}

// Kill ends the operator at once.
func (o *Operator) Kill() {
	o.s.checkHealth()
	o.turn("kill the operator", o.of.Kill)
	o.s.checkHealth()
}

// Start runs a killed operator again, and waits until it reads TFJobs.
func (o *Operator) Start() {
	o.turn("start the operator", o.of.Start)
	o.awaitReady(true)
}

// Restart is Kill, then Start.
func (o *Operator) Restart() {
	o.Kill()
	o.Start()
}

// Terminate stops the operator as a rollout does: with SIGTERM, and after a pod's usual grace period with SIGKILL.
func (o *Operator) Terminate() {
	o.s.checkHealth()
	o.turn("terminate the operator", func(ctx context.Context) error { return o.process().Terminate(ctx, 30*time.Second) })
}

// RenewToken replaces the operator's token as a kubelet does, and returns the old one, which stays valid until it is expired.
func (o *Operator) RenewToken() (old *proxy.Token) {
	o.turn("renew the operator's token", func(ctx context.Context) (err error) {
		old, err = o.process().RenewToken(ctx)
		return err
	})
	return old
}

// StartUp is how long the operator took to read TFJobs after its first start.
func (o *Operator) StartUp() time.Duration { return o.startUp }

// recoveredPanic reads only the log of an operator that serves no other spec.
func (s *Scenario) recoveredPanic() (text string) {
	for _, o := range s.operators {
		if s.Has(site.OwnOperator) && text == "" {
			log, _ := os.ReadFile(o.of.Log()) // It may have logged nothing.
			text = site.RecoveredPanic(log)
		}
	}
	return text
}

// turn has no timeout, since a shared operator changes only once no other scenario is at work.
func (o *Operator) turn(step string, change func(context.Context) error) {
	o.s.Step("%s", step)
	defer o.s.spec.queued(time.Now())
	o.s.Must(change(o.s.spec.ctx), step)
	o.s.catchUpOnRequests()
}

// awaitReady blames an operator that dies as it starts only if it has run before, and so dies of what the spec has stored.
func (o *Operator) awaitReady(again bool) {
	s := o.s
	for watch := s.spec.pace.stopwatch(); ; time.Sleep(pollInterval / 2) {
		state := o.of.State()
		s.checkHarness()
		if again {
			s.checkHealth()
		}
		switch {
		case state.Ready:
			o.startUp = cmp.Or(o.startUp, watch.elapsed())
			return
		case state.Crash != "":
			s.errorf("the operator ended as it started: %s%s", state.Crash, s.evidenceAgainstCluster())
		case watch.elapsed() > s.Timeouts.Start:
			s.errorf("the operator did not list or watch TFJobs within %s of starting%s", s.Timeouts.Start, s.evidenceAgainstCluster())
		}
	}
}

// Counter sums a Prometheus counter of the operator over the series that carry labels. One that is absent is 0.
func (o *Operator) Counter(name string, labels map[string]string) (float64, error) {
	address := o.process().Address(target.MetricsPort)
	ctx, cancel := context.WithTimeout(o.s.spec.ctx, o.s.Timeouts.Act)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := site.Loopback.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return 0, err
	}
	total := 0.0
	for _, metric := range families[name].GetMetric() {
		matching := slices.DeleteFunc(metric.GetLabel(), func(l *dto.LabelPair) bool {
			value, wanted := labels[l.GetName()]
			return !wanted || value != l.GetValue()
		})
		if len(matching) == len(labels) {
			total += metric.GetCounter().GetValue()
		}
	}
	return total, nil
}

// AwaitRecovery waits until a killed operator has been started again and watches jobs and pods.
func (s *Scenario) AwaitRecovery() {
	s.eventually(s.Timeouts.Start, false, probeOf("the operator to come back", func() error {
		var watched map[string]bool
		for _, r := range s.recorder.History() {
			if r.Operator != nil && r.Operator.Change == history.OperatorKilled {
				watched = map[string]bool{}
			}
			if q := r.Request; q != nil && q.Verb == "watch" && q.Succeeded() && watched != nil {
				watched[q.Resource] = true
			}
		}
		if !watched["tfjobs"] || !watched["pods"] {
			return errors.New("it does not watch both TFJobs and pods")
		}
		return nil
	}))
}

// RestartElsewhere starts the operator again with another, empty namespace as its ${namespace}.
// What it asks of the whole cluster is still answered from the scenario's.
func (o *Operator) RestartElsewhere() {
	s, process := o.s, o.process()
	o.Kill()
	elsewhere := s.newNamespace(s.spec.requirement.ID + "-")
	s.Must(process.Move(elsewhere), "preparing the operator")
	s.Step("give the operator the namespace %s", elsewhere)
	s.obstacles["namespace"] = "the operator serves another namespace"
	o.Start()
	s.AwaitRecovery()
}
