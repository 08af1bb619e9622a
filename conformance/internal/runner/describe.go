package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/onsi/ginkgo/v2"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// described is a run inside somebody's Ginkgo suite. Its first process owns the site and the
// report. It starts the site when a spec first needs it, and tells the other processes at a socket.
type described struct {
	options Options
	title   string
	chosen  []specs.Spec
	config  func() (scenario.Config, error)

	// The rest is the first process's.
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	run     *Run
	trouble error
}

var describes int

// Describe declares the specs to Ginkgo. An error in the options fails the suite.
func Describe(options Options, err error) {
	describes++
	d := &described{options: options, title: strings.TrimSuffix(fmt.Sprint("TFJob conformance ", describes), " 1")}
	if err == nil {
		d.chosen, err = choose(options)
	}
	if err != nil {
		ginkgo.ReportBeforeSuite(func(ginkgo.Report) { ginkgo.Fail(err.Error()) })
		return
	}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	d.config = sync.OnceValues(d.ask)
	ginkgo.ReportBeforeSuite(d.serve)
	ginkgo.Describe(d.title, ginkgo.Label("tfjoblab"), d.declare)
	ginkgo.ReportAfterSuite(d.title, d.finish)
}

func (d *described) declare() {
	var shared []any
	if t, err := target.Load(d.options.Selection); err == nil && t.Exclusive {
		shared = append(shared, ginkgo.Serial)
	}
	for _, long := range []bool{true, false} {
		for _, spec := range d.chosen {
			if spec.Long == long {
				ginkgo.It(spec.Requirement.ID, ginkgo.Label(spec.Labels()...), shared, func(ctx context.Context) { d.play(ctx, spec) })
			}
		}
	}
}

func (d *described) play(ctx context.Context, spec specs.Spec) {
	config, err := d.config()
	if err != nil {
		tellGinkgo(publish.Result(spec.Requirement, report.Error, err.Error()), false)
	}
	result, settled := unplayable(spec, config.Site.About().Target)
	if !settled {
		defer scenario.CatchExpectations()()
		result = play(ctx, config, spec)
	}
	rules := report.Report{Baseline: d.options.Baseline, Strict: d.options.Strict}
	tellGinkgo(result, !rules.FailsRun(result))
}

// open starts the site, unless that has been tried.
func (d *described) open() (scenario.Config, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.run == nil && d.trouble == nil {
		var run *Run
		if run, d.trouble = Begin(d.options); d.trouble == nil {
			d.run, d.trouble = run, run.Open(d.ctx)
		}
	}
	if d.trouble != nil {
		return scenario.Config{}, d.trouble
	}
	return d.run.Config, nil
}

// socket is the same in all the processes of one suite, and lies in a folder that only this user can enter.
func (d *described) socket() (string, error) {
	suite, _ := ginkgo.GinkgoConfiguration()
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "tfjoblab", "ginkgo-v1")
	return filepath.Join(dir, fmt.Sprintf("%.6x", sha256.Sum256([]byte(suite.ParallelHost+d.title)))), cmp.Or(err, os.MkdirAll(dir, 0o700))
}

type answer struct {
	Config  packed
	Trouble string
}

func (d *described) serve(suite ginkgo.Report) {
	if suite.SuiteConfig.ParallelTotal == 1 {
		return
	}
	socket, err := d.socket()
	var listener net.Listener
	if err == nil {
		_ = os.Remove(socket) // A killed suite may have had the same port.
		listener, err = net.Listen("unix", socket)
	}
	if err != nil {
		ginkgo.Fail(err.Error())
	}
	stop := d.cancel
	d.cancel = func() { stop(); _ = listener.Close() }
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			config, trouble := d.open()
			reply := answer{Config: pack(config)}
			if trouble != nil {
				reply.Trouble = trouble.Error()
			}
			_ = json.NewEncoder(connection).Encode(reply) // The asker reports what it misses.
			_ = connection.Close()
		}
	}()
}

func (d *described) ask() (scenario.Config, error) {
	if ginkgo.GinkgoParallelProcess() == 1 {
		return d.open()
	}
	var reply answer
	socket, _ := d.socket() // The first process has reported that.
	connection, err := net.Dial("unix", socket)
	if err == nil {
		err = errors.Join(json.NewDecoder(connection).Decode(&reply), connection.Close())
	}
	if reply.Trouble != "" {
		err = errors.New(reply.Trouble)
	}
	return reply.Config.unpack(), err
}

func (d *described) finish(suite ginkgo.Report) {
	d.cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.run
	if r == nil {
		return // No spec of ours ran, or each has said why it could not.
	}
	for _, spec := range d.chosen {
		i := slices.IndexFunc(suite.SpecReports, func(s ginkgo.SpecReport) bool {
			return s.NumAttempts > 0 && s.LeafNodeText == spec.Requirement.ID && slices.Equal(s.ContainerHierarchyTexts, []string{d.title})
		})
		if i >= 0 {
			r.Report.Results = append(r.Report.Results, resultOf(spec.Requirement, suite.SpecReports[i]))
		}
	}
	own := slices.DeleteFunc(slices.Clone(r.Report.Results), func(result report.Result) bool { return result.External })
	r.Report.Partial = len(own) < len(requirement.All())
	couldRun := func(result report.Result) bool {
		return result.Outcome != report.Unsupported || len(result.Histories) > 0
	}
	if results := r.Report.Results; len(results) > 0 && !slices.ContainsFunc(results, couldRun) {
		d.trouble = cmp.Or(d.trouble, nothingCanRun(results[0]))
	}
	r.applyInvariants()
	finished, _ := r.Finish(context.Background(), d.trouble) // The report has the error.
	var summary strings.Builder
	publish.Summarize(&summary, finished, r.Out)
	ginkgo.AddReportEntry(d.title, summary.String())
	if complaint := Complaint(finished); complaint != "" {
		ginkgo.Fail(complaint)
	}
}

// Complaint says why a report's exit code is not 0, or is "" if it is.
func Complaint(r *report.Report) string {
	if r.ExitCode() == 0 {
		return ""
	} else if r.Error != "" {
		return printable.Text(r.Error)
	}
	var lines []string
	for _, result := range r.Results {
		if result.Outcome == report.Error || r.FailsRun(result) {
			why := strings.ReplaceAll(publish.Explain(result), "\n", "\n    ")
			lines = append(lines, fmt.Sprintf("%s: %s\n    %s", result.ID, result.Outcome, why))
		}
	}
	return printable.Text(cmp.Or(strings.Join(lines, "\n"), "the operator does not conform; see the report"))
}
