package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// SelfCertification says what a report is worth.
const SelfCertification = "This is self-certification: whoever ran the suite could have forged all of its evidence. " +
	"To be sure, run it yourself on the same build."

func (brief) Disclaimer() string { return SelfCertification }

// Name has something to say of a run that ended before its target was found.
func (b brief) Name() string { return cmp.Or(b.Target.Name, "an unknown target") }

// Overall is the verdict on core, which a partial run does not have.
func (b brief) Overall() report.Verdict {
	if b.Partial {
		return report.Incomplete
	}
	return b.VerdictOn(requirement.Base)
}

// verdict is a line of the table that every format starts with. Tone is a class of the page.
type verdict struct{ Name, Words, Tone string }

// Verdicts has core first, and then the other profiles by their verdict. No feature is certified without core.
// A partial run has only what it has denied.
func (b brief) Verdicts() (verdicts []verdict) {
	core := b.VerdictOn(requirement.Base)
	if !b.Partial || core == report.Denied {
		verdicts = append(verdicts, verdict{string(requirement.Base), string(core), string(core)})
	}
	if !b.Partial {
		hardened := verdict{"hardened", "no", "incomplete"}
		if b.Hardened {
			hardened.Words, hardened.Tone = "yes", "certified"
		}
		hardened.Words += fmt.Sprintf("; %s recommended requirements passed", b.Score())
		verdicts = append(verdicts, hardened)
	}
	for _, v := range []report.Verdict{report.Denied, report.Incomplete, report.Certified, report.NotClaimed} {
		var names []string
		for _, profile := range b.Profiles {
			if profile.Verdict == v && profile.Name != requirement.Base {
				names = append(names, string(profile.Name))
			}
		}
		line := verdict{strings.Join(names, ", "), strings.ReplaceAll(string(v), "-", " "), string(v)}
		if v == report.Certified && core != report.Certified {
			line.Words, line.Tone = "passed, but core is "+string(core), "incomplete"
		}
		if len(names) > 0 && (!b.Partial || v == report.Denied) {
			verdicts = append(verdicts, line)
		}
	}
	return verdicts
}

// Lead says in a few sentences what the verdicts rest on.
func (b brief) Lead() string {
	failed := b.Count(report.Failed)
	denying := len(b.ids(func(r report.Result) bool { return r.Outcome == report.Failed && r.Level.Denies() && !r.External }))
	lead := "No requirement failed."
	if denying > 0 {
		lead = fmt.Sprintf("%s failed, and %s a profile.",
			printable.Count(failed, "requirement"), counted(denying, "denies", "of them deny"))
	} else if failed > 0 {
		lead = printable.Count(failed, "requirement") + " failed, and none denies a profile."
	}
	if blocked := b.Count(report.Blocked); blocked > 0 {
		lead += fmt.Sprintf(" %d could not be tested because of another's failure.", blocked)
	}
	if against := len(b.AgainstHardening()); b.Certified && against > 0 {
		lead += fmt.Sprintf(" It is not hardened, because %s against an outage, a wrong result, lost work or a stuck job did not pass.",
			printable.Count(against, "recommended requirement"))
	}
	return lead
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func (b brief) Tally() string { return Tally(b.Report) }

// Tally counts the outcomes in a sentence.
func Tally(r *report.Report) string {
	tally := fmt.Sprintf("%d passed, %d failed, %d unsupported, %d skipped, %d errors",
		r.Count(report.Passed), r.Count(report.Failed), r.Count(report.Unsupported), r.Count(report.Skipped), r.Count(report.Error))
	if blocked := r.Count(report.Blocked); blocked > 0 {
		tally += fmt.Sprintf(", %d blocked", blocked)
	}
	return tally
}

// Caveats are what a reader must know before the verdicts mean anything, a sentence each.
func (b brief) Caveats() []string {
	var caveats []string
	add := func(format string, args ...any) { caveats = append(caveats, fmt.Sprintf(format, args...)) }
	if b.Partial {
		add("This run is partial, so it is no certificate.")
	}
	if skipped := b.Count(report.Skipped); skipped > 0 && !b.Partial {
		where := map[report.ClusterKind]string{report.KindCluster: "kind", report.ExistingCluster: "an existing cluster"}[b.Cluster]
		add("%s cannot be checked on %s. A profile that rests on one is incomplete, and takes a local run to certify.",
			printable.Count(skipped, "requirement"), cmp.Or(where, "the local cluster"))
	}
	if pruned := b.ids(func(r report.Result) bool { return len(r.Dropped) > 0 }); len(pruned) > 0 {
		add("%s not tested, because the CRD drops a field that the spec sets.",
			counted(len(pruned), "requirement was", "requirements were"))
	}
	if len(b.Baseline) == 0 {
		return caveats
	}
	inBaseline := func(outcome report.Outcome) []string {
		return b.ids(func(r report.Result) bool { return r.Outcome == outcome && slices.Contains(b.Baseline, r.ID) })
	}
	add("The baseline lists %d of the failures. It changes the exit code, and no verdict.", len(inBaseline(report.Failed)))
	if fresh := b.ids(b.isNew); len(fresh) > 0 {
		add("New failures: %s.", strings.Join(fresh, ", "))
	}
	if fixed := inBaseline(report.Passed); len(fixed) > 0 {
		add("Now passing, so take them off the baseline: %s.", strings.Join(fixed, ", "))
	}
	return caveats
}

type fact struct{ Name, Value string }

// Facts identify a run.
func (b brief) Facts() []fact {
	cluster := string(b.Cluster)
	if b.Nodes > 1 {
		cluster += fmt.Sprintf(", %d nodes", b.Nodes)
	}
	earlier := ""
	if from := b.UpgradeFrom; from != nil {
		earlier = from.Name + " " + from.Digest
	}
	return slices.DeleteFunc([]fact{
		{"Digest", b.Target.Digest},
		{"Image ID", strings.TrimPrefix(b.Target.ImageID, b.Target.Digest)},
		{"CRD", b.Target.CRD},
		{"RBAC", b.Target.RBAC},
		{"Arguments", printable.Command(b.Target.Args)},
		{"Variables", strings.Join(b.Target.Env, ", ")},
		{"Upgrade from", earlier},
		{"Dialect", b.dialect()},
		{"Extra grants", b.grants()},
		{"Cluster", cluster},
		{"Kubernetes", b.KubernetesVersion},
		{"Suite", b.SuiteVersion},
		{"Longest time tested", b.longestWait()},
		{"Run", fmt.Sprintf("%s, for %.0fs", b.Started.UTC().Format("2006-01-02 15:04 UTC"), b.Finished.Sub(b.Started).Seconds())},
		{"Command", printable.Command(b.Command)},
	}, func(f fact) bool { return f.Value == "" })
}

func (b brief) longestWait() string {
	seconds := 0.0
	for _, r := range b.Results {
		if r.Outcome == report.Passed || r.Failure != nil {
			seconds = max(seconds, r.WaitSeconds)
		}
	}
	if seconds == 0 {
		return ""
	}
	return fmt.Sprintf("timers, refusals and idle jobs of %.0f s", seconds)
}

func (b brief) dialect() string {
	d := b.Target.Dialect
	text := d.APIVersion
	if d.RunPolicy != "" {
		text += ", with the run policy under " + d.RunPolicy
	}
	if len(d.Lacks) > 0 {
		text += "; the CRD lacks " + printable.List(d.Lacks)
	}
	return text
}

func (b brief) grants() string {
	var grants []string
	for _, rule := range b.Target.Grants {
		resources := slices.Clone(rule.NonResourceURLs)
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				resources = append(resources, strings.TrimSuffix(resource+"."+group, "."))
			}
		}
		grants = append(grants, printable.List(rule.Verbs)+" on "+printable.List(resources))
	}
	return strings.Join(grants, "; ")
}
