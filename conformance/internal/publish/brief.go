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

// brief is a report arranged for a reader: by what a failure costs, then by its harm, with each cause once.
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
}

type group struct {
	impact         requirement.Impact
	Heading, Hurts string
	Causes         []cause
}

// cause is a result with all that a reader is told of it.
type cause struct {
	report.Result
	Remark, Repeat string
	// Blocks lists the requirements that it kept from being tested.
	Blocks []string
	Advice []fact
}

// harms come worst first. The last takes what has no impact.
var harms = []group{
	{impact: requirement.Outage, Heading: "Other jobs suffer", Hurts: "everyone on the cluster"},
	{impact: requirement.WrongResult, Heading: "Results cannot be trusted", Hurts: "whoever uses the model"},
	{impact: requirement.LostWork, Heading: "Work is lost", Hurts: "the job's owner"},
	{impact: requirement.Stuck, Heading: "Jobs get stuck", Hurts: "whoever waits for the job"},
	{impact: requirement.Waste, Heading: "Resources are wasted", Hurts: "whoever pays for the cluster"},
	{impact: requirement.Ignored, Heading: "Settings are not honoured", Hurts: "whoever writes manifests"},
	{impact: requirement.Misleading, Heading: "The status misleads", Hurts: "people and tools that read it"},
	{Heading: "Other failures"},
}

func newBrief(r *report.Report) brief {
	b := brief{Report: r}
	add := func(title, tone string, groups []group, belongs func(report.Result) bool) {
		groups = slices.Clone(groups)
		for _, result := range r.Results {
			if b.isCause(result) && belongs(result) {
				c := b.describe(result)
				i := slices.IndexFunc(groups, func(g group) bool { return g.impact == c.impact() || g.impact == "" })
				groups[i].Causes = append(groups[i].Causes, c)
			}
		}
		groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.Causes) == 0 })
		for _, g := range groups {
			slices.SortStableFunc(g.Causes, func(a, b cause) int {
				return cmp.Or(slices.Index(requirement.Levels, a.Level)-slices.Index(requirement.Levels, b.Level), len(b.Blocks)-len(a.Blocks))
			})
			b.causes = append(b.causes, g.Causes...)
		}
		if len(groups) > 0 {
			b.Sections = append(b.Sections, section{title, tone, groups})
		}
	}
	judged := func(result report.Result) bool { return result.Outcome != report.Error }
	counts := func(result report.Result) bool { return r.Strict || result.Level.Denies() }
	title := "What is broken"
	if len(r.Baseline) > 0 {
		title = "What is newly broken"
	}
	add(title, "bad", harms, r.FailsRun)
	add("What could not be judged", "warning", []group{{Heading: "The harness or the machine failed"}}, func(result report.Result) bool { return !judged(result) })
	add("Known failures, from the baseline", "bad", harms, func(result report.Result) bool { return judged(result) && counts(result) && !r.FailsRun(result) })
	add("Also harmful, but only recommended", "warning", harms, func(result report.Result) bool { return judged(result) && !counts(result) })
	return b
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

// brokeRule reports whether the requirement's own harm is the one that was seen.
func (c cause) brokeRule() bool {
	return c.Outcome == report.Failed && (c.Failure == nil || !c.Failure.Precondition) && (!c.crashed() || c.Impact == requirement.Outage)
}

// crashed holds for a crash of the operator, which fails a spec whatever its rule.
func (c cause) crashed() bool {
	return c.Failure != nil && c.Failure.Object == "the operator" && strings.HasPrefix(c.Failure.Expected, "to keep running")
}

func (c cause) impact() requirement.Impact {
	switch {
	case c.crashed():
		return requirement.Outage
	case c.brokeRule():
		return c.Impact
	}
	return ""
}

// Title is the harm, if that was seen. A spec that never reached its rule has shown some other fault.
func (c cause) Title() string {
	switch {
	case c.brokeRule():
		return cmp.Or(c.Harm, c.Rule)
	case c.crashed():
		return "What this spec does crashes the operator, and so stops every job."
	case c.Failure != nil:
		return "Before its rule could be tested, a spec expected " + printable.Clip(printable.Line(c.Failure.Object+" "+c.Failure.Expected), 160) + "."
	}
	return printable.Clip(printable.Line(c.Message), 200)
}

// Uncured returns the harms that befall any build without a certain extension, which this one does not claim.
func (b brief) Uncured() []report.Result {
	return slices.DeleteFunc(slices.Clone(b.Results), func(result report.Result) bool { return !result.Inherent || result.Outcome != report.Unsupported })
}

func (brief) UncuredNote() string {
	return "TFJob's API leaves these open, and this build does not claim the extensions that deal with them. They were not tested, and deny nothing."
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
		return slices.Contains([]string{"--focus", "--profile", "--baseline", "--out"}, name)
	})
	focus := result.ID
	// An invariant may have been broken in another requirement's spec.
	for _, other := range r.Results {
		if result.Failure != nil && other.ID != result.ID && !other.External && slices.Contains(other.Histories, result.Failure.History) {
			focus += "," + other.ID
		}
	}
	return printable.Command(append(command, "--focus="+focus))
}
