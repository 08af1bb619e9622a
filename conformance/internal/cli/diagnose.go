package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose"
	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
)

func diagnoseCommand() *cobra.Command {
	var from dumpFlags
	var out string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diagnose [FILE...]",
		Short: "Say why TFJobs are stuck, from a dump or a cluster",
		Long: `Say why TFJobs are stuck, under any operator. The files hold the output of

  ` + dump.Command + `

as YAML or JSON, and may hold PodGroups and the output of "kubectl logs --prefix". - reads standard input.

Exits with 1 if a job is in trouble, and with 2 if the input cannot be read.`,
		Example: `  ` + dump.Command + ` | tfjoblab diagnose -
  tfjoblab diagnose dump.yaml logs.txt --out scenarios
  tfjoblab diagnose --kubeconfig ~/.kube/config --namespace ml`,
		RunE: abandonable(func(cmd *cobra.Command, paths []string) error {
			d, at, err := from.read(cmd, paths)
			if err != nil {
				return err
			}
			result := diagnose.Diagnose(d, at)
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
			if err = errors.Join(err, stdout.Flush(), unwritten); err != nil {
				return err
			}
			return exit(min(1, len(result.Findings)))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&from.kubeconfig, "kubeconfig", "", "read the cluster of this `file`, and change nothing in it")
	flags.StringVar(&from.context, "context", "", "the kubeconfig's `context` (default: its current one)")
	flags.StringVarP(&from.namespace, "namespace", "n", "", "look only at this `namespace`")
	flags.StringVar(&from.at, "at", "", "the `time` when the dump was taken, as in 2026-01-02T15:04:05Z, or now (default: the latest time in it)")
	flags.StringVar(&out, "out", "", "write a scenario for each fault that can be replayed into this `folder`, or all into one file that ends in .yaml")
	flags.BoolVar(&asJSON, "json", false, "print the findings as a JSON array")
	return cmd
}

type dumpFlags struct{ kubeconfig, context, namespace, at string }

// read returns a zero time if neither the user nor a cluster gave one.
func (f dumpFlags) read(cmd *cobra.Command, paths []string) (d *dump.Dump, at time.Time, err error) {
	switch {
	case len(paths) == 0 && f.kubeconfig == "":
		return nil, at, fmt.Errorf("diagnose needs --kubeconfig, or a file with the output of `%s`", dump.Command)
	case f.context != "" && f.kubeconfig == "":
		return nil, at, errors.New("--context needs --kubeconfig")
	case f.at == "now":
		at = time.Now()
	case f.at != "":
		if at, err = time.Parse(time.RFC3339, f.at); err != nil {
			return nil, at, fmt.Errorf("--at %q is neither now nor a time such as 2026-01-02T15:04:05Z", f.at)
		}
	}
	builder := dump.NewBuilder()
	for _, path := range paths {
		if err := builder.ReadFile(path, cmd.InOrStdin()); err != nil {
			return nil, at, err
		}
	}
	if f.kubeconfig != "" {
		answered, err := f.readCluster(cmd.Context(), builder)
		if err != nil {
			return nil, at, fmt.Errorf("--kubeconfig %s: %w", f.kubeconfig, err)
		}
		if at.IsZero() {
			at = answered
		}
	}
	d = builder.Dump(f.namespace)
	// Pods that name an owner prove nothing without the jobs, while those that have lost theirs do.
	telling := func(j *dump.Job) bool { return !j.Gone || j.Metadata.UID == "" }
	switch {
	case f.kubeconfig == "" && !slices.ContainsFunc(d.Jobs, telling) && f.namespace != "":
		return nil, at, fmt.Errorf("the dump has no TFJob in the namespace %s", f.namespace)
	case f.kubeconfig == "" && !slices.ContainsFunc(d.Jobs, telling):
		return nil, at, fmt.Errorf("the input has no TFJob; add the output of `%s`", dump.Command)
	case f.at != "" && d.Latest.Sub(at) > time.Minute:
		return nil, at, fmt.Errorf("--at %s is earlier than %s, which is in the dump", f.at, d.Latest.UTC().Format(time.RFC3339))
	}
	return d, at, nil
}

func (f dumpFlags) readCluster(ctx context.Context, builder *dump.Builder) (time.Time, error) {
	// The deferred loader would fall back to a pod's own service account.
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: f.kubeconfig}).Load()
	if err != nil {
		return time.Time{}, err
	}
	if file.CurrentContext == "" && f.context == "" {
		return time.Time{}, errors.New("it has no current context; name one with --context")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, f.context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return time.Time{}, err
	}
	return builder.ReadCluster(ctx, config, f.namespace)
}
