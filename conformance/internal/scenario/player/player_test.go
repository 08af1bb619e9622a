package player

import (
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/sitetest"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestAKubeletPlaysMuchOfEachTable(t *testing.T) {
	count := func(rows []script.Scenario, lacks ...site.Ability) (n int) {
		config := scenario.Config{Site: sitetest.New(lacks...), TimeScale: 1}
		scenario.Run(t.Context(), config, requirement.Requirement{ID: "trial"}, func(s *scenario.Scenario) {
			for _, row := range rows {
				if CanPlay(s, row) {
					n++
				}
			}
		})
		return n
	}
	for name, rows := range map[string][]script.Scenario{
		"endings": generate.Endings(), "shapes": generate.Shapes(), "limits": generate.Limits(),
		"suspensions": generate.Suspensions(), "resizes": generate.Resizes(), "gangs": generate.Gangs("volcano"),
	} {
		local, onKind := count(rows), count(rows, site.NodeFaults, site.ProxyFaults)
		t.Logf("%s: %d of %d", name, onKind, len(rows))
		if local != len(rows) || onKind < len(rows)/3 {
			t.Errorf("of the %d rows of %s, %d play on the local cluster and %d on kind", len(rows), name, local, onKind)
		}
	}
}
