package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// assignment is what the parent writes to a shard's standard input. Closing that stops the shard.
type assignment struct {
	Config packed
	// IDs are offered to every shard, and each goes to the first that claims it.
	IDs []string
	// Claims is the folder in which they do.
	Claims string
}

// message is what a shard writes to messagesFD: first that it has begun a spec, then the result.
type message struct {
	Begun  string
	Result *report.Result
}

const messagesFD = 3

// RunShard is the main function of a shard. Ginkgo runs one spec at a time in a process, so a run has several.
func RunShard() int {
	// The heap is small and the work comes in bursts. The time saved on collecting and on waking threads goes to the operator.
	debug.SetGCPercent(400)
	runtime.GOMAXPROCS(1)
	var work assignment
	if err := json.NewDecoder(os.Stdin).Decode(&work); err != nil {
		fmt.Fprintln(os.Stderr, "reading the assignment:", err)
		return 2
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	syscall.CloseOnExec(messagesFD)
	messages := json.NewEncoder(os.NewFile(messagesFD, "messages"))

	for _, spec := range specs.All() {
		if slices.Contains(work.IDs, spec.Requirement.ID) {
			work.offer(ctx, spec, messages)
		}
	}
	suite, reporter := ginkgo.GinkgoConfiguration()
	suite.RandomSeed, suite.Timeout, reporter.NoColor, reporter.SilenceSkips = work.Config.Config.Seed, 24*time.Hour, true, true
	ginkgo.RunSpecs(parentDecides{}, "TFJob conformance", suite, reporter)
	return 0
}

// modePriority keeps together the specs that need an installed operator in the same mode, and puts those that need none first.
func modePriority(modes []requirement.Profile) int {
	if len(modes) == 0 {
		return len(requirement.Profiles)
	}
	return slices.Index(requirement.Profiles, modes[0])
}

// offer declares a spec, which is played here unless another shard comes to it first.
func (a assignment) offer(ctx context.Context, spec specs.Spec, messages *json.Encoder) {
	r, claimed, priority := spec.Requirement, false, ginkgo.SpecPriority(0)
	if spec.Long {
		priority++
	}
	config := a.Config.unpack()
	if facts := config.Site.About(); !facts.Has(site.OwnOperator) {
		priority += 2 * ginkgo.SpecPriority(modePriority(facts.Switches(r.Features())))
	}
	ginkgo.Describe(r.ID, ginkgo.Label(spec.Labels()...), priority, func() {
		ginkgo.It(r.Rule, func() {
			err := os.Mkdir(filepath.Join(a.Claims, r.ID), 0o700)
			if ctx.Err() != nil || errors.Is(err, os.ErrExist) {
				ginkgo.Skip("another shard has it, or the run was interrupted")
			}
			if err := errors.Join(err, messages.Encode(message{Begun: r.ID})); err != nil {
				ginkgo.AbortSuite(err.Error())
			}
			claimed = true
			defer scenario.CatchExpectations()()
			tellGinkgo(play(ctx, config, spec), false)
		})
		ginkgo.ReportAfterEach(func(ended ginkgo.SpecReport) {
			if claimed {
				_ = messages.Encode(message{Result: new(resultOf(r, ended))}) // The parent misses a result that does not come.
			}
		})
	})
}

// parentDecides stands in for testing.T: the exit code comes from the results, not from Ginkgo.
type parentDecides struct{}

func (parentDecides) Fail() {}
