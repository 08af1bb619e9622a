package scenario

import (
	"net/http"
	"path/filepath"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/sitetest"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestWhatASpecLeavesUndoneIsJudgedFromItsHistory(t *testing.T) {
	const undone = "children-have-stable-names"
	for name, c := range map[string]struct {
		lacks  []site.Ability
		then   func(*Scenario)
		broken bool
	}{
		"the operator makes no pod":   {then: func(*Scenario) {}, broken: true},
		"the spec gives a reason":     {then: func(s *Scenario) { s.Exempt("it is busy") }},
		"the spec names the rule":     {then: func(s *Scenario) { s.Exempt("it is busy", undone) }},
		"a quota has refused the pod": {then: func(s *Scenario) { s.record(request(s, "create", http.StatusForbidden, 0)) }},
		"others use the cluster":      {lacks: []site.Ability{site.Disturbance}, then: func(*Scenario) {}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, config := NewWithT(t), Config{Site: sitetest.New(c.lacks...), Out: t.TempDir(), TimeScale: 1}

				result := Run(t.Context(), config, requirement.Requirement{ID: "no-state-column"}, func(s *Scenario) {
					submit(s)
					c.then(s)
				})

				g.Expect(result.Outcome).To(Equal(report.Passed), result.Message)
				h, err := history.Read(filepath.Join(config.Out, result.Histories[0]))
				g.Expect(err).NotTo(HaveOccurred())
				breach, err := judge.Weigh(h).Check(undone)
				g.Expect(breach != nil, err).To(Equal(c.broken))
			})
		})
	}
}
