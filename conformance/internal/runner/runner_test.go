package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/sitetest"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/conformance/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// begin starts a run on a site in memory, whose specs have no result yet.
func begin(t *testing.T, options Options, chosen ...specs.Spec) (*Run, *sitetest.Site) {
	options.Out, options.TimeScale, options.Progress = t.TempDir(), 1, t.Output()
	r, err := Begin(options)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	at := sitetest.New()
	r.Config.Site, r.target = at, &target.Target{}
	for _, spec := range chosen {
		r.Report.Results = append(r.Report.Results, publish.Result(spec.Requirement, report.Skipped, ""))
	}
	return r, at
}

// quiet returns specs that each take one window of two seconds.
func quiet(count int) (all []specs.Spec) {
	for i := range count {
		all = append(all, specs.Spec{
			Requirement: requirement.Requirement{ID: fmt.Sprint("quiet-", i), Level: requirement.Core, Rule: "r", Harm: "h"},
			Body: func(s *scenario.Scenario) {
				s.Submit(scenario.TFJob().Workers(1)).Consistently(Not(scenario.BeFailed()))
			},
		})
	}
	return all
}

func outcomes(r *Run) (all []report.Outcome) {
	for _, result := range r.Report.Results {
		all = append(all, result.Outcome)
	}
	return all
}

func TestAnInterruptionKeepsWhatHadPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, chosen := NewWithT(t), quiet(5)
		r, _ := begin(t, Options{Parallel: 2}, chosen...)
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()

		r.playHere(ctx, chosen)
		finished, err := r.Finish(ctx, nil)

		g.Expect(err).To(MatchError("the run was interrupted"))
		g.Expect(outcomes(r)).To(HaveExactElements(report.Passed, report.Passed, report.Skipped, report.Skipped, report.Skipped))
		g.Expect(finished.ExitCode()).To(Equal(2))
		g.Expect(report.Read(r.Out)).To(HaveField("Partial", true))
		time.Sleep(time.Minute)
	})
}

func TestABrokenSiteSpoilsARunThatPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, chosen := NewWithT(t), quiet(1)
		r, at := begin(t, Options{}, chosen...)
		r.playHere(t.Context(), chosen)
		at.Broken = errors.New("etcd has ended")

		finished, _ := r.Finish(t.Context(), nil)

		g.Expect(outcomes(r)).To(HaveExactElements(report.Passed))
		g.Expect(Complaint(finished)).To(Equal("etcd has ended"))
		time.Sleep(time.Minute)
	})
}

func TestAReplacedSiteGrantsNothingMore(t *testing.T) {
	r, at := begin(t, Options{})
	at.Version, at.Grants = "1.34.3", []rbacv1.PolicyRule{{Verbs: []string{"get"}, NonResourceURLs: []string{"/"}}}
	r.use(at)
	r.use(at)
	NewWithT(t).Expect(r.Report.Target.Grants).To(HaveLen(1))
}

func TestASpecThatAssertsNothingFailsByItsOwnHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		spec := catalogued(g, "labels-name-the-replica")[0]
		r, at := begin(t, Options{})
		at.OnJob = func(*unstructured.Unstructured) {
			at.Record(history.Record{Breach: &history.Breach{Requirement: spec.Requirement.ID}})
		}
		spec.Body = func(s *scenario.Scenario) {
			s.Submit(scenario.TFJob().Workers(1)).Consistently(Not(scenario.BeFailed()))
		}

		g.Expect(play(t.Context(), r.Config, spec)).To(HaveField("Outcome", report.Failed))
		time.Sleep(time.Minute)
	})
}

func TestAReportTellsInvariantsFromRulesOfTheModel(t *testing.T) {
	g := NewWithT(t)
	r, _ := begin(t, Options{}, catalogued(g, "single-verdict", "quiet-once-settled", "pod-deleted-without-cause")...)
	r.resultOf("single-verdict").Outcome, r.resultOf("pod-deleted-without-cause").Outcome = report.Passed, report.Passed
	finished, err := r.Finish(t.Context(), nil)
	g.Expect(finished.Invariants, err).To(ConsistOf("single-verdict"))
	g.Expect(finished.ModelRules).To(ConsistOf("pod-deleted-without-cause"))
}

func catalogued(g Gomega, ids ...string) []specs.Spec {
	chosen, err := choose(Options{Focus: ids})
	g.Expect(err).NotTo(HaveOccurred())
	return chosen
}

func TestAShardThatDiesCostsItsSpecAnErrorAndNoFailure(t *testing.T) {
	g := NewWithT(t)
	r, _ := begin(t, Options{Shard: []string{"sh", "-c", `echo '{"Begun": "ps-outlives-job"}' >&3; exit 9`}}, catalogued(g, "ps-outlives-job")...)

	err := r.runShards(t.Context(), 1, []string{"ps-outlives-job"}, r.record)

	g.Expect(err).To(MatchError(ContainSubstring("exit status 9")))
	g.Expect(outcomes(r)).To(HaveExactElements(report.Error))
}

// disturbing is a shared operator that crashes under one spec, until each has it alone.
type disturbing struct{ isolated bool }

func (d *disturbing) Disturbed(id string) bool { return id == "ps-outlives-job" }
func (d *disturbing) Isolate()                 { d.isolated = true }

func TestAVerdictUnderADisturbedOperatorIsVoid(t *testing.T) {
	const shard = `read -r work; case $work in
*alone-*) echo '{"Result": {"id": "ps-outlives-job", "outcome": "passed", "histories": ["alone"]}}';;
*) echo '{"Result": {"id": "ps-outlives-job", "outcome": "failed", "histories": ["shared"]}}';;
esac >&3`
	g, shared := NewWithT(t), &disturbing{}
	r, _ := begin(t, Options{Shard: []string{"sh", "-c", shard}}, catalogued(g, "ps-outlives-job")...)

	g.Expect(r.playSharing(t.Context(), shared, []string{"ps-outlives-job"})).To(Succeed())

	g.Expect(shared.isolated).To(BeTrue())
	g.Expect(r.Report.Results).To(ConsistOf(And(HaveField("Outcome", report.Passed), HaveField("Histories", []string{"alone", "shared"}))))
}

func TestGinkgoHasTheLastWord(t *testing.T) {
	for name, c := range map[string]struct {
		told  report.Outcome
		ended types.SpecReport
		want  report.Outcome
	}{
		"a pass":                   {report.Passed, types.SpecReport{State: types.SpecStatePassed}, report.Passed},
		"a tolerated failure":      {report.Failed, types.SpecReport{State: types.SpecStateSkipped}, report.Failed},
		"an unsupported field":     {report.Unsupported, types.SpecReport{State: types.SpecStateSkipped}, report.Unsupported},
		"a timeout":                {report.Passed, types.SpecReport{State: types.SpecStateTimedout}, report.Error},
		"an interruption":          {report.Error, types.SpecReport{State: types.SpecStateInterrupted}, report.Skipped},
		"a pass on the second try": {report.Passed, types.SpecReport{State: types.SpecStatePassed, NumAttempts: 2}, report.Error},
		"the caller's AfterEach":   {report.Passed, types.SpecReport{State: types.SpecStateFailed, Failure: types.Failure{FailureNodeType: types.NodeTypeAfterEach}}, report.Error},
	} {
		evidence, _ := json.Marshal(report.Result{Outcome: c.told})
		c.ended.ReportEntries = types.ReportEntries{{Name: evidenceEntry, Value: types.WrapEntryValue(string(evidence))}}
		NewWithT(t).Expect(resultOf(requirement.Requirement{}, c.ended).Outcome).To(Equal(c.want), name)
	}
}

func TestAnExtraSpecIsCheckedBeforeAnythingStarts(t *testing.T) {
	for want, spoil := range map[string]func(*specs.Spec){
		"needs an ID of its own": func(s *specs.Spec) { s.Requirement.ID = "ps-outlives-job" },
		"has no Body":            func(s *specs.Spec) { s.Body = nil },
		"the level must be":      func(s *specs.Spec) { s.Requirement.Level = "" },
	} {
		extra := quiet(1)
		spoil(&extra[0])
		NewWithT(t).Expect(choose(Options{Extra: extra})).Error().To(MatchError(ContainSubstring(want)))
	}
}
