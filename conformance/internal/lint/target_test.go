package lint

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

const kubeflowAPI, kubeDLAPI = "kubeflow.org/v1", "training.kubedl.io/v1alpha1"

func noFindings([]byte) []Finding { return nil }

// forkRecord is of a build with the run policy directly under spec, and no suspension.
func forkRecord(release, preset, apiVersion, fault string) trackrecord.Record {
	return trackrecord.Record{
		Release: release, Target: preset, Dialect: report.Dialect{APIVersion: apiVersion, RunPolicy: "spec", Lacks: []string{"suspend"}},
		Results: map[string]report.Outcome{fault: report.Failed, "suspend-not-supported": report.Unsupported},
	}
}

func TestAForksPresetBringsItsOwnSpellingAndFaults(t *testing.T) {
	known := trackrecord.Records{
		forkRecord("aliyun-0000000", "aliyun", kubeflowAPI, "default-clean-policy-leaves-ps"),
		forkRecord("kubedl-1111111", "kubedl", kubeDLAPI, "deadline-never-fires"),
		forkRecord("kubedl-v0.2.0", "kubedl-v0.2", kubeflowAPI, "ttl-not-honoured"),
	}
	const flat = "activeDeadlineSeconds: 60\n  ttlSecondsAfterFinished: 60"
	const role = "{template: {spec: {containers: [{name: tensorflow, image: train}]}}}"
	for _, c := range []struct {
		target, apiVersion, policy string
		want                       []string
	}{
		{"aliyun", kubeflowAPI, flat, []string{`:8: .*\[PS\]: a known fault of aliyun-0000000: .*\[default-clean-policy-leaves-ps\]`}},
		{"kubedl", kubeDLAPI, flat, []string{`:5: warning: spec.activeDeadlineSeconds: a known fault of kubedl-1111111: .*\[deadline-never-fires\]`}},
		{"kubedl-1111111", kubeDLAPI, flat, []string{`\[deadline-never-fires\]`}},
		{"kubedl-v0.2", kubeflowAPI, flat, []string{`:6: warning: spec.ttlSecondsAfterFinished: a known fault of kubedl-v0.2.0: `}},
		{"kubedl", kubeflowAPI, "runPolicy: {backoffLimit: 1}", []string{
			`:1: .*is not served by kubedl: write ` + kubeDLAPI, `:5: .*move it to spec.backoffLimit`,
		}},
		{"aliyun", kubeflowAPI, "cleanPodPolicy: All\n  runPolicy: {suspend: true}", []string{
			`:6: .*not provided for by aliyun-0000000: .*\[suspend-not-supported\]`, `:6: .*suspend: is not in the CRD of aliyun`,
		}},
	} {
		g := NewWithT(t)
		job := fmt.Sprintf("apiVersion: %s\nkind: TFJob\nmetadata: {name: j}\nspec:\n  %s\n  tfReplicaSpecs:\n    PS: %s\n    Worker: %[3]s\n", c.apiVersion, c.policy, role)
		l, err := For(target.Selection{Target: c.target}, known, nil, noFindings)
		g.Expect(err).NotTo(HaveOccurred())

		findings, _, err := l.Read("-", strings.NewReader(job))

		g.Expect(findings, err).To(HaveLen(len(c.want)), "%s:\n%s", c.target, job)
		for i, finding := range findings {
			g.Expect(finding.String()).To(MatchRegexp(c.want[i]))
		}
	}
}

func TestEveryPresetAndEveryRecordedReleaseIsATarget(t *testing.T) {
	g, known := NewWithT(t), trackrecord.Shipped()
	for _, preset := range target.Presets() {
		g.Expect(For(target.Selection{Target: preset}, known, nil, noFindings)).To(HaveField("Target", preset))
	}
	for _, release := range known.Names() {
		g.Expect(For(target.Selection{Target: release}, known, nil, noFindings)).To(And(HaveField("Target", release), HaveField("Faults", Not(BeNil()))))
	}
}
