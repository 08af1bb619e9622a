package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"testing"

	"github.com/onsi/ginkgo/v2"

	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/specs"
)

// Options says which operator Run and Describe judge, and how. Each field means what the flag of `tfjoblab certify` does.
// The cluster is the local one, so they need Linux.
type Options struct {
	// Target is a target file, or a preset such as "kubeflow-v1.9". It defaults to "tfjoblab".
	Target string
	// Binary or Image holds the operator, and Manifests its CRD and RBAC. They override the target file.
	Binary, Image     string
	Manifests         []string
	KubernetesVersion string
	// Pull fetches Image from its registry.
	Pull bool

	// Focus and Profiles narrow the run to those requirement IDs and profiles.
	Focus, Profiles []string
	// Extra holds specs of your own. They appear in the report and can fail the test, but never bear on a certificate.
	Extra []specs.Spec
	// Baseline is a file of the failures that are known, which do not fail the test.
	Baseline string
	// Strict fails the test for a recommended requirement too.
	Strict bool
	// Thorough tries every crash point and waits out real lags.
	Thorough bool
	// Seed repeats the order of an earlier run. Zero picks one.
	Seed int64
	// TimeScale stretches every timeout, for a slow machine. Zero means 1.
	TimeScale float64
	// Parallel is how many specs Run plays at once. Zero suits the machine. Describe leaves that to Ginkgo's -p.
	Parallel int
	// Out is the folder for the reports and the evidence.
	// For Run it defaults to a new one in the test's ArtifactDir, and for Describe to "out".
	Out string
}

// Run certifies an operator, and fails the test exactly when `tfjoblab certify` would not exit with 0.
// It returns the report, and stops the test only if there is none. It needs no TestMain.
func Run(t testing.TB, options Options) *report.Report {
	t.Helper()
	settled, err := options.settle(t.Output())
	if err == nil && settled.Out == "" {
		settled.Out, err = os.MkdirTemp(t.ArtifactDir(), "tfjoblab-")
	}
	if err != nil {
		t.Fatal(err)
	}
	finished, err := runner.Certify(t.Context(), settled)
	if finished == nil {
		t.Fatal(err)
	}
	if complaint := runner.Complaint(finished); complaint != "" {
		t.Error(complaint)
	}
	return finished
}

// Describe adds a Ginkgo spec for each requirement to the caller's suite. Call it at the top level, as in
//
//	var _ = conformance.Describe(conformance.Options{...})
//
// The suite fails exactly when `tfjoblab certify` would, focused on the specs that Ginkgo ran. A failure that denies
// nothing shows as a skip, and a fault of the harness as a panic. The invariants are judged, and the report is written,
// after the suite. The cluster starts with the first of these specs, so a BeforeSuite may build the operator.
//
// The specs have the label "tfjoblab", and those of [specs.Spec.Labels]. They mostly wait, so give Ginkgo several --procs a core.
func Describe(options Options) bool {
	settled, err := options.settle(ginkgo.GinkgoWriter)
	settled.Out = cmp.Or(settled.Out, "out")
	runner.Describe(settled, err)
	return true
}

func (o Options) settle(progress io.Writer) (runner.Options, error) {
	self, err := os.Executable()
	settled := runner.Options{
		Selection: target.Selection{
			Target: o.Target, Binary: o.Binary, Image: o.Image, Pull: o.Pull, Manifests: o.Manifests, Stdin: os.Stdin,
		},
		KubernetesVersion: o.KubernetesVersion, Focus: o.Focus, Profiles: o.Profiles, Extra: o.Extra,
		Strict: o.Strict, Thorough: o.Thorough,
		Seed: cmp.Or(o.Seed, rand.Int64N(1_000_000)), TimeScale: cmp.Or(o.TimeScale, 1), Parallel: o.Parallel, Out: o.Out,
		SuiteVersion: moduleVersion(), Etcd: role.Command(self, role.Etcd), Faketf: role.Command(self, role.Faketf), BuildFaketf: true,
		Shard: role.Command(self, role.Shard), Progress: progress,
	}
	if o.Binary != "" && o.Image != "" {
		err = errors.New("the operator is either a Binary or an Image, and both are set")
	}
	if err == nil && o.Baseline != "" {
		settled.Inputs = []string{rundir.Locate(o.Baseline)}
		var own []string
		for _, spec := range o.Extra {
			own = append(own, spec.Requirement.ID)
		}
		if settled.Baseline, err = report.ReadBaseline(o.Baseline, os.Stdin, own...); err != nil {
			err = fmt.Errorf("reading the baseline: %w", err)
		}
	}
	return settled, cmp.Or(err, settled.Check())
}

func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/tfjoblab/tfjoblab" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
