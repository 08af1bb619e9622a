package dump

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
	"sigs.k8s.io/yaml/kyaml"
)

// sample returns the dump of a real run, as YAML and as JSON.
func sample(g Gomega) (asYAML, asJSON string) {
	data, err := os.ReadFile("../testdata/ml.kubeflow-v1.9.4.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	compact, err := yaml.YAMLToJSON(data)
	g.Expect(err).NotTo(HaveOccurred())
	var indented bytes.Buffer
	g.Expect(json.Indent(&indented, compact, "", "    ")).To(Succeed())
	return string(data), indented.String() + "\n"
}

func read(texts ...string) (*Dump, error) {
	b := NewBuilder(nil)
	for _, text := range texts {
		if err := b.ReadFile("-", strings.NewReader(text)); err != nil {
			return nil, err
		}
	}
	d := b.Dump("", time.Time{})
	d.covered = nil // Only a list shows that nothing is left out.
	return d, nil
}

func TestEveryWayOfSavingGivesTheSameDump(t *testing.T) {
	g := NewWithT(t)
	asYAML, asJSON := sample(g)
	want, err := read(asYAML)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(want.Jobs).To(ConsistOf(And(
		HaveField("Pods", HaveLen(2)), HaveField("Services", HaveLen(2)), HaveField("Events", Not(BeEmpty())))))

	var list struct{ Items []json.RawMessage }
	g.Expect(json.Unmarshal([]byte(asJSON), &list)).To(Succeed())
	var objects, documents []string
	for _, item := range list.Items {
		document, err := yaml.JSONToYAML(item)
		g.Expect(err).NotTo(HaveOccurred())
		objects, documents = append(objects, string(item)), append(documents, string(document))
	}
	kyaml, err := new(kyaml.Encoder).Marshal(json.RawMessage(asJSON))
	g.Expect(err).NotTo(HaveOccurred())
	compact, err := json.Marshal(json.RawMessage(asJSON))
	g.Expect(err).NotTo(HaveOccurred())
	start, end := strings.Index(asYAML, "\n- "), strings.Index(asYAML, "\nkind: List")
	forms := [][]string{
		{asYAML}, {asJSON}, {asYAML, asJSON}, objects, documents,
		{"\n---\n" + strings.TrimSpace(asYAML)}, {asYAML + asYAML}, {asJSON + asJSON},
		{"kind: List # reordered\nitems:" + strings.ReplaceAll(asYAML[start:end], "\n", "\n  ")},
		{strings.Join(documents, "---\n")}, {strings.Join(documents, "")},
		{strings.Join(objects, "\n")}, {"[" + strings.Join(objects, ",") + "]"}, {"# note\n" + asJSON},
		{string(kyaml)}, {string(compact)},
	}
	wide := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for i, form := range forms {
		for name, save := range map[string]func(string) string{
			"as it is":   func(s string) string { return s },
			"old Mac":    func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
			"Notepad":    func(s string) string { return string(bom) + strings.ReplaceAll(s, "\n", "\r\n") },
			"PowerShell": func(s string) string { s, _ = wide.String(strings.ReplaceAll(s, "\n", "\r\n")); return s },
		} {
			var texts []string
			for _, text := range form {
				texts = append(texts, save(text))
			}
			got, err := read(texts...)
			g.Expect(err).NotTo(HaveOccurred(), "form %d, %s", i, name)
			g.Expect(got).To(Equal(want), "form %d, %s", i, name)
		}
	}
}

func TestACutOffDumpIsCalledThat(t *testing.T) {
	g := NewWithT(t)
	asYAML, asJSON := sample(g)
	for text, end := range map[string]int{asYAML: strings.Index(asYAML, "kind: List") + len("kind: Lis"), asJSON: len(asJSON) - len("}\n")} {
		for cut := end; cut > 150; cut -= 211 {
			g.Expect(read(text[:cut])).Error().To(MatchError(errCutOff), "after %q", text[cut-40:cut])
		}
	}
}

func TestWhatIsNoDumpIsToldTheCure(t *testing.T) {
	asYAML, asJSON := sample(NewWithT(t))
	for text, want := range map[string]string{
		"":                     "^<stdin>:1: the file is empty",
		"\x1f\x8b\x08\x00gzip": "this is not text",
		"kind: Pod\nmetadata: {name: a, creationTimestamp: noon}\n":           `cannot be a time written "noon"`,
		"kind: Pod\nmetadata: {name: a}\nstatus: {phase: [1]}\n":              "in this Pod, Status.Phase cannot be",
		strings.Replace(asYAML, "\n  kind: TFJob", "\n  kind: a: b", 1):       "^<stdin>:5: not valid YAML",
		strings.Replace(asYAML, "\n- apiVersion: v1", "\nwrapped\n- a: b", 1): "neither an item nor a key",
		strings.Replace(asJSON, `"kind": "TFJob"`, `"kind" "TFJob"`, 1):       "not valid JSON",
	} {
		NewWithT(t).Expect(read(text)).Error().To(MatchError(MatchRegexp(want)))
	}
}

type repeating string

func (r repeating) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(r), len(p)/len(r))), nil
}

func TestTheLimitsAreMetWithoutReadingOn(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "dump")
	g.Expect(os.WriteFile(path, nil, 0o600)).To(Succeed())
	g.Expect(os.Truncate(path, maxFileBytes+1)).To(Succeed())
	g.Expect(NewBuilder(nil).ReadFile(path, nil)).To(MatchError(errTooLarge))

	for _, c := range []struct {
		start string
		rest  repeating
		want  error
	}{
		{"a", "a", errNoEnd}, {`{"items": [{"a": "`, "a", errNoEnd}, {"kind: Pod\n", "  a: b\n", errNoEnd}, {"kind: Pod\n", "\n", errNoEnd},
		{"", "#\n", errLongText}, {"[\n", "1,", errNoObject}, {"[\n", "    \n", errNoEnd},
	} {
		g.Expect(NewBuilder(nil).ReadFile("-", io.MultiReader(strings.NewReader(c.start), c.rest))).To(MatchError(c.want), c.start)
	}
	for _, start := range []string{"kind: Pod\nstatus:\n  conditions: [", `{"kind": "Pod", "status": {"conditions": [`} {
		g.Expect(read(start + strings.Repeat("{},", 200_000) + "{}]}}")).Error().To(MatchError(ContainSubstring("entries")))
	}
}

func TestAListOfAnyLengthMayBeOneLineOrKYAML(t *testing.T) {
	g := NewWithT(t)
	padding := strings.Repeat("x", 1<<20)
	for _, item := range []string{`{"kind":"Note","text":"]}\"` + padding + `"},`,
		"{\n  kind: \"Note\", # }\n  text: \"\\\n  " + padding + "\",\n},"} {
		d, err := read(`{"items":[` + strings.Repeat(item, 10) + `{"kind":"TFJob","metadata":{"name":"last","uid":"u"}}],"kind":"List"}`)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(d.Jobs).To(HaveLen(1))
	}
}

func TestAFileThatIsCutOffLeavesNothingBehind(t *testing.T) {
	g := NewWithT(t)
	asYAML, _ := sample(g)
	b := NewBuilder(nil)

	g.Expect(b.ReadFile("-", strings.NewReader(asYAML[:len(asYAML)/2]))).To(MatchError(errCutOff))

	g.Expect(b.Dump("", time.Time{}).Jobs).To(BeEmpty())
}
