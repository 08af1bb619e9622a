package input

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func expectAsTheLibraryReadsIt(g Gomega, text string) (quick bool) {
	got, quick := blockToJSON([]byte(text), nil)
	if want, err := yaml.YAMLToJSON([]byte(text)); quick {
		g.Expect(err).NotTo(HaveOccurred(), text)
		g.Expect(got).To(MatchJSON(want), text)
	}
	return quick
}

func TestTheQuickWayReadsWhatKubectlWritesAsTheLibraryDoes(t *testing.T) {
	g := NewWithT(t)
	dump, err := os.ReadFile("../diagnose/testdata/ml.kubeflow-v1.9.4.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(expectAsTheLibraryReadsIt(g, string(dump))).To(BeTrue())

	words := rapid.SampledFrom([]string{
		"a", "yes", "No", "null", "~", "1", "010", "0x1F", "1e3", "1.5", "500m", "1Gi", "-", "- ", ": ", ":", " #", "#", "'", `"`, `\`, "\n",
		"\n\n", " ",
		"\t", "é", "*", "&", "{", "[", "|", "/", "2026-01-02", "2fc5c484-eef2-42ed-8c6e-4f21f17f9a13", strings.Repeat("long line ", 9),
	})
	text := rapid.Map(rapid.SliceOfN(words, 0, 3), func(parts []string) any { return strings.Join(parts, "") })
	var value *rapid.Generator[any]
	inner := rapid.Deferred(func() *rapid.Generator[any] { return value })
	mapping := rapid.MapOfN(rapid.Map(text, func(key any) string { return key.(string) }), inner, 1, 3).AsAny()
	value = rapid.OneOf(text, text, text, rapid.Int32().AsAny(), rapid.Bool().AsAny(), rapid.SliceOfN(inner, 0, 2).AsAny(), mapping)
	for seed := range 500 {
		data, err := yaml.Marshal(map[string]any{"top": mapping.Example(seed)})
		g.Expect(err).NotTo(HaveOccurred())
		expectAsTheLibraryReadsIt(g, string(data))
	}
}

func TestTheQuickWayLeavesOutOnlyWhatNothingReads(t *testing.T) {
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
	var got, want struct {
		Metadata struct {
			Finalizers []string
			Labels     struct {
				Job string `json:"training.kubeflow.org/job-name"`
			}
		}
		Spec struct {
			NodeName   string
			Containers []struct {
				Name, Image string
				Resources   struct{ Limits map[string]int }
			}
		}
		Status struct{ Reason, Message string }
	}

	data, ok := blockToJSON([]byte(text), shapeOf(reflect.TypeOf(got)))

	g.Expect(ok).To(BeTrue())
	g.Expect(json.Unmarshal(data, &got)).To(Succeed())
	g.Expect(yaml.Unmarshal([]byte(text), &want)).To(Succeed())
	g.Expect(got).To(Equal(want))
	g.Expect(string(data)).NotTo(MatchRegexp(`managedFields|not this|hostIP|app`))
}
