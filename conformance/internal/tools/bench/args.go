package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tools/bench/fleet"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// load is one experiment, made on a new cluster.
type load struct {
	name, title string
	measure     func(context.Context, *rig) (figures, error)
	// long marks a load that is run once, whatever --runs says.
	long bool
	// seeded marks a load that is run once for each of --seeds.
	seeded bool
	// env is added to the operator's environment.
	env map[string]string
	// timers are flags for an operator that has tfjoblab's extensions. Those of --arg come later, and so win.
	timers []string
}

// The growth of CPU is taken between these two loads.
const (
	fewJobs  = "100-jobs"
	manyJobs = "1000-jobs"
)

const (
	smallSize = 4
	hugeSize  = 502
)

var loads = []load{
	{name: fewJobs, title: "100 jobs of 4", measure: throughput(100, smallSize)},
	{name: manyJobs, title: "1,000 jobs of 4", measure: throughput(1000, smallSize), long: true},
	{name: "huge-job", title: "1 job of 502", measure: throughput(1, hugeSize)},
	{name: "beside-finished", title: "A job of 4 beside 5,000 finished jobs", measure: beside(finishedJobs(5000)), long: true},
	{name: "beside-pods", title: "A job of 4 beside 10,000 unrelated pods", measure: beside(unrelatedPods(10000)), long: true},
	{name: "beside-huge", title: "A job of 4 while a job of 502 starts", measure: besideHuge},
	{name: "quota", title: "300 jobs of 8 that wait for quota", measure: waitingForQuota(300, 8), long: true},
	{name: "refused", title: "A job of 4 whose pods are refused with a text that varies", measure: refusedJob},
	{
		name: "start-up", title: "Start-up beside a job of 4,096, with lists not streamed",
		measure: startUp(4096), long: true, env: unstreamedLists,
	},
	{name: "mass-failure", title: "1,500 jobs that fail at once", measure: massFailure(1500), long: true},
	{name: "failover", title: "A handover beside 10,000 finished jobs", measure: failover(10000), long: true},
	{name: "pod-events", title: "One more pod starts in a job of 400, and of 4,000", measure: podEvents(400, 4000), long: true},
	{name: "running", title: "1,000 jobs of 4 that run", measure: steadyState(1000), long: true},
	{name: "fleet", title: "100 jobs that train and meet trouble", measure: playFleet, seeded: true, timers: fleet.Timers()},
}

const (
	builtInOperator  = "bin/tfjob-operator"
	builtInFaketf    = "bin/faketf"
	builtInManifests = "operator/deploy"
	// separator stands between the flags of two subjects.
	separator = "vs"
)

// subject is an operator to be measured, with the arguments that the user has added.
type subject struct {
	target.Target
	extra []string
}

// under gives the operator all its arguments for a load.
func (s subject) under(l load) target.Target {
	t := s.Target
	if slices.Contains(t.Features, requirement.Extensions) {
		t.Args = slices.Concat(t.Args, l.timers)
	}
	t.Args = slices.Concat(t.Args, s.extra)
	return t
}

type settings struct {
	subjects               []subject
	seeds                  []uint64
	dumps                  bool
	loads                  []load
	runs                   int
	out, kubernetesVersion string
}

func parseArgs(args []string, usage io.Writer) (settings, error) {
	var (
		s                   settings
		selection           target.Selection
		name, chosen, seeds string
		extra, listed       []string
	)
	for _, l := range loads {
		listed = append(listed, l.name)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&chosen, "loads", strings.Join(listed, ","), "the `loads` to run")
	flags.IntVar(&s.runs, "runs", 5, "how often to run each of the short loads; the median is printed")
	flags.StringVar(&seeds, "seeds", "1,2,3", "the `numbers` from which the runs of the load fleet are made")
	flags.BoolVar(&s.dumps, "dumps", false, "save a dump of each job of the load fleet, beside its true state")
	flags.StringVar(&s.out, "out", "out/bench", "the `folder` for logs")
	flags.StringVar(&s.kubernetesVersion, "kubernetes-version", "", "Kubernetes `version` of the local cluster")
	flags.StringVar(&selection.Target, "target", "", "subject: a target `file` or preset (default: the built-in operator)")
	flags.StringVar(&selection.Binary, "binary", "", "subject: `path` of the operator's binary")
	flags.Func("manifests", "subject: `path` of the operator's CRD and RBAC", func(path string) error {
		selection.Manifests = append(selection.Manifests, path)
		return nil
	})
	flags.StringVar(&name, "name", "", "subject: the `heading` of its column")
	flags.Func("arg", "subject: one more `argument` for the operator; may be repeated", func(arg string) error {
		extra = append(extra, arg)
		return nil
	})
	builtIn, err := filepath.Abs(builtInOperator)
	if err != nil {
		return s, err
	}

	for more := true; more; {
		selection, name, extra = target.Selection{BuiltIn: []string{builtIn}}, "", nil
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			fmt.Fprintf(usage, "Usage: make bench ARGS='[flags] [%s flags]...'\n"+
				"Each %[1]s begins another subject. Ratios are taken against the last.\n", separator)
			flags.SetOutput(usage)
			flags.PrintDefaults()
			return s, err
		} else if err != nil {
			return s, fmt.Errorf("%w; see --help", err)
		}
		if more = flags.NArg() > 0; more {
			if flags.Arg(0) != separator {
				return s, fmt.Errorf("unexpected argument %q: only %q may stand between flags", flags.Arg(0), separator)
			}
			args = flags.Args()[1:]
		}
		resolved, err := target.Resolve(selection)
		if err != nil {
			return s, err
		}
		if name != "" {
			resolved.Name = name
		}
		s.subjects = append(s.subjects, subject{resolved, extra})
	}

	if s.runs < 1 {
		return s, errors.New("--runs must be at least 1")
	}
	for text := range strings.SplitSeq(seeds, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return s, fmt.Errorf("--seeds takes whole numbers with commas between them, not %q", text)
		}
		s.seeds = append(s.seeds, seed)
	}
	for name := range strings.SplitSeq(chosen, ",") {
		at := slices.Index(listed, name)
		if at < 0 {
			return s, fmt.Errorf("there is no load %q; the loads are %s", name, strings.Join(listed, ", "))
		}
		s.loads = append(s.loads, loads[at])
	}
	s.out, err = filepath.Abs(s.out)
	return s, err
}
