package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// brief is a report arranged for a reader: by what a failure costs, then by what it risks, with each cause once.
// A spec shows that a rule was broken, and not that its harm followed, so a harm is only ever told as a risk.
type brief struct {
	*report.Report
	Sections []section
	// causes are those of all the sections, in order.
	causes []cause
}

type section struct {
	Title string
	// Tone is a class of the page.
	Tone   string
	Groups []group
	// urgent marks what the reader must act on.
	urgent bool
}

type group struct {
	impact  requirement.Impact
	Heading string
	Causes  []cause
}

// cause is a result with all that a reader is told of it.
type cause struct {
	report.Result
	Remark, Repeat string
	// Blocks lists the requirements that it kept from being tested.
	Blocks []string
	Advice []fact
}

// unreached stands for the impact of a failure that came before the rule.
const unreached requirement.Impact = "unreached"

// risks come worst first. The last takes what has no impact.
var risks = []group{
	{impact: requirement.Outage, Heading: "Risk of an outage"},
	{impact: requirement.WrongResult, Heading: "Risk of a wrong result"},
	{impact: requirement.LostWork, Heading: "Risk of lost work"},
	{impact: requirement.Stuck, Heading: "Risk of a stuck job"},
	{impact: unreached, Heading: "Risk that a job gets no further than it did here"},
	{impact: requirement.Waste, Heading: "Risk of waste"},
	{impact: requirement.Ignored, Heading: "Risk that a setting is ignored"},
	{impact: requirement.Misleading, Heading: "Risk of a misleading status"},
	{Heading: "Other failures"},
}

func newBrief(r *report.Report) brief {
	b := brief{Report: r}
	left := slices.DeleteFunc(slices.Clone(r.Results), func(result report.Result) bool { return !b.isCause(result) })
	// take makes a section of the causes that belong in it, and in no earlier one.
	take := func(s section, belongs func(report.Result) bool) {
		s.Groups = slices.Clone(s.Groups)
		left = slices.DeleteFunc(left, func(result report.Result) bool {
			if !belongs(result) {
				return false
			}
			c := b.describe(result)
			i := slices.IndexFunc(s.Groups, func(g group) bool { return g.impact == c.impact() || g.impact == "" })
			s.Groups[i].Causes = append(s.Groups[i].Causes, c)
			return true
		})
		s.Groups = slices.DeleteFunc(s.Groups, func(g group) bool { return len(g.Causes) == 0 })
		for _, g := range s.Groups {
			slices.SortStableFunc(g.Causes, func(a, b cause) int {
				byLevel := slices.Index(requirement.Levels, a.Level) - slices.Index(requirement.Levels, b.Level)
				return cmp.Or(byLevel, len(b.Blocks)-len(a.Blocks))
			})
			b.causes = append(b.causes, g.Causes...)
		}
		if len(s.Groups) > 0 {
			b.Sections = append(b.Sections, s)
		}
	}
	broken, advice := "Broken rules", "Broken rules that are only recommended"
	if len(r.Baseline) > 0 {
		broken, advice = "Newly broken rules", "Broken rules in the baseline that are only recommended"
	}
	take(section{broken, "bad", risks, true}, r.FailsRun)
	take(section{"Newly broken rules that are only recommended", "warning", risks, true}, b.isNew)
	take(section{"What could not be judged", "warning", []group{{Heading: "The harness or the machine failed"}}, true},
		func(result report.Result) bool { return result.Outcome == report.Error })
	take(section{"Broken rules in the baseline", "bad", risks, false},
		func(result report.Result) bool { return r.Strict || result.Level.Denies() })
	take(section{advice, "warning", risks, false}, func(report.Result) bool { return true })
	return b
}

// isNew holds for a cause of any level that the run's baseline does not list.
func (b brief) isNew(result report.Result) bool {
	strict := report.Report{Baseline: b.Baseline, Strict: true}
	return len(b.Baseline) > 0 && b.isCause(result) && strict.FailsRun(result)
}

// isCause also holds for a blocked result whose own cause the run does not show.
func (b brief) isCause(result report.Result) bool {
	if result.Outcome == report.Blocked {
		root, _ := b.Result(result.BlockedBy)
		return root.Outcome != report.Failed || b.FailsRun(result) && !b.FailsRun(root)
	}
	return result.Outcome == report.Failed || result.Outcome == report.Error
}

func (b brief) describe(result report.Result) cause {
	c := cause{Result: result, Blocks: b.ids(func(other report.Result) bool { return other.BlockedBy == result.ID })}
	if result.Outcome != report.Unsupported {
		c.Repeat = repeat(b.Report, result)
	}
	var remarks []string
	if result.Profile != requirement.Base {
		remarks = append(remarks, "with "+string(result.Profile))
	}
	if result.External {
		remarks = append(remarks, "not from the catalogue")
	}
	if slices.Contains(b.Baseline, result.ID) {
		remarks = append(remarks, "in the baseline")
	}
	if len(c.Blocks) > 0 {
		remarks = append(remarks, fmt.Sprintf("blocks %d more", len(c.Blocks)))
	}
	if result.BlockedBy != "" {
		remarks = append(remarks, "blocked by "+result.BlockedBy)
	}
	c.Remark = strings.Join(remarks, ", ")

	if c.brokeRule() && result.Harm != "" {
		c.Advice = append(c.Advice, fact{"What it can cost", result.Harm})
	}
	if c.brokeRule() && result.Workaround != "" {
		c.Advice = append(c.Advice, fact{"Workaround", result.Workaround})
	}
	switch {
	case result.PassesIn == trackrecord.Ours:
		c.Advice = append(c.Advice, fact{"Passes in", "tfjoblab's operator. Kubeflow is not known to have mended it."})
	case result.PassesIn != "":
		c.Advice = append(c.Advice, fact{"Passes in", result.PassesIn + ", and no later release in the track record breaks it."})
	}
	return c
}

// brokeRule reports whether the rule itself was seen to be broken.
func (c cause) brokeRule() bool {
	return c.Outcome == report.Failed && (c.Failure == nil || !c.Failure.Precondition) && !c.crashed()
}

func (c cause) crashed() bool { return c.Failure != nil && c.Failure.IsCrash() }

func (c cause) impact() requirement.Impact {
	switch {
	case c.crashed():
		return requirement.Outage
	case c.brokeRule():
		return c.Impact
	}
	return unreached
}

// Title is the rule, if that was broken. A spec that never reached its rule has shown some other fault.
func (c cause) Title() string {
	switch f := c.Failure; {
	case c.brokeRule():
		return "Violated: " + c.Rule // Alone, a rule would read as what was seen.
	case c.crashed():
		return "The operator crashed during this spec."
	case f != nil:
		title := "Before its rule could be tested, a spec expected " + printable.Clip(printable.Line(f.Object+" "+f.Expected), 160) + "."
		if f.Injected != "" {
			title += " Faults injected before that: " + printable.Clip(printable.Line(f.Injected), 160) + "."
		}
		return title
	}
	return printable.Clip(printable.Line(c.Message), 200)
}

// Count is the number of causes.
func (s section) Count() (n int) {
	for _, g := range s.Groups {
		n += len(g.Causes)
	}
	return n
}

func (b brief) ids(match func(report.Result) bool) []string {
	var ids []string
	for _, result := range b.Results {
		if match(result) {
			ids = append(ids, result.ID)
		}
	}
	return ids
}

// repeat returns the command that shows a result again, quoted for a shell, or "" if there is none.
func repeat(r *report.Report, result report.Result) string {
	if len(result.Command) > 0 || result.External || len(r.Command) == 0 {
		return printable.Command(result.Command)
	}
	command := slices.DeleteFunc(slices.Clone(r.Command), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--focus", "--failed-in", "--profile", "--baseline", "--out"}, name)
	})
	return printable.Command(append(command, "--focus="+strings.Join(Focus(r, result), ",")))
}

// Focus returns the specs that show a result again. An invariant may have been broken in another requirement's spec.
func Focus(r *report.Report, result report.Result) []string {
	ids := []string{result.ID}
	for _, other := range r.Results {
		if result.Failure != nil && other.ID != result.ID && !other.External && slices.Contains(other.Histories, result.Failure.History) {
			ids = append(ids, other.ID)
		}
	}
	return ids
}
