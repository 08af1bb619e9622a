package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose"
	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/lint"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
)

func diagnoseCommand(program Program) *cobra.Command {
	var from dumpFlags
	var out string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diagnose [FILE...]",
		Short: "Say why TFJobs are stuck, from a cluster, a dump or pasted output",
		Long: `Say why TFJobs are stuck, under any operator. The best input is --kubeconfig, or the output of

  ` + dump.Command + `

A file may also hold the output of "kubectl describe", tables and logs, as pasted into an issue. - reads standard input.

Exits with 1 if a job is in trouble, and with 2 if a file cannot be read or there is no job.`,
		Example: `  ` + dump.Command + ` | tfjoblab diagnose -
  tfjoblab diagnose dump.yaml logs.txt --out scenarios
  tfjoblab diagnose --kubeconfig ~/.kube/config --namespace ml`,
		RunE: abandonable(func(cmd *cobra.Command, paths []string) error {
			d, unread, err := from.read(cmd, paths, lint.Linter{Check: program.Lint}.Errors)
			if err != nil {
				return errors.Join(unread, err)
			}
			result := diagnose.Diagnose(d)
			var unwritten error
			if out != "" {
				unwritten = result.WriteScenarios(out)
			}
			stdout := bufio.NewWriter(cmd.OutOrStdout())
			if asJSON {
				result.PrintNotes(cmd.ErrOrStderr())
				err = result.PrintJSON(stdout)
			} else {
				result.Print(stdout)
			}
			if err = errors.Join(err, stdout.Flush(), unread, unwritten); err != nil {
				return err
			}
			return exit(min(1, len(result.Findings)))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&from.kubeconfig, "kubeconfig", "", "read the cluster of this `file`, and change nothing in it")
	flags.StringVar(&from.context, "context", "", "the kubeconfig's `context` (default: its current one)")
	flags.StringVarP(&from.namespace, "namespace", "n", "", "look only at this `namespace`")
	flags.StringVar(&from.at, "at", "",
		"the `time` when the input was taken, as in 2026-01-02T15:04:05Z, or now (default: by its own times)")
	flags.StringVar(&out, "out", "", "write a scenario for each fault that can be replayed into this `folder`, or into one .yaml file")
	flags.BoolVar(&asJSON, "json", false, "print the findings as a JSON array")
	return cmd
}

type dumpFlags struct{ kubeconfig, context, namespace, at string }

// read goes on past a file that it cannot read, and names those in unread.
func (f dumpFlags) read(cmd *cobra.Command, paths []string, check dump.Lint) (d *dump.Dump, unread, err error) {
	at, err := f.check(paths)
	if err != nil {
		return nil, nil, err
	}
	builder := dump.NewBuilder(check)
	for _, path := range paths {
		unread = errors.Join(unread, builder.ReadFile(path, cmd.InOrStdin()))
	}
	if f.kubeconfig != "" {
		answered, err := f.readCluster(cmd.Context(), builder)
		if err != nil {
			return nil, unread, err
		}
		at = cmp.Or(at, answered)
	}
	d = builder.Dump(f.namespace, at)
	tooNew := slices.IndexFunc(d.Jobs, func(j *dump.Job) bool { return j.Metadata.CreationTimestamp.Sub(at) > time.Minute })
	switch {
	case f.at != "" && tooNew >= 0:
		j := d.Jobs[tooNew].Metadata
		return nil, unread, fmt.Errorf("--at %s is before the TFJob %s was created, at %s", f.at, j.Name,
			j.CreationTimestamp.UTC().Format(time.RFC3339))
	case len(d.Jobs) > 0 || f.kubeconfig != "":
		return d, unread, nil
	case unread != nil && len(paths) == 1:
		return nil, nil, unread
	case f.namespace != "":
		err = fmt.Errorf("the input has no TFJob in the namespace %s", f.namespace)
	default:
		err = fmt.Errorf("the input has no TFJob; add the output of `%s`", dump.Command)
	}
	for _, note := range d.Notes[:min(len(d.Notes), 5)] {
		err = fmt.Errorf("%w\n%s", err, note)
	}
	return nil, unread, err
}

// check returns the time of --at, which is zero if there is none.
func (f dumpFlags) check(paths []string) (at time.Time, err error) {
	switch {
	case len(paths) == 0 && f.kubeconfig == "":
		return at, fmt.Errorf("diagnose needs --kubeconfig, or a file with the output of `%s`", dump.Command)
	case f.context != "" && f.kubeconfig == "":
		return at, errors.New("--context needs --kubeconfig")
	case f.at == "now":
		return time.Now(), nil
	case f.at != "":
		if at, err = time.Parse(time.RFC3339, f.at); err != nil {
			return at, fmt.Errorf("--at %q is neither now nor a time such as 2026-01-02T15:04:05Z", f.at)
		}
	}
	return at, nil
}

func (f dumpFlags) readCluster(ctx context.Context, builder *dump.Builder) (time.Time, error) {
	config, _, err := site.ReadKubeconfig(f.kubeconfig, f.context)
	if err != nil {
		return time.Time{}, err
	}
	at, err := builder.ReadCluster(ctx, config, f.namespace)
	if err != nil {
		return at, fmt.Errorf("--kubeconfig %s: %w", f.kubeconfig, err)
	}
	return at, nil
}
