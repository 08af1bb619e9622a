package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
	"github.com/tfjoblab/tfjoblab/conformance/internal/requirement"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// labFlags are shared by run and up.
type labFlags struct {
	targetFlags
	gang, logDir string
	noOperator   bool
}

var gangSchedulers = []string{string(requirement.Volcano), string(requirement.Coscheduling)}

func (f *labFlags) bind(cmd *cobra.Command) {
	f.targetFlags.bind(cmd)
	cmd.Flags().StringVar(&f.gang, "gang-scheduler", "", "run the operator in its `mode` for volcano or coscheduling")
	cmd.Flags().StringVar(&f.logDir, "log-dir", "", "`folder` for the logs of the operator and the control plane")
	complete(cmd, "gang-scheduler", gangSchedulers...)
	cobra.CheckErr(cmd.MarkFlagDirname("log-dir"))
}

func (f *labFlags) options(cmd *cobra.Command, program Program) (lab.Options, error) {
	if err := lab.Supported(); err != nil {
		return lab.Options{}, err
	}
	self, err := findSelf()
	if err != nil {
		return lab.Options{}, err
	}
	selection := f.selection(cmd, self)
	if f.noOperator {
		selection.Binary = string(self) // A debugger may not have built theirs yet, and this one is never run.
	}
	chosen, err := target.Resolve(selection)
	if err != nil {
		return lab.Options{}, err
	}
	if f.noOperator {
		chosen.Command = []string{"YOUR-OPERATOR"}
	}
	options := lab.Options{
		Target: chosen, BuiltIn: program.Manifests, KubernetesVersion: f.kubernetesVersion, NoOperator: f.noOperator,
		Etcd: self.as(Etcd), Node: emulator.NodeOptions{Faketf: self.faketf()}, LogDir: f.logDir, Progress: cmd.ErrOrStderr(),
	}
	switch mode := requirement.Profile(f.gang); {
	case f.gang == "":
	case !slices.Contains(gangSchedulers, f.gang):
		return options, fmt.Errorf("--gang-scheduler %q is neither volcano nor coscheduling", f.gang)
	case !slices.Contains(chosen.Features, mode):
		return options, fmt.Errorf("--gang-scheduler: the target %s does not claim %s", chosen.Name, mode)
	default:
		options.Modes = []requirement.Profile{mode}
	}
	return options, nil
}

// complete lets a shell offer a flag's values.
func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

var completeManifests = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
