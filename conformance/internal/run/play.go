// Package run runs a user's TFJobs on a cluster of their own, and tells what happens.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
	"github.com/tfjoblab/tfjoblab/conformance/internal/lint"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// Options configures Run.
type Options struct {
	// Jobs, Others and StandIns are what the linter found to be playable in the file.
	Jobs, Others []input.Document
	StandIns     []string
	// Linter has the target's dialect.
	Linter   lint.Linter
	Lab      lab.Options
	Training Training
	// Exec, if set, is the command line that runs in place of faketf.
	Exec []string
	// Expect is one of States. Empty is Succeeded.
	Expect string
	// Timeout counts from the submission. Zero waits for as long as there is progress.
	Timeout time.Duration
	// Timeline, if set, is the HTML file to write.
	Timeline string
	// Quiet leaves out the replicas' logs.
	Quiet bool
	Out   io.Writer
}

type player struct {
	Options
	jobs     []job
	others   []object
	findings []lint.Located
	// pause is the longest time that the scripts spend on purpose with nothing to show.
	pause time.Duration

	lab      *lab.Lab
	observer *observer
	injector *injector
	// ports holds the one that stands for each address in a TF_CONFIG, and claims keeps other runs off them.
	ports  map[string]string
	claims site.Cleanup
	// steps holds the highest step seen of each job, by UID.
	steps map[string]int
}

// Run reports whether every job did as expected. An error is bad input or a fault of the harness.
func Run(ctx context.Context, options Options) (succeeded bool, err error) {
	p := &player{Options: options, steps: map[string]int{}, ports: map[string]string{}}
	defer func() { err = errors.Join(err, p.claims.Stop()) }()
	if err := p.prepare(); err != nil {
		return false, err
	}
	temp, remove, err := scratch.TempDir("run")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, remove()) }()
	recorder, err := record.Create(filepath.Join(temp, history.FileName), history.Begin{Namespace: p.jobs[0].GetNamespace(), TimeScale: 1})
	if err != nil {
		return false, err
	}
	p.observer = newObserver(p.Out, recorder, p.jobs, !p.Quiet)

	p.injector = newInjector(p)
	p.Lab.Record = recorder.Add
	node := &p.Lab.Node
	node.SharedPath = sharedPath
	node.OnLog = func(line emulator.LogLine) { p.observer.log(line); p.injector.log(line) }
	node.OnProcess = func(e emulator.ProcessEvent) { p.observer.process(e); p.injector.process(e) }
	if p.Exec != nil {
		node.Program = p.program
	}
	node.OnStandIn = func(s emulator.StandIn) { p.observer.standIn(lab.DescribeStandIn(s)) }
	if p.lab, err = lab.Start(ctx, p.Lab); err == nil {
		defer func() { err = errors.Join(err, p.lab.Stop()) }()
		succeeded, err = p.play(ctx)
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	err = errors.Join(err, recorder.Close(history.End{}))
	if p.Timeline != "" && p.lab != nil {
		err = errors.Join(err, p.writeTimeline(recorder.Redacted()))
	}
	return succeeded, err
}

// prepare finds all that is wrong with the input and needs no cluster to tell.
func (p *player) prepare() (err error) {
	p.findings = p.Linter.File(p.Jobs, p.Others)
	for _, finding := range p.findings {
		fmt.Fprintln(p.Out, finding)
	}
	// Another operator has rules of its own, and the user may want to see what it does.
	builtIn := p.Lab.Target.BuiltIn && p.Lab.Target.Binary == ""
	if slices.ContainsFunc(p.findings, func(f lint.Located) bool {
		return f.Invalid && builtIn || strings.HasSuffix(f.Message, input.OutOfRange)
	}) {
		return fmt.Errorf("%s has errors, so nothing was run", p.Jobs[0].Name())
	}
	room := lab.MaxPods
	for _, source := range p.Jobs {
		j, err := newJob(source, p.Linter.Spelling())
		if err != nil {
			return err
		}
		for _, r := range j.roles {
			room -= max(0, r.replicas)
			if room < 0 {
				return source.Errorf(r.path("replicas"),
					"the local node has room for %d replicas in all; try the file with fewer", lab.MaxPods)
			}
		}
		p.jobs = append(p.jobs, j)
	}
	for _, source := range p.Others {
		o, err := newObject(source)
		if err != nil {
			return err
		}
		p.others = append(p.others, o)
	}
	if err := p.Training.checkReplicas(p.jobs); err != nil {
		return err
	}
	if p.Exec != nil {
		err = p.Training.checkExec()
	} else {
		p.pause, err = p.Training.script(p.jobs, p.others)
	}
	p.pause += p.Training.waits(p.jobs, p.Exec != nil)
	return cmp.Or(err, p.checkTimeline())
}

func (p *player) checkTimeline() error {
	if p.Timeline == "" {
		return nil
	}
	page, _ := os.Stat(p.Timeline)
	manifest, _ := os.Stat(p.Jobs[0].Name())
	if page != nil && page.IsDir() || os.SameFile(page, manifest) {
		return fmt.Errorf("--timeline %s is a folder or the manifest; name an HTML file to write", p.Timeline)
	}
	if err := os.MkdirAll(filepath.Dir(p.Timeline), 0o755); err != nil {
		return fmt.Errorf("--timeline: %w", err)
	}
	return nil
}

func (p *player) play(ctx context.Context) (succeeded bool, err error) {
	defer p.observer.close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p.observer.note("cluster", fmt.Sprintf("Kubernetes %s, with the operator %s", p.lab.Cluster.Version, p.Lab.Target.Name))
	if err := p.watch(ctx); err != nil {
		return false, err
	}
	p.readyNodes()
	var injecting sync.WaitGroup
	injecting.Go(func() { p.injector.run(ctx, p) })
	defer injecting.Wait()
	defer stop()
	if err := p.submit(ctx); err != nil {
		return false, err
	}
	gaveUp, err := p.wait(ctx)
	if err != nil {
		return false, err
	}
	p.observer.close()

	fmt.Fprintln(p.Out)
	if gaveUp != "" {
		p.explain(ctx, gaveUp)
	}
	return p.judge(), nil
}

func (p *player) explain(ctx context.Context, gaveUp string) {
	fmt.Fprintln(p.Out, printable.Line(gaveUp))
	open := p.open()
	for _, line := range p.diagnose(ctx, open) {
		fmt.Fprintln(p.Out, " ", printable.Line(line))
	}
	unexplained := func(j job) bool {
		blocked := slices.ContainsFunc(p.observer.state(j).Job.Status.Conditions, func(c history.Condition) bool {
			return strings.Contains(describeCondition(c), "Blocked")
		})
		return len(p.observer.podsOf(j)) == 0 && !blocked && p.observer.refusal(j) == ""
	}
	if slices.ContainsFunc(open, unexplained) {
		fmt.Fprintln(p.Out, printable.Text(p.lab.Operator.Evidence()))
	}
}

func (p *player) writeTimeline(h history.History) error {
	title := fmt.Sprintf("%s under %s", filepath.Base(p.Jobs[0].Name()), p.Lab.Target.Name)
	// The page starts with the first job, and not with the seconds that the cluster took.
	if first := slices.IndexFunc(h, func(r history.Record) bool { return r.Object != nil }); first > 0 {
		h = slices.Concat(history.History{{Time: h[first].Time, Begin: h[0].Begin}}, h[first:])
	}
	if err := publish.Timeline(p.Timeline, title, h); err != nil {
		return fmt.Errorf("writing the timeline: %w", err)
	}
	fmt.Fprintln(p.Out, "The timeline is in", p.Timeline)
	return nil
}
