package doctor

import (
	"context"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker/image"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// ForKind checks all that a kind cluster needs and that does not depend on the target. faketf is the command line to make an image of.
func ForKind(ctx context.Context, faketf []string) []Check {
	checks := []Check{checkEngine(ctx, Missing)}
	if checks[0].State == OK {
		checks = append(checks, checkNodeImage(ctx))
		if names, _ := kind.Names(); len(names) > 0 {
			const cure = "`tfjoblab down --cluster kind --name NAME` deletes one"
			checks = append(checks, Check{Note, "kind clusters", strings.Join(names, ", "), cure})
		}
	}
	ofFaketf := Check{OK, "faketf", faketf[0], ""}
	if _, err := image.Build("faketf", faketf); err != nil {
		ofFaketf = Check{Missing, "faketf", err.Error(), "`make images` builds it"}
	}
	return append(checks, ofFaketf, checkKubectl(emulator.Binaries{}))
}

func checkEngine(ctx context.Context, without State) Check {
	const need = "container engine"
	version, err := docker.Version(ctx)
	if err != nil {
		return Check{without, need, err.Error(), "for --cluster kind, " + docker.Install}
	}
	return Check{OK, need, "Docker " + version, ""}
}

func checkNodeImage(ctx context.Context) Check {
	const need = "node image"
	ref := kind.DefaultNodeImage()
	if err := kind.CheckCgroups(ctx, ref); err != nil {
		return Check{Missing, need, err.Error(), ""}
	}
	switch _, err := docker.Inspect(ctx, ref); {
	case err == nil:
		return Check{OK, need, ref, ""}
	case image.IsLocal(ref):
		return Check{Missing, need, err.Error(), "check " + kind.NodeImageVariable}
	}
	return Check{Note, need, ref + " is not in the engine", "the first cluster pulls it; " + kind.NodeImageVariable + " names another"}
}
