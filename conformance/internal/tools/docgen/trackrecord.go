package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

type trackRecord struct {
	catalogue []requirement.Requirement
	records   trackrecord.Records
}

const method = `Each row is one complete run of ` + "`tfjoblab certify`" + ` on a local cluster, with that build's own binary, CRD and RBAC, and the
[preset](formats.md#presets) that says how to start it. The outcomes are stored in [fixtures/track-record](../fixtures/track-record)
with the version of the suite that produced them, so ` + "`tfjoblab compare`" + ` accepts a build's name in place of a run.

- **Hardened** and **Recommended passed** cover the requirements that the run had, by their levels and harms of today.
- **Failed** counts causes, by today's [levels](certify.md#levels-and-profiles). Requirements that have since been merged count once.
- **Blocked** counts requirements that could not be tested because of another failure.
- **Not applicable** counts those that need a feature or a field that the build lacks.
- **No verdict** counts those that were skipped, ended in an error, or were added after the run.

If a test never reached the state that it starts from, and no other failure explains why, it has *failed a precondition*. The table
counts that as a failure, but the two totals above the table do not. Those totals also leave out tfjoblab's own operator.

A result belongs to a build together with its version of Kubernetes. For example, ` + "`legacy-top-level-policy-ignored`" + ` fails on
v1.2.1 only because Kubernetes 1.21 has no strict field validation. No later operator fixed it.

A fault that depends on a race in the build may not show in every run. For example, on an overloaded machine v1.9.4 keeps
waking itself with its own status writes, and then passes ` + "`recreated-gang-loses-podgroup`" + `.

To add a run, use this command. For a fork, also pass ` + "`-commit`" + `.

` + "```sh\n# Needs a complete run of that build in out.\ngo run ./conformance/internal/tools/docgen -record out -release kubeflow-v1.8.0\n```\n"

const legend = `A bold **fail** means that the build broke the rule, and (fail) that it failed a precondition. "blocked" means that another
failure prevented the test, and "n/a" that the build lacks the feature. An empty cell was not run.`

const introduction = "This page shows which [requirements](requirements.md) each tested build of a TFJob operator fails."

func (t trackRecord) page() string {
	return fmt.Sprintf("# Track record\n\n%s\n\n%s%s\n## Method\n\n%s\n## Every requirement that some build fails\n\n%s\n\n%s",
		introduction, t.headline(), t.forks(), method, legend, t.matrix())
}

// headline also goes in the README, so it has no relative link.
func (t trackRecord) headline() string {
	header := []string{"Build", "Kubernetes", "Verdict on core", "Hardened", "Recommended passed", "Passed"}
	for _, level := range requirement.Levels[:3] {
		header = append(header, "Failed: "+string(level))
	}
	rows := [][]string{append(header, "Blocked", "Not applicable", "No verdict")}
	for _, rec := range t.records {
		tally := func(wanted report.Outcome, levels ...requirement.Level) int {
			return count(t.catalogue, func(r requirement.Requirement) bool {
				outcome, _ := rec.Outcome(r)
				return outcome == wanted && (levels == nil || slices.Contains(levels, r.Level))
			})
		}
		run, hardened := rec.Report(), "no"
		if run.Hardened {
			hardened = "yes"
		}
		row := []string{rec.Release, printable.Markdown(rec.KubernetesVersion), string(rec.Core), hardened, run.Score().String()}
		for _, n := range []int{
			tally(report.Passed),
			tally(report.Failed, requirement.Core),
			tally(report.Failed, requirement.Feature, requirement.Extension),
			tally(report.Failed, requirement.Recommended),
			tally(report.Blocked),
			tally(report.Unsupported),
			tally(report.Error) + tally(report.Skipped) + tally(""),
		} {
			row = append(row, fmt.Sprint(n))
		}
		rows = append(rows, row)
	}
	return fmt.Sprintf("Of the %d requirements, **%d** fail on at least one real build. "+
		"Kubeflow fails **%d** of them in one release and passes them in a later one.\n\n%s",
		len(t.catalogue), count(t.catalogue, t.caught), count(t.catalogue, t.mended), table(rows))
}

func (t trackRecord) forks() string {
	rows := [][]string{{"Build", "Commit", "API", "The run policy is under", "Fields that its CRD lacks"}}
	for _, rec := range t.records {
		if d := rec.Dialect; rec.IsFork() {
			rows = append(rows, []string{
				rec.Release, "`" + rec.Commit + "`", "`" + d.APIVersion + "`", printable.Markdown(d.RunPolicy), strings.Join(d.Lacks, ", "),
			})
		}
	}
	if len(rows) == 1 {
		return ""
	}
	return "\n## Forks\n\nEach fork is tested with jobs in the form that its own CRD accepts, " +
		"which is called its [dialect](formats.md#dialects).\n\n" + table(rows)
}

func (t trackRecord) caught(r requirement.Requirement) bool {
	return slices.ContainsFunc(t.records, func(rec trackrecord.Record) bool { return rec.Release != trackrecord.Ours && rec.Breaks(r) })
}

func (t trackRecord) mended(r requirement.Requirement) bool {
	first := slices.IndexFunc(t.records, func(rec trackrecord.Record) bool { return rec.IsKubeflow() && rec.Breaks(r) })
	passes := func(rec trackrecord.Record) bool { return rec.IsKubeflow() && rec.Passes(r) }
	return first >= 0 && slices.ContainsFunc(t.records[first:], passes)
}

func (t trackRecord) matrix() string {
	header := []string{"Requirement", "Level"}
	for _, rec := range t.records {
		header = append(header, rec.Short())
	}
	rows := [][]string{header}
	for _, level := range requirement.Levels {
		for _, r := range t.catalogue {
			row := []string{fmt.Sprintf("[%s](requirements.md#%[1]s)", r.ID), string(r.Level)}
			for _, rec := range t.records {
				row = append(row, cell(rec.Outcome(r)))
			}
			if r.Level == level && slices.ContainsFunc(row[2:], func(cell string) bool { return strings.Contains(cell, "fail") }) {
				rows = append(rows, row)
			}
		}
	}
	return table(rows)
}

func cell(outcome report.Outcome, reached bool) string {
	if outcome == report.Failed && reached {
		return "**fail**"
	}
	return map[report.Outcome]string{
		report.Passed: "pass", report.Failed: "(fail)", report.Blocked: "blocked", report.Unsupported: "n/a", report.Error: "error",
	}[outcome]
}
