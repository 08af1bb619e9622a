package target

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestEveryPresetLoads(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Presets()).To(HaveLen(13))
	for _, name := range Presets() {
		g.Expect(Load(Selection{Target: name})).To(HaveField("Name", name))
	}
}

func TestAFaultyFileNamesTheLineAndTheCause(t *testing.T) {
	const head = "version: 1\nname: mine\n"
	for text, want := range map[string]string{
		head + "featurs: []":                             `:3.*features`,
		head + "features:\n- suspend\n- volcan":          `:5.*no profile is called "volcan"`,
		head + "features: [volcano]":                     `:3.*modes.volcano`,
		head + "features: [kueue]":                       `:3.*claim suspend`,
		head + "features: [metrics]":                     `:3.*port:metrics`,
		head + "args:\n- --port=${prot:a}":               `:4.*\$\{prot:a\}`,
		head + "secrets:\n- {name: a, folder: relative}": `:4.*absolute`,
		"name: mine\nversion: 2":                         `:2.*version: 1`,
	} {
		NewWithT(t).Expect(Load(Selection{Target: "-", Stdin: strings.NewReader(text)})).Error().To(MatchError(MatchRegexp(want)), text)
	}
}

func write(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestACopyGetsItsModesItsPortsAndNoneOfOurEnvironment(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	t.Setenv("KUBERNETES_SERVICE_HOST", "ambient")
	write(t, filepath.Join(dir, "run"), "#!/bin/sh\necho \"$@\" \"$IN\" \"[$KUBERNETES_SERVICE_HOST]\"\n")
	file := write(t, filepath.Join(dir, "target.yaml"), `
version: 1
name: mine
binary: run
manifests: .
args: ["127.0.0.1:${port:a}", "127.0.0.1:${port:a}"]
modes:
  volcano: {args: [gang], env: {IN: "${namespace}"}}
  coscheduling: {args: [other]}
`)
	resolved, err := Resolve(Selection{Target: file})
	g.Expect(err).NotTo(HaveOccurred())
	instance, err := resolved.Place(Placement{Namespace: "ns", Modes: []requirement.Profile{requirement.Volcano}, Dir: dir})
	g.Expect(err).NotTo(HaveOccurred())
	defer instance.Release()

	cmd := exec.Command(instance.Command[0], instance.Command[1:]...)
	cmd.Env = instance.Env
	output, err := cmd.Output()

	address := instance.Address("a")
	g.Expect(address).To(MatchRegexp(`^127\.0\.0\.1:2\d{4}$`))
	g.Expect(output, err).To(BeEquivalentTo(address + " " + address + " gang ns []\n"))
}

func TestGivenManifestsReplaceOnlyTheirBuiltInNamesakes(t *testing.T) {
	configMap := func(name, from string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", labels: {from: " + from + "}}\n"
	}
	builtIn := fstest.MapFS{
		"kustomization.yaml": {Data: []byte("resources: [all.yaml]")},
		"all.yaml":           {Data: []byte(configMap("a", "ours") + "---\n" + configMap("b", "ours"))},
	}
	given := Target{BuiltIn: true, Sources: []string{write(t, filepath.Join(t.TempDir(), "b.yaml"), configMap("b", "theirs"))}}

	NewWithT(t).Expect(given.Objects(builtIn)).To(ConsistOf(
		And(HaveField("GetName()", "a"), HaveField("GetLabels()", HaveKeyWithValue("from", "ours"))),
		And(HaveField("GetName()", "b"), HaveField("GetLabels()", HaveKeyWithValue("from", "theirs"))),
	))
}
