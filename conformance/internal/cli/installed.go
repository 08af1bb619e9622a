package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/installed"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/oci"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

// installedFlags take the target from a cluster.
type installedFlags struct{ kubeconfig, deployment string }

func (f *installedFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "installed-in", "",
		"read the operator that the cluster of this `kubeconfig` runs, and test that build locally")
	flags.StringVar(&f.deployment, "deployment", "", "with --installed-in, the operator's `NAMESPACE/NAME` if the cluster has several")
}

func (f *installedFlags) check(cmd *cobra.Command) error {
	switch {
	case !cmd.Flags().Changed("installed-in"):
		return refuse(cmd, "needs --installed-in", "deployment")
	case f.kubeconfig == "":
		return errors.New("--installed-in names no kubeconfig")
	}
	return refuse(cmd, "does not go with --installed-in, which tests a cluster's image and manifests locally",
		"kubeconfig", "cluster", "binary", "manifests")
}

// settle saves the cluster's build as a target, and selects that.
func (f *installedFlags) settle(cmd *cobra.Command, options *runner.Options) error {
	if f.kubeconfig == "" {
		return nil
	}
	choices, selection := installed.Options{Workload: f.deployment}, &options.Selection
	if selection.Target != "" {
		base, err := target.Load(*selection)
		if err != nil {
			return err
		}
		choices.Base = &base.File
	}
	api, err := installed.Connect(f.kubeconfig, options.Existing.Context)
	if err != nil {
		return err
	}
	build, err := installed.Read(cmd.Context(), api, choices)
	if err != nil {
		return fmt.Errorf("the cluster of %s: %w", f.kubeconfig, err)
	}
	if err := substituteImage(&build, selection.Image); err != nil {
		return err
	}
	if selection.Target, err = build.Save(options.Out); err != nil {
		return err
	}
	say := func(text string) { fmt.Fprintln(cmd.OutOrStdout(), printable.Text(text)) }
	say(fmt.Sprintf("Found %s, for which the preset is %s", build.Workload, build.Preset))
	for _, note := range build.Notes {
		say("  " + note)
	}
	say("To correct any of that, edit this file and pass it as --target: " + selection.Target)
	// The saved target repeats the run with no cluster.
	options.Command = append(withoutFlags(options.Command, "installed-in", "deployment", "context", "target"), "--target="+selection.Target)
	return nil
}

// substituteImage puts the user's image in the place of the cluster's, and notes unless it is known to be the same.
func substituteImage(build *installed.Build, given string) error {
	if given == "" {
		return nil
	}
	running := cmp.Or(build.ImageID, build.Target.ImageName)
	same := given == build.Target.ImageName
	build.Target.ImageName = given
	if oci.IsArchive(given) {
		image, err := oci.Open(given)
		if err != nil {
			return err
		}
		same = strings.HasSuffix(running, image.ID)
		build.Target.ImageName, err = filepath.Abs(given)
		if err != nil {
			return err
		}
	}
	if !same {
		build.Notes = append(build.Notes, fmt.Sprintf("The cluster runs %s, and nothing shows that %s is the same image.", running, given))
	}
	return nil
}
