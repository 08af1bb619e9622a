package scenario

import (
	"errors"
	"net/http"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/sitetest"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// trial is a spec played under a fake clock, in which Timeouts.Act is 15 s and Timeouts.Quiet 2 s.
type trial struct {
	lacks []site.Ability
	// operator is played for each job.
	operator func(at *sitetest.Site, job *unstructured.Unstructured)
	body     func(at *sitetest.Site, s *Scenario)

	outcome report.Outcome
	message string
	// took, if set, is how long the spec lasts, to the second.
	took time.Duration
}

var clock = regexp.MustCompile(` at [\d:.]+\d`)

func try(t *testing.T, trials map[string]trial) {
	defer CatchExpectations()()
	for name, c := range trials {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, at := NewWithT(t), sitetest.New(c.lacks...)
				if c.operator != nil {
					at.OnJob = func(job *unstructured.Unstructured) { c.operator(at, job) }
				}
				config := Config{Site: at, Out: t.TempDir(), TimeScale: 1}

				result := Run(t.Context(), config, requirement.Requirement{ID: "trial"}, func(s *Scenario) { c.body(at, s) })

				g.Expect(result.Outcome).To(Equal(c.outcome), result.Message)
				g.Expect(result.BlockedBy + " " + clock.ReplaceAllString(result.Message, "")).To(ContainSubstring(c.message))
				if c.took > 0 {
					g.Expect(result.Seconds).To(BeNumerically("~", c.took.Seconds(), 0.5))
				}
				time.Sleep(time.Hour) // The operator may have more to do.
			})
		})
	}
}

// says gives each job a condition after a delay.
func says(condition string, delay time.Duration) func(*sitetest.Site, *unstructured.Unstructured) {
	return func(at *sitetest.Site, job *unstructured.Unstructured) {
		time.Sleep(delay)
		at.Say(job, condition)
	}
}

func submit(s *Scenario) *Job                     { return s.Submit(TFJob().Workers(1)) }
func awaitsRunning(_ *sitetest.Site, s *Scenario) { submit(s).Eventually(BeRunning()) }

// meanwhile calls step a number of times, a second apart, beside the spec.
func meanwhile(times int, step func()) {
	go func() {
		for range times {
			time.Sleep(time.Second)
			step()
		}
	}()
}

func request(s *Scenario, verb string, code int, took time.Duration) history.Record {
	return history.Record{Request: &history.Request{Verb: verb, Resource: "pods", Namespace: s.Namespace, Code: code, Sent: time.Now().Add(-took)}}
}

// trains waits beside a pod that takes a step a second, up to the last.
func trains(last int) func(*sitetest.Site, *Scenario) {
	return func(at *sitetest.Site, s *Scenario) {
		began := time.Now()
		at.Process = func() faketf.State { return faketf.State{Step: min(last, int(time.Since(began).Seconds()))} }
		s.Create(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "slow"}, Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: builder.ModelVolume}}},
			Status: corev1.PodStatus{Phase: corev1.PodRunning},
		})
		awaitsRunning(at, s)
	}
}

func TestOnlyTheOperatorsOwnDelayIsAFailure(t *testing.T) {
	try(t, map[string]trial{
		"late by the time of training":     {operator: says("Running", 25*time.Second), body: trains(20), outcome: report.Passed},
		"never, once training has stalled": {body: trains(10), outcome: report.Failed, took: 23 * time.Second},
		"in time":                          {operator: says("Running", 14*time.Second), body: awaitsRunning, outcome: report.Passed, took: 14 * time.Second},
		"too late":                         {operator: says("Running", 16*time.Second), body: awaitsRunning, outcome: report.Failed, message: "to be Running within 15s", took: 15 * time.Second},
		"late by what the machine lost": {operator: says("Running", 18*time.Second), outcome: report.Passed, body: func(at *sitetest.Site, s *Scenario) {
			meanwhile(8, func() { s.spec.pace.took(time.Second/2, 0) })
			awaitsRunning(at, s)
		}},
		"never, on a starved machine": {outcome: report.Error, message: "too busy", body: func(at *sitetest.Site, s *Scenario) {
			meanwhile(12, func() { s.spec.pace.took(time.Second/2, 0) })
			awaitsRunning(at, s)
		}},
		"never, behind a dragging API server": {outcome: report.Error, message: "too busy", body: func(at *sitetest.Site, s *Scenario) {
			meanwhile(12, func() { at.Record(request(s, "create", http.StatusCreated, 900*time.Millisecond)) })
			awaitsRunning(at, s)
		}},
		"never, as the harness's own reads crawl": {outcome: report.Error, message: "too busy", body: func(at *sitetest.Site, s *Scenario) {
			job := submit(s)
			at.ListTime = 8 * time.Second
			job.Eventually(BeRunning())
		}},
		"never, with a pod in its init container": {
			lacks: []site.Ability{site.PromptNode}, outcome: report.Failed, took: 15 * time.Second,
			body: func(at *sitetest.Site, s *Scenario) {
				running := []corev1.ContainerStatus{{Name: "init", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
				s.Create(&corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Name: "busy"}, Spec: corev1.PodSpec{NodeName: "n", InitContainers: []corev1.Container{{Name: "init"}}},
					Status: corev1.PodStatus{Phase: corev1.PodPending, InitContainerStatuses: running},
				})
				awaitsRunning(at, s)
			},
		},
		"never, with a pod that the kubelet has not started": {
			lacks: []site.Ability{site.PromptNode}, outcome: report.Error, message: "the cluster has kept the pod slow waiting",
			body: func(at *sitetest.Site, s *Scenario) {
				s.Create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "slow"}, Spec: corev1.PodSpec{NodeName: "n"}, Status: corev1.PodStatus{Phase: corev1.PodPending}})
				awaitsRunning(at, s)
			},
		},
	})
}

func TestEachEndingHasItsOutcome(t *testing.T) {
	withSidecar := TFJob().Workers(1).Template(EveryRole, func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	})
	try(t, map[string]trial{
		"a crash, though all else held": {outcome: report.Failed, message: "to keep running", body: func(at *sitetest.Site, s *Scenario) {
			submit(s)
			at.Crash = "exit status 2"
		}},
		"an unmet Expect": {outcome: report.Failed, message: "expected one\nseen: Expected 2 to equal 1", body: func(_ *sitetest.Site, s *Scenario) {
			submit(s)
			Expect(2).To(Equal(1), "one")
		}},
		"an unmet Expect on a broken site": {outcome: report.Error, message: "the node died", body: func(at *sitetest.Site, s *Scenario) {
			submit(s)
			at.Broken = errors.New("the node died")
			Expect(2).To(Equal(1))
		}},
		"a request that was forbidden": {outcome: report.Failed, message: "the API server forbade it to create pods (403)", body: func(at *sitetest.Site, s *Scenario) {
			job := submit(s)
			at.Record(request(s, "create", http.StatusForbidden, 0))
			job.Eventually(BeRunning())
		}},
		"a set-up that the model finds undone": {
			outcome: report.Blocked, message: "children-have-stable-names before the rule",
			body: func(_ *sitetest.Site, s *Scenario) { submit(s).Given(BeSucceeded()) },
		},
		"the same for a job with an extension": {
			outcome: report.Blocked, message: "suspend-not-supported before the rule",
			body: func(_ *sitetest.Site, s *Scenario) {
				s.Submit(TFJob().Workers(1).Suspended().Annotate("tfjoblab.io/elastic", "true")).Given(BeSuspended())
			},
		},
		"a set-up that no rule covers": {
			outcome: report.Failed, message: "before the rule",
			body: func(_ *sitetest.Site, s *Scenario) { s.Submit(TFJob().PS(1)).Given(BeGone()) },
		},
		"a word that the site lacks": {
			lacks: []site.Ability{site.Restarts}, outcome: report.Skipped, message: "not on paper: it needs to stop and start",
			body: func(_ *sitetest.Site, s *Scenario) { s.Operator().Kill() },
		},
		"a native sidecar before its time": {outcome: report.Unsupported, message: "1.28.3 has no native", body: func(_ *sitetest.Site, s *Scenario) {
			s.site.Version = "1.28.3"
			s.Submit(withSidecar)
		}},
		"the same in a file": {outcome: report.Unsupported, message: "1.28.3 has no native", body: func(_ *sitetest.Site, s *Scenario) {
			s.site.Version = "1.28.3"
			_, _, _ = s.CreateJob(t.Context(), withSidecar.MustBuild(), false)
		}},
		"a spec that does nothing": {outcome: report.Error, message: "did nothing", body: func(*sitetest.Site, *Scenario) {}},
		"a spec that panics":       {outcome: report.Error, message: "panicked: oops", body: func(*sitetest.Site, *Scenario) { panic("oops") }},
		"a choice, with each part's detail": {
			outcome: report.Failed, message: "to be Failed, or to have had 2 pods for worker-0 and not exist\nseen: found 0; no conditions",
			body: func(_ *sitetest.Site, s *Scenario) {
				submit(s).Expect(Exist(), Or(BeFailed(), And(HaveIncarnations("worker-0", 2), Not(Exist()))))
			},
		},
	})
}

func TestAWaitAllowsOnlyTheBackOffThatFailuresEarned(t *testing.T) {
	after := func(times, code int) func(*sitetest.Site, *Scenario) {
		return func(at *sitetest.Site, s *Scenario) {
			job := submit(s)
			for range times {
				at.Record(request(s, "create", code, 0))
			}
			job.EventuallyAfter(s.RetryDelay(Calls{Verb: "create"}), BeRunning())
		}
	}
	late := says("Running", 41*time.Second)
	try(t, map[string]trial{
		"many failures": {operator: late, body: after(14, http.StatusConflict), outcome: report.Passed},
		"one failure":   {operator: late, body: after(1, http.StatusConflict), outcome: report.Failed, took: 15 * time.Second},
		"successes":     {operator: late, body: after(14, http.StatusCreated), outcome: report.Failed, took: 15 * time.Second},
		"five minutes":  {operator: says("Running", 5*time.Minute), body: after(30, http.StatusConflict), outcome: report.Failed},
	})
}

func staysUnfinished(_ *sitetest.Site, s *Scenario) { submit(s).Consistently(BeUnfinished()) }

func TestAQuietWindowCountsOnlyTheOperatorsTime(t *testing.T) {
	try(t, map[string]trial{
		"quiet":              {body: staysUnfinished, outcome: report.Passed, took: 2 * time.Second},
		"broken at its end":  {operator: says("Failed", 1900*time.Millisecond), body: staysUnfinished, outcome: report.Failed, message: "for 2s"},
		"broken once it has": {operator: says("Failed", 3*time.Second), body: staysUnfinished, outcome: report.Passed},
		"stretched by lost time": {operator: says("Failed", 3*time.Second), outcome: report.Failed, body: func(at *sitetest.Site, s *Scenario) {
			meanwhile(3, func() { s.spec.pace.took(time.Second, 0) })
			staysUnfinished(at, s)
		}},
		"silence after the last request": {outcome: report.Passed, took: 7 * time.Second, body: func(at *sitetest.Site, s *Scenario) {
			meanwhile(5, func() { at.Record(request(s, "get", http.StatusOK, 0)) })
			s.EventuallyQuiet()
		}},
		"no silence": {outcome: report.Failed, message: "to fall silent", body: func(at *sitetest.Site, s *Scenario) {
			meanwhile(60, func() { at.Record(request(s, "get", http.StatusOK, 0)) })
			s.EventuallyQuiet()
		}},
	})
}

func TestASharedOperatorMustTakeUpTheMarker(t *testing.T) {
	shared := []site.Ability{site.Undivided}
	// backlogged takes ten seconds to come to the spec's job, and then has room for the markers.
	backlogged := func(condition string) func(*sitetest.Site, *unstructured.Unstructured) {
		return func(at *sitetest.Site, job *unstructured.Unstructured) {
			if job.GetName() == "train" {
				says(condition, 10*time.Second)(at, job)
			} else {
				says("Created", time.Until(time.Date(2000, 1, 1, 0, 0, 11, 0, time.UTC)))(at, job) // The clock starts at midnight.
			}
		}
	}
	try(t, map[string]trial{
		"a backlog is no silence":      {lacks: shared, operator: backlogged("Failed"), body: staysUnfinished, outcome: report.Failed},
		"a window outlasts a backlog":  {lacks: shared, operator: backlogged("Created"), body: staysUnfinished, outcome: report.Passed, took: 11 * time.Second},
		"a failure stands if it works": {lacks: shared, operator: says("Created", time.Second), body: awaitsRunning, outcome: report.Failed},
		"a stall is no pass":           {lacks: shared, body: staysUnfinished, outcome: report.Error, message: "did not take up a plain job"},
		"a stall is no failure": {lacks: shared, outcome: report.Error, message: "did not take up a plain job", body: func(at *sitetest.Site, s *Scenario) {
			defer func() {
				if !at.Stalled {
					panic("the other specs were not told")
				}
			}()
			awaitsRunning(at, s)
		}},
	})
}

func TestPlainShowsNoGoValue(t *testing.T) {
	for want, value := range map[string]any{
		"none":                         map[int]string(nil),
		"0: a, 1: b":                   map[int]string{0: "a", 1: "b"},
		"ps: (1, 2), worker: none":     map[string][]int{"ps": {1, 2}, "worker": nil},
		"(key: gpu, operator: Exists)": []corev1.Toleration{{Key: "gpu", Operator: "Exists"}},
		"1s, 2s":                       []time.Duration{time.Second, 2 * time.Second},
		"10000000":                     10_000_000,
	} {
		NewWithT(t).Expect(Plain(value)).To(Equal(want))
	}
}
