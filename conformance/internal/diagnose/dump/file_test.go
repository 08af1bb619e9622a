package dump

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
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
	b := NewBuilder()
	for _, text := range texts {
		if err := b.ReadFile("-", strings.NewReader(text)); err != nil {
			return nil, err
		}
	}
	return b.Dump(""), nil
}

func TestEveryWayOfSavingGivesTheSameDump(t *testing.T) {
	g := NewWithT(t)
	asYAML, asJSON := sample(g)
	want, err := read(asYAML)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(want.Jobs).To(ConsistOf(And(HaveField("Pods", HaveLen(2)), HaveField("Services", HaveLen(2)), HaveField("Events", Not(BeEmpty())))))

	var list struct{ Items []json.RawMessage }
	g.Expect(json.Unmarshal([]byte(asJSON), &list)).To(Succeed())
	var objects, documents []string
	for _, item := range list.Items {
		document, err := yaml.JSONToYAML(item)
		g.Expect(err).NotTo(HaveOccurred())
		objects, documents = append(objects, string(item)), append(documents, string(document))
	}
	start, end := strings.Index(asYAML, "\n- "), strings.Index(asYAML, "\nkind: List")
	forms := [][]string{
		{asYAML}, {asJSON}, {asYAML, asJSON}, objects, documents,
		{"\n---\n" + strings.TrimSpace(asYAML)}, {asYAML + asYAML}, {asJSON + asJSON},
		{"kind: List # reordered\nitems:" + strings.ReplaceAll(asYAML[start:end], "\n", "\n  ")},
		{strings.Join(documents, "---\n")}, {strings.Join(documents, "")},
		{strings.Join(objects, "\n")}, {"[" + strings.Join(objects, ",") + "]"}, {"# note\n" + asJSON},
	}
	wide := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for i, form := range forms {
		for name, save := range map[string]func(string) string{
			"as it is":   func(s string) string { return s },
			"old Mac":    func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
			"Notepad":    func(s string) string { return bom + strings.ReplaceAll(s, "\n", "\r\n") },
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
		"": "^<stdin>:1: the file is empty",
		"NAME     STATE     AGE\ncensus   Running   3d\n":                         "^<stdin>:1: this is not the output of `kubectl get",
		"Name:         census\nNamespace:    ml\nLabels:       <none>\nKind: X\n": "this is not the output of",
		"INFO:tensorflow:loss = 1\nEpoch 1: done: yes\n":                          "kubectl logs --prefix",
		"apiVersion: kubeflow.org/v1\nkind: TFJob\nmetadata: {name: a}\n":         "is a manifest that no cluster has stored",
		"kind: Pod\nmetadata: {name: a, creationTimestamp: noon}\n":               `cannot be a time written "noon"`,
		"kind: Pod\nmetadata: {name: a}\nstatus: {phase: [1]}\n":                  "in the Pod a, Status.Phase cannot be",
		strings.Replace(asYAML, "\n  kind: TFJob", "\n  kind: a: b", 1):           "^<stdin>:5: not valid YAML",
		strings.Replace(asYAML, "\n- apiVersion: v1", "\nwrapped\n- a: b", 1):     "neither an item nor a key",
		strings.Replace(asJSON, `"kind": "TFJob"`, `"kind" "TFJob"`, 1):           "not valid JSON",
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
	g.Expect(NewBuilder().ReadFile(path, nil)).To(MatchError(errTooLarge))

	for start, rest := range map[string]repeating{"a": "a", "y\n": "y\n", `{"items": [{"a": "`: "a"} {
		g.Expect(NewBuilder().ReadFile("-", io.MultiReader(strings.NewReader(start), rest))).To(MatchError(errNoEnd))
	}
}

func TestPruningKeepsAllThatIsRead(t *testing.T) {
	const text = `  kind: Pod
  metadata:
    managedFields:
    - fieldsV1:
        f:spec: {}
    labels:
      app: a
      training.kubeflow.org/job-name: j
    finalizers:
    - example.com/a
  # A comment.
  spec:
    containers:
    - args:
      - |
        name: not this

        - nor: this
      name: tensorflow
      resources: {limits: {cpu: 1}}
    - resources:
        requests:
          nvidia.com/gpu: 1
    -
      image: i
      name: last
    "nodeName": n1
  status:
    message: 'first line

      image: second line'
    hostIP: 127.0.0.1
    reason: |
      image: kept
`
	g := NewWithT(t)
	decode := func(text []byte) (pod Pod) {
		g.Expect(yaml.Unmarshal(text, &pod)).To(Succeed(), string(text))
		return pod
	}

	pruned := prune([]byte(text))

	g.Expect(decode(pruned)).To(Equal(decode([]byte(text))))
	g.Expect(string(pruned)).NotTo(MatchRegexp(`managedFields|not this|hostIP|app`))
}
