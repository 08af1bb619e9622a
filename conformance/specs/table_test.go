package specs

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/player"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestRowsPassOnlyIfTheyWerePlayed(t *testing.T) {
	const own, core, mild = "huge-deadline-fails-at-once", "chief-exit-not-success", "suspend-leaves-services"
	broke := func(rule string) []history.Breach {
		return []history.Breach{{Requirement: rule, Object: "TFJob train"}}
	}
	skipped := []string{"step 2 was left out"}
	wentOn := player.Outcome{Breaches: broke(mild), Waived: mild}
	cutShort := player.Outcome{Breaches: broke(mild), Waived: mild, CutShort: true}
	for name, c := range map[string]struct {
		rows           []player.Outcome
		table, provoke string
	}{
		"all is well":                  {[]player.Outcome{{}}, "passed", "passed"},
		"a core rule":                  {[]player.Outcome{{}, {Breaches: broke(core)}}, "blocked " + core, "blocked " + core},
		"a mild rule, then to the end": {[]player.Outcome{wentOn}, "passed", "passed"},
		"a mild rule, then cut short":  {[]player.Outcome{cutShort}, "blocked " + mild, "blocked " + mild},
		"cut short, and a core rule":   {[]player.Outcome{cutShort, {Breaches: broke(core)}}, "blocked " + core, "blocked " + core},
		"a mild rule, then a skip":     {[]player.Outcome{{Breaches: broke(mild), Waived: mild, Notes: skipped}}, "passed", "blocked " + mild},
		"a step that was refused":      {[]player.Outcome{{Notes: skipped}}, "passed", "unsupported"},
		"a step that found no pod":     {[]player.Outcome{{Notes: skipped, UnexplainedSkip: skipped[0]}}, "error", "unsupported"},
		"a fault that never fired":     {[]player.Outcome{{Unfired: "serverError on pods"}}, "error", "error"},
		"a pruned field":               {[]player.Outcome{{Dropped: []string{"spec.runPolicy"}}}, "unsupported", "unsupported"},
		"a pod that stuck":             {[]player.Outcome{wentOn, {Stuck: "it stayed Pending"}}, "error", "error"},
	} {
		blocks := func(rule requirement.Requirement) bool { return rule.Level == requirement.Core }
		for want, j := range map[*string]judging{&c.table: {blocks: blocks}, &c.provoke: {own: own, blocks: blocks}} {
			v := j.verdictOn(c.rows, func(int) string { return "row.yaml" })
			got := string(v.outcome)
			if v.rule != "" {
				got += " " + v.rule
			}
			NewWithT(t).Expect(got).To(Equal(*want), "%s, for %q", name, j.own)
		}
	}
	j := judging{own: own, blocks: func(requirement.Requirement) bool { return true }}
	v := j.verdictOn([]player.Outcome{{Breaches: broke(core)}, {Breaches: broke(own)}}, func(int) string { return "row.yaml" })
	NewWithT(t).Expect(v.outcome).To(Equal(report.Failed))
	NewWithT(t).Expect(v.failure.Seen).To(HaveSuffix("row.yaml"))
}
