//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLintsExitCodeIsThatOfItsWorstFile(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"good":    plainJob("j", "Never", map[string]int{"Worker": 1}),
		"trap":    plainJob("j", "Never", map[string]int{"worker": 1}),
		"invalid": plainJob("j", "Never", map[string]int{"Worker": -1}),
		"broken":  "kind: TFJob\nkind: TFJob\n",
		"other":   "{apiVersion: v1, kind: ConfigMap}",
		"ps":      plainJob("j", "Never", map[string]int{"Worker": 1, "PS": 1}),
		"queued":  plainJob("j", "Never", map[string]int{"Worker": 1}) + "  runPolicy: {suspend: true, ttlSecondsAfterFinished: 60}\n",
		"flat":    plainJob("j", "OnFailure", map[string]int{"Worker": 1}) + "  backoffLimit: 3\n",
		"crd": strings.ReplaceAll(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tfjobs.example.com}, spec: {group: example.com,
			names: {kind: TFJob, plural: tfjobs}, versions: [{name: v2, served: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {
			backoffLimit: {}, ttlSecondsAfterFinished: {}, tfReplicaSpecs: {x-kubernetes-preserve-unknown-fields: true}}}}}}}]}}`, "\t", " "),
		"fork": "version: 1\nname: fork\nmanifests: crd\n",

		"repo/deep/job.YML":       plainJob("j", "Never", map[string]int{"Worker": 1}),
		"repo/values.yaml":        "image: x",
		"repo/tsconfig.json":      "{ // no JSON",
		"repo/kustomization.yaml": "patches: [{target: {kind: TFJob}}]",
		"repo/.git/job.yaml":      plainJob("j", "Never", map[string]int{"Worker": -1}),
		"bad/job.yaml":            "kind: TFJob\nkind: TFJob\n",
		"bare/values.yaml":        "image: x",
	} {
		NewWithT(t).Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"good other", 0, `1 TFJob checked: 0 errors, 0 warnings`},
		{"trap", 0, `trap:7: warning: spec.tfReplicaSpecs\[worker\]: Kueue .* \[role-name-case\]`},
		{"trap --strict", 1, `1 warning`},
		{"invalid good", 1, `invalid:7: error: spec.tfReplicaSpecs\[Worker\].replicas`},
		{"broken invalid", 2, `(?s)broken:2: .*invalid:7: error`},
		{"other", 2, `no TFJob found`},
		{"repo --strict", 0, `^1 TFJob checked: 0 errors, 0 warnings`},
		{"repo bad", 2, `bad/job.yaml:2: the key "kind"`},
		{"bare", 2, `no TFJob found in bare`},
		{"--skip-others other repo/values.yaml", 0, `^$`},
		{"ps --strict", 0, `0 warnings`},
		{"ps --target kubeflow-v1.9", 0, `warning: spec.tfReplicaSpecs\[PS\]: a known fault of kubeflow-v1.9.4: .* \[default-clean-policy-leaves-ps\]`},
		{"good --target kubeflow-v1.9 --strict", 0, `0 warnings`},
		{"queued --target kubeflow-v1.8", 0, `queued:8: .*ttlSecondsAfterFinished: a known fault of kubeflow-v1.8.0: .* \[suspend-with-ttl\]`},
		{"queued --target v1.3.0", 0, `not provided for by kubeflow-v1.3.0: .* \[suspend-not-supported\]`},
		{"flat --target fork", 0, `(?s)no run of fork.*apiVersion: is not served by fork: write example.com/v2.* 1 warning`},
		{"queued --target fork", 0, `(?s)suspend: is not in the CRD of fork.*move it to spec.ttlSecondsAfterFinished`},
		{"good --target nobody", 2, `neither a file nor a preset`},
	} {
		g := NewWithT(t)
		cmd, output := tfjoblab(t, strings.Fields("lint "+c.args)...)
		cmd.Dir = dir

		_ = cmd.Run()

		g.Expect(cmd.ProcessState.ExitCode()).To(Equal(c.code), output.String)
		g.Expect(output.String()).To(MatchRegexp(c.want))
	}
}

func TestLintKnowsTrapsPatchesAndWhatToKeepQuiet(t *testing.T) {
	const head = "apiVersion: kubeflow.org/v1\nkind: TFJob\n"
	job := func(metadata, spec, template, pod, container string) string {
		return fmt.Sprintf(head+"metadata: {name: j, %s}\nspec: {%s\n  tfReplicaSpecs: {Worker: {replicas: 2, template: {metadata: {%s},\n"+
			"  spec: {%s\n  containers: [{name: tensorflow, image: i, %s}]}}}}}\n", metadata, spec, template, pod, container)
	}
	apart := func(selector string) string {
		return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, " +
			"labelSelector: {matchLabels: " + selector + "}}]}},"
	}
	patch := head + "metadata: {name: j}\nspec: {tfReplicaSpecs: {Worker: {replicas: 16}, PS: {$patch: delete}}}\n"
	argo := "{apiVersion: argoproj.io/v1alpha1, kind: Workflow, spec: {action: %s, manifest: %q}}"
	const clean = `^1 TFJob checked: 0 errors, 0 warnings`
	dir := t.TempDir()
	for name, text := range map[string]string{
		"overlay/kustomization.yaml": "patches: [{path: patches/more.yaml}, {path: patches/ops.yaml}]\npatchesStrategicMerge: [wrong.yaml]\n",
		"old.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  spec: {group: kubeflow.org, names: {kind: TFJob, plural: tfjobs}, versions: [{name: v1, served: true, schema: {openAPIV3Schema: {
  properties: {spec: {properties: {tfReplicaSpecs: {additionalProperties: {properties: {replicas: {}, template: {properties: {
  metadata: {}, spec: {properties: {containers: {x-kubernetes-preserve-unknown-fields: true}}}}}}}}}}}}}}]}}`,
		"fork.yaml": "version: 1\nname: fork\nmanifests: old.yaml\n",
	} {
		NewWithT(t).Expect(os.MkdirAll(filepath.Join(dir, "overlay", "patches"), 0o700)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	for _, c := range []struct{ args, text, want string }{
		{"j.yaml", job("", "", "", apart("{tf-replica-type: worker}"), ""), `warning: .*write training.kubeflow.org/replica-type`},
		{"j.yaml", job("labels: {app: a}", "", "", apart("{app: a}"), ""), `warning: .*does not pass its label app on`},
		{"j.yaml", job("labels: {app: a}", "", "labels: {app: a}", apart("{app: a}"), ""), clean},
		{"j.yaml", job("", "", "annotations: {tfjoblab.io/stall-action: Fail}", "", ""), `:5: warning: .*belongs on the job`},
		{"j.yaml", job("annotations: {sidecar.istio.io/inject: 'false'}", "", "", "", ""), `:3: warning: .*each role's template.metadata`},
		{"j.yaml", job("", "", "", "hostNetwork: true,", ""), `:6: warning: .*ClusterFirstWithHostNet`},
		{"j.yaml", job("", "runPolicy: {backoffLimit: 3},", "", "", ""), `warning: .*retries nothing`},
		{"j.yaml", job("", "", "", "", "resources: {limits: {memory: 512m, cpu: 500}}"), `(?s)only 0.512 bytes.*500 whole CPUs`},
		{"j.yaml --target fork.yaml", job("", "", "", "resources: {limits: {cpu: 1}},", ""),
			`:6: warning: .*resources: is not in the CRD of fork.*\n.* 1 warning`},

		{"j.yaml", job("", "", "", "hostNetwork: true, # tfjoblab:ignore", ""), clean},
		{"j.yaml", job("", "", "", "\n  # tfjoblab:ignore\n  hostNetwork: true,", ""), clean},
		{"j.yaml", job("", "", "", "hostNetwork: true, restartPolicy: Always,", "") + "# tfjoblab:ignore-file restart-policy-reaches-pods\n",
			`1 warning`},
		{"j.yaml", job("", "", "", "dnsPolicy: Never, # tfjoblab:ignore", ""), `1 error`},

		{"overlay/patches/more.yaml", patch, clean},
		{"overlay/patches/ops.yaml", "[{op: add, path: /spec, value: {tfReplicaSpecs: {}}}]", `^$`},
		{"overlay/wrong.yaml", strings.Replace(patch, "16", "many, restartPolicy: Often", 1), `2 errors`},
		{"overlay/unlisted.yaml", patch, `must be named tensorflow`},
		{"kustomization.yaml", fmt.Sprintf("patches: [{patch: %q}]", patch), clean},
		{"j.yaml", fmt.Sprintf(argo, "patch", patch), clean},
		{"j.yaml", fmt.Sprintf(argo, "create", strings.Replace(job("", "", "", "", ""), "tensorflow, image: i", "trainer, image: '{{i}}'", 1)),
			`named tensorflow`},

		{"j.yaml", job("", "", "", "", "env: [A=hush, {B=hush}, {name: C=hush}, {name: D, value: 40404}], args: --key=hush"), `5 errors`},
	} {
		g, args := NewWithT(t), strings.Fields(c.args)
		g.Expect(os.WriteFile(filepath.Join(dir, args[0]), []byte(c.text), 0o600)).To(Succeed())
		cmd, output := tfjoblab(t, append([]string{"lint", "--skip-others"}, args...)...)
		cmd.Dir = dir

		_ = cmd.Run()

		g.Expect(output.String()).To(And(MatchRegexp(c.want), Not(MatchRegexp("hush|40404"))), c.text)
	}
}

func TestTheExamplesAreClean(t *testing.T) {
	examples, _ := filepath.Glob(fixture(t, "fixtures/jobs/*.yaml"))
	cmd, output := tfjoblab(t, append([]string{"lint", "--strict"}, examples...)...)

	NewWithT(t).Expect(cmd.Run()).To(Succeed(), output.String)
}

func TestLintFindsEachMistakeOnItsLine(t *testing.T) {
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "lint", ".")
	cmd.Dir = fixture(t, "cmd/tfjoblab/testdata/lint")

	g.Expect(cmd.Run()).To(MatchError("exit status 1"), output.String)

	var want []any
	for _, line := range []string{
		`chart.yaml:3: warning: there is a TFJob here that was not checked; .*render it first`,
		`inside.yaml:13: error: .*restartPolicy: Unsupported value: "Sometimes"`,
		`inside.yaml:39: error: .*imagePullPolicy: Unsupported value: "always"`,
		`inside.yaml:46: error: .*no-decider-never-ends`,
		`inside.yaml:47: warning: data.submit.sh.: there is a TFJob here that was not checked`,
		`types.yaml:5: error: spec.runPolicy.suspend: must be true or false, not the string "no"`,
		`types.yaml:5: error: spec.runPolicy.cleanPodPolicy: Unsupported value: "Some"`,
		`types.yaml:8: error: .*replicas: must be a number, not the string "2"`,
		`types.yaml:9: warning: .*restartPolcy: .*kubectl apply refuses.*did you mean "restartPolicy"\?$`,
		`types.yaml:12: warning: .*OnFailure is ignored in the template, and Never applies: move it up beside replicas`,
		`types.yaml:16: error: .*args.1.: must be a string, not 0.10; put it in quotes`,
		`types.yaml:17: error: .*env.0..value: must be a string; put it in quotes`,
		`types.yaml:19: error: .*limits.memory: is the string "16GB", which is not a quantity`,
		`types.yaml:19: error: .*a request for nvidia.com/gpu needs a limit`,
		`types.yaml:20: error: .*requests.cpu.: .*above its limit of 2`,
		`types.yaml:21: error: .*no volume of this name`,
		`types.yaml:27: error: spec.hard.cpu: is the string "1e-999999999", which is out of range`,
		`4 TFJobs checked: 13 errors, 4 warnings`,
	} {
		want = append(want, MatchRegexp("^"+line))
	}
	g.Expect(strings.Split(strings.TrimSpace(output.String()), "\n")).To(HaveExactElements(want...))
}

func TestOneSignalEndsACommandThatReadsStandardInput(t *testing.T) {
	for _, args := range []string{"lint -", "run -", "diagnose -", "certify --target -"} {
		g := NewWithT(t)
		cmd, output := tfjoblab(t, strings.Fields(args)...)
		stdin, err := cmd.StdinPipe()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(cmd.Start()).To(Succeed())
		// More than a pipe holds, so the command is reading once this returns.
		_, err = stdin.Write(make([]byte, 1<<21))
		g.Expect(err).NotTo(HaveOccurred(), output.String)

		g.Expect(cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())

		g.Expect(cmd.Wait()).To(MatchError("exit status 2"), output.String)
		g.Expect(output.String()).To(ContainSubstring("interrupted"))
	}
}
