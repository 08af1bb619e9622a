package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

// targetFlags are shared by every command that runs an operator.
type targetFlags struct {
	target, binary, image, kubernetesVersion string
	manifests                                []string
	pull                                     bool
}

func (f *targetFlags) bind(cmd *cobra.Command) {
	f.bindBuild(cmd)
	cmd.Flags().StringVar(&f.kubernetesVersion, "kubernetes-version", "", "Kubernetes `version` of the local cluster, such as 1.30")
}

// bindBuild is for a command that only names a build.
func (f *targetFlags) bindBuild(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.target, "target", "",
		"a target `file`, or a preset: "+strings.Join(target.Presets(), ", ")+" (default: the built-in operator)")
	flags.StringVar(&f.binary, "binary", "", "`path` of the operator's binary")
	flags.StringVar(&f.image, "image", "", "the operator's `image`: a Docker or OCI archive, a name to --pull, or one that Docker holds")
	flags.BoolVar(&f.pull, "pull", false, "fetch the image from its registry, with the credentials of Docker or Podman")
	flags.StringArrayVar(&f.manifests, "manifests", nil,
		"`path` of the operator's CRD and RBAC: a file, a folder, a kustomization, a Helm chart or - (repeatable)")
	cmd.MarkFlagsMutuallyExclusive("binary", "image")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("target", cobra.FixedCompletions(target.Presets(), cobra.ShellCompDirectiveDefault)))
}

func (f *targetFlags) selection(cmd *cobra.Command, program self) target.Selection {
	return target.Selection{
		Target: f.target, Binary: f.binary, Image: f.image, Pull: f.pull, Manifests: f.manifests,
		Stdin: cmd.InOrStdin(), BuiltIn: program.as(role.Operator),
	}
}

// checkStdin refuses a second "-" among the target's paths and the command's others, since the first to read would leave it nothing.
func (f *targetFlags) checkStdin(others ...string) error {
	paths := slices.Concat(others, f.manifests, []string{f.target})
	if first := slices.Index(paths, "-"); first >= 0 && slices.Contains(paths[first+1:], "-") {
		return errors.New("only one argument can read standard input; name a file in place of each other -")
	}
	return nil
}
