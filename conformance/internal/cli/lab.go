package cli

import (
	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// labFlags are shared by run and up.
type labFlags struct {
	targetFlags
	gang, logDir string
	noOperator   bool
}

func (f *labFlags) bind(cmd *cobra.Command) {
	f.targetFlags.bind(cmd)
	cmd.Flags().StringVar(&f.gang, "gang-scheduler", "", "run the operator in its `mode` for volcano or coscheduling")
	cmd.Flags().StringVar(&f.logDir, "log-dir", "", "`folder` for the logs of the operator and the control plane")
	complete(cmd, "gang-scheduler", lab.GangSchedulers...)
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
		Etcd: self.as(role.Etcd), Node: emulator.NodeOptions{Faketf: self.faketf()}, LogDir: f.logDir,
		Progress: printable.Writer{Writer: cmd.ErrOrStderr()},
	}
	options.Modes, err = lab.GangModes(chosen, f.gang)
	return options, err
}

func (f *labFlags) onKind(cmd *cobra.Command, program Program, cluster kind.Options) (lab.OnKind, error) {
	self, err := findSelf()
	if err != nil {
		return lab.OnKind{}, err
	}
	cluster.Progress = printable.Writer{Writer: cmd.ErrOrStderr()}
	k := lab.OnKind{Cluster: cluster, Selection: f.selection(cmd, self), GangScheduler: f.gang, BuiltIn: program.Manifests}
	k.Selection.BuiltIn, k.Faketf, err = self.forImages(cmd)
	return k, err
}
