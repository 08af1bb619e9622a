// Command bench measures TFJob operators under load, beside a bare client. `make bench` runs it
// from the root of the checkout; docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tfjoblab/tfjoblab/emulator"
)

// etcdArg makes this program the cluster's etcd.
const etcdArg = "etcd"

func main() {
	if slices.Equal(os.Args[1:], []string{etcdArg}) {
		os.Exit(emulator.RunEtcd(nil))
	}
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	s, err := parseArgs(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err = run(ctx, s, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run prints each load's table as soon as it has it, so that a later failure loses nothing.
func run(ctx context.Context, s settings, out, progress io.Writer) error {
	var names []string
	for _, subject := range s.subjects {
		names = append(names, subject.Name)
	}
	results := map[string]table{}
	for _, l := range s.loads {
		runs := s.runs
		if l.long {
			runs = 1
		} else if l.seeded {
			runs = len(s.seeds)
		}
		t := table{title: l.title, subjects: names, runs: make([][]figures, len(names))}
		// Subjects take turns, so that a drift in the machine's speed hits them alike.
		for i := range runs {
			for at, subject := range s.subjects {
				fmt.Fprintf(progress, "%s: %s, run %d of %d\n", l.name, subject.Name, i+1, runs)
				logs := filepath.Join(s.out, fmt.Sprintf("%s-subject%d-run%d", l.name, at+1, i+1))
				options := rigOptions{
					subject: subject.under(l), env: l.env, kubernetesVersion: s.kubernetesVersion,
					logs: logs, progress: progress, dumps: s.dumps,
				}
				if l.seeded {
					options.seed = s.seeds[i]
				}
				measured, err := onNewRig(ctx, options, l.measure)
				if err != nil {
					return fmt.Errorf("load %s on %s: %w\nLogs are in %s", l.name, subject.Name, err, logs)
				}
				t.runs[at] = append(t.runs[at], measured)
			}
		}
		t.write(out)
		results[l.name] = t
	}
	if few, many := results[fewJobs], results[manyJobs]; few.runs != nil && many.runs != nil {
		growth(few, many).write(out)
	}
	return nil
}
