package specs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/player"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// table is blocked by the first rule that a row breaks, of those that deny its profile. So one fault has one name,
// in a report and in a baseline. A row goes on after any other breach.
func table(id string, rows func() []script.Scenario) spec {
	return tableFor(id, func(*Scenario) []script.Scenario { return rows() })
}

// tableFor is for rows that depend on the run.
func tableFor(id string, rows func(*Scenario) []script.Scenario) spec {
	return spec{id: id, long: true, body: func(s *Scenario) {
		own, _ := requirement.Find(id)
		play(s, rows(s), judging{blocks: func(rule requirement.Requirement) bool {
			return rule.Level.Denies() && (rule.Profile == requirement.Base || rule.Profile == own.Profile)
		}})
	}}
}

// provoke is the spec of a rule that the model states. It passes only if each of its steps was taken.
func provoke(id string, rows ...script.Scenario) spec {
	return spec{id: id, body: func(s *Scenario) {
		play(s, rows, judging{own: id, blocks: func(rule requirement.Requirement) bool { return rule.Level == requirement.Core }})
	}}
}

// judging says what each broken rule means for a spec.
type judging struct {
	// own is the rule that fails it, if it has one.
	own    string
	blocks func(requirement.Requirement) bool
}

func (j judging) tolerates(id string) bool {
	rule, err := requirement.Find(id)
	return err == nil && rule.ID != j.own && !j.blocks(rule)
}

// play leaves out the rows that need a feature which the target does not claim or that the site cannot play.
// It keeps each that goes wrong as a file.
func play(s *Scenario, rows []script.Scenario, j judging) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row script.Scenario) bool {
		return slices.ContainsFunc(player.Needs(row), func(feature requirement.Profile) bool { return !s.Claims(feature) })
	})
	claimed := len(rows)
	rows = slices.DeleteFunc(rows, func(row script.Scenario) bool { return !player.CanPlay(s, row) })
	if len(rows) < claimed && j.own != "" {
		s.Need(site.NodeFaults)
	}
	var remarks []string
	if len(rows) < claimed {
		remarks = append(remarks, fmt.Sprintf("%d of the %d rows need the local cluster", claimed-len(rows), claimed))
	}
	if s.Has(site.NodeFaults) {
		remarks = append(remarks, j.playAtOnce(s, rows)...)
	} else {
		for i, batch := range inBatches(rows) {
			s.Sub(fmt.Sprint("batch ", i+1), func(s *Scenario) { remarks = append(remarks, j.playAtOnce(s, batch)...) })
		}
	}
	s.Remark(strings.Join(remarks, "; "))
}

// inBatches is for a real node, which has room for only so many pods of the tables that run side by side.
func inBatches(rows []script.Scenario) (batches [][]script.Scenario) {
	const mostPods = 36
	pods := mostPods
	for _, row := range rows {
		size := row.Manifest().Size()
		if pods+size > mostPods {
			batches, pods = append(batches, nil), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], row)
		pods += size
	}
	return batches
}

// playAtOnce returns only if the rows pass.
func (j judging) playAtOnce(s *Scenario, rows []script.Scenario) (remarks []string) {
	outcomes := make([]player.Outcome, len(rows))
	player.Play(s, rows, outcomes, j.tolerates)

	v := j.verdictOn(outcomes, func(i int) string {
		text, _ := rows[i].Marshal() // It is plain data.
		return s.Keep(rows[i].ID, text)
	})
	switch v.outcome {
	case report.Failed:
		s.FailWith(v.failure)
	case report.Blocked:
		s.Block(v.rule, v.failure)
	case report.Error:
		s.Abandon(v.message)
	case report.Unsupported:
		s.RequireStored(v.dropped)
		s.Unsupported(v.message)
	}
	if v.message != "" {
		remarks = append(remarks, v.message)
	}
	return remarks
}

type verdict struct {
	outcome       report.Outcome
	rule, message string
	failure       report.Failure
	dropped       []string
}

// verdictOn returns the gravest of the rows' verdicts. Keep stores a row, and returns its path.
func (j judging) verdictOn(outcomes []player.Outcome, keep func(row int) string) verdict {
	var all []verdict
	var dropped []string
	var diverted, ended []string
	for i, outcome := range outcomes {
		file := ""
		if len(outcome.Breaches) > 0 || troubleOf(outcome) != "" {
			file = keep(i)
		}
		all, dropped = append(all, j.verdictsOfRow(outcome, file)...), append(dropped, outcome.Dropped...)
		if outcome.Waived != "" && len(outcome.Notes) > 0 {
			diverted = append(diverted, strings.Join(outcome.Jobs, " and ")+" breaks "+outcome.Waived)
		} else if len(outcome.Notes) > 0 {
			ended = append(ended, strings.Join(outcome.Jobs, " and "))
		}
	}
	if len(dropped) > 0 {
		all = append(all, verdict{outcome: report.Unsupported, dropped: slices.Compact(slices.Sorted(slices.Values(dropped)))})
	}
	var remarks []string
	remark := func(rows []string, what string) {
		if len(rows) > 0 {
			remarks = append(remarks, fmt.Sprintf("in %d of the %d rows, %s (the first: %s)", len(rows), len(outcomes), what, rows[0]))
		}
	}
	remark(diverted, "a breach that denies nothing made a later step impossible")
	remark(ended, "a choice that the contract allows left out a later step")
	pass := verdict{outcome: report.Passed, message: strings.Join(remarks, "; ")}
	// A row that was cut short may be a consequence, so a rule that blocks outright is named first.
	rank := func(v verdict) int {
		if v.outcome == report.Blocked && j.tolerates(v.rule) {
			return 3
		}
		return 2 * slices.Index([]report.Outcome{report.Failed, report.Blocked, report.Unsupported, report.Error, report.Passed}, v.outcome)
	}
	return slices.MinFunc(append(all, pass), func(a, b verdict) int { return cmp.Compare(rank(a), rank(b)) })
}

func (j judging) verdictsOfRow(outcome player.Outcome, file string) (all []verdict) {
	for _, b := range outcome.Breaches {
		rule, _ := requirement.Find(b.Requirement) // The model's test holds its rules to the catalogue.
		seen := fmt.Sprintf("%s. `tfjoblab replay` plays it again from %s", b.Seen, file)
		v := verdict{outcome: report.Blocked, rule: rule.ID, failure: report.Failure{Object: b.Object, Expected: b.Expected, Seen: seen}}
		switch unfinished := outcome.CutShort || outcome.Problem != "" || j.own != "" && len(outcome.Notes) > 0; {
		case rule.ID == j.own:
			v.outcome = report.Failed
		case b.Requirement == outcome.Waived && unfinished:
		// A child that is wrong ends no row, so it keeps no single rule from being tested.
		case !j.blocks(rule), j.own != "" && !strings.HasPrefix(b.Object, "TFJob "):
			continue
		}
		all = append(all, v)
	}
	if trouble := troubleOf(outcome); trouble != "" && outcome.Waived == "" {
		all = append(all, verdict{outcome: report.Error, message: fmt.Sprintf("%s could not be played: %s", file, trouble)})
	}
	if j.own != "" && len(outcome.Notes) > 0 {
		all = append(all, verdict{outcome: report.Unsupported, message: outcome.Notes[0]})
	}
	return all
}

// troubleOf says why a row did not meet the situation that it was written for, or is "".
func troubleOf(outcome player.Outcome) string {
	unfired := ""
	if outcome.Unfired != "" && len(outcome.Breaches)+len(outcome.Notes) == 0 {
		unfired = "the planned fault never fired: " + outcome.Unfired
	}
	return cmp.Or(outcome.Problem, outcome.Stuck, outcome.UnexplainedSkip, unfired)
}

// childrenSpec is the spec of a rule on children, which any cluster can play.
func childrenSpec(id string, jobs ...Manifest) spec {
	return spec{id: id, body: func(s *Scenario) {
		s.Use(NoProcesses())
		for i, job := range jobs {
			s.Start(job.Named(fmt.Sprint("train-", i)))
		}
	}}
}
