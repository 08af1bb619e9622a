// Package cli defines tfjoblab's commands and flags, one command a file.
package cli

import (
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lint"
)

// Program is what the commands know of the binary that they are in.
type Program struct {
	Version string
	// Manifests is the kustomization of the built-in operator.
	Manifests fs.FS
	// Lint is its check of one job.
	Lint lint.Checker
}

// ExitCode is the error of a command that has already said all there is to say.
type ExitCode int

func (c ExitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exit turns an exit code into a command's result.
func exit(code int) error {
	if code == 0 {
		return nil
	}
	return ExitCode(code)
}

// New returns the root command.
func New(program Program) *cobra.Command {
	root := &cobra.Command{
		Use:           "tfjoblab",
		Short:         "Certify TFJob operators, and try TFJobs with no cluster",
		Version:       program.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			cmd.SetIn(interruptible{cmd.Context(), cmd.InOrStdin()})
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		certifyCommand(program), replayCommand(program), exploreCommand(program),
		runCommand(program), upCommand(program), reloadCommand(program), downCommand(),
		lintCommand(program), diagnoseCommand(program), doctorCommand(program),
		listCommand(), explainCommand(), verifyCommand(program), compareCommand(),
	)
	return root
}
