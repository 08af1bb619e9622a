package script

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

const (
	root = "../../../../"
	job  = `apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: train}
spec:
  runPolicy: {activeDeadlineSeconds: 9223372036854775807}
  tfReplicaSpecs:
    Worker:
      replicas: 2
      template: {spec: {containers: [{name: tensorflow, image: i}]}}
`
	// head takes up lines 1 to 4.
	head = "version: 1\nid: case\njob: job.yaml\nsteps:\n"
)

func folder(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// everyStep is a scenario made of the suggestions, which shows that they are right.
func everyStep() string {
	text := strings.Replace(head, "steps:", "gang: volcano\nsteps:", 1)
	last := []string{"holdWatch", "releaseWatch", "stopOperator", "elapse", "startOperator", "deleteJob", "recreateJob"}
	for _, verb := range append(slices.DeleteFunc(slices.Sorted(maps.Keys(examples)), func(verb string) bool { return slices.Contains(last, verb) }), last...) {
		text += "  - " + example(verb) + "\n"
	}
	return text
}

func TestAScenarioIsWrittenAsItWasRead(t *testing.T) {
	g := gomega.NewWithT(t)
	read, err := Read(nil, folder(t, map[string]string{"job.yaml": job, "case.yaml": everyStep()}))
	g.Expect(read, err).To(gomega.HaveLen(1))
	g.Expect(read[0].Steps).To(gomega.HaveLen(reflect.TypeFor[Step]().NumField()), "each step has a suggestion")

	text, err := read[0].Marshal()
	g.Expect(string(text), err).To(gomega.ContainSubstring("9223372036854775807"))
	again, err := Read(bytes.NewReader(text), "-")

	g.Expect(err).NotTo(gomega.HaveOccurred())
	again[0].File = read[0].File
	g.Expect(again).To(gomega.Equal(read))
}

func inline(job string) string {
	return "version: 1\nid: case\njob:\n" + regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(job, "  $1")
}

var mistakes = map[string]string{
	head + "  - drian: {replica: worker-0}":              `case.yaml:5: .*did you mean "drain"`,
	head + "  - drain: {replica: wroker-1}":              `case.yaml:5: .*did you mean "worker-1"`,
	head + "  - drain: {replica: worker-2}":              `case.yaml:5: the job has no replica "worker-2"`,
	head + "  - drain: {replica: worker-0, cdoe: 1}":     `case.yaml:5: .*did you mean "code"`,
	head + "  - drain: worker-0":                         `case.yaml:5: .*write .- drain: \{replica: worker-0\}`,
	head + "  - suspend":                                 `case.yaml:5: .*write .- suspend: \{\}`,
	head + "  - suspend:":                                `case.yaml:5: .*write .- suspend: \{\}`,
	head + "  - suspend: {}\n    resume: {}":             `case.yaml:5: .*begin each step with a dash`,
	head + "  - exit: {replica: worker-0}":               `case.yaml:5: exit needs a code`,
	head + "  - exit: {replica: worker-0, code: 256}":    `case.yaml:5: .*from 0 to 255`,
	head + "  - scale: {role: Workers, replicas: 1}":     `case.yaml:5: .*did you mean "worker"`,
	head + "  - expect: {state: Suceeded}":               `case.yaml:5: .*did you mean "Succeeded"`, //nolint:misspell // The typo is the input.
	head + "  - expect: {}":                              `case.yaml:5: expect asks nothing`,
	head + "  - wait: soon":                              `case.yaml:5: .*such as 2s`,
	head + "  - wait: 1h":                                `case.yaml:5: .*use .elapse`,
	head + "  - elapse: 1h":                              `case.yaml:5: .*put .- stopOperator: \{\}. before it`,
	head + "  - stopOperator: {}":                        `case.yaml:5: .*add .- startOperator`,
	head + "  - deleteJob: {}\n  - suspend: {}":          `case.yaml:6: the job has been deleted`,
	head + "  - edit: {spec: {runPolcy: {}}}":            `case.yaml:5: .*did you mean "runPolicy"`,
	head + "  - apiFault: {resource: pod}":               `(?s)case.yaml:5: .*did you mean "pods".*case.yaml:5: kind is missing`,
	head + "  - evict: {}\n  - resume: {}\n  - exit: {}": `(?s)case.yaml:5: .*case.yaml:7: `,

	head + "  - holdWatch: {resource: pods}":                                   `case.yaml:5: .*add .- releaseWatch`,
	head + "  - releaseWatch: {}":                                              `case.yaml:5: no watch is held`,
	head + "  - holdWatch: {resource: pods}\n  - stopOperator: {}":             `case.yaml:6: a watch is still held`,
	head + "  - deletePodGroup: {}":                                            `case.yaml:5: the job has no PodGroup`,
	head + "  - awaitGang: {phase: Unknown}":                                   `case.yaml:5: .*gang: volcano`,
	head + "  - meddle: {replica: worker-9}":                                   `case.yaml:5: the job has no replica`,
	head + "  - apiFault: {resource: pods, kind: throttle, times: 2, for: 1s}": `case.yaml:5: .*times or for`,
	head + "  - apiFault: {resource: pods, kind: throttle, for: 1h}":           `case.yaml:5: .*20m0s at most`,

	"id: case\njob: job.yaml":                           `case.yaml:1: .*version: 1`,
	"version: 2\nid: case\njob: job.yaml\nnews: 1":      `case.yaml:1: .*version: 1`,
	"version: 1\nid: My Case\njob: job.yaml":            `case.yaml:2: .*id: drained-chief`,
	"version: 1\nid: case\njob: job.yaml\ngang: volcan": `case.yaml:4: .*did you mean "volcano"`,
	"version: 1\nid: case\njob: gone.yaml":              `case.yaml:3: .*gone.yaml`,
	"version: 1\nid: case":                              `case.yaml:1: job is missing`,
	job:                                                 `case.yaml:2: this is a TFJob, and not a scenario`,

	inline(strings.Replace(job, "TFJob", "TFjob", 1)):               `case.yaml:5: .*write .kind: TFJob`,
	inline(strings.Replace(job, "replicas:", "replica:", 1)):        `case.yaml:11: .*did you mean "replicas"`,
	inline(strings.Replace(job, "name: tensorflow", "name: tf", 1)): `case.yaml:12: .*no container named tensorflow.*add an .expect`,
	inline(strings.Replace(job, "replicas: 2", "replicas: 501", 1)): `case.yaml:9: .*500 at most`,
}

func TestEachMistakeGetsItsLineAndASuggestion(t *testing.T) {
	for text, want := range mistakes {
		_, err := Read(nil, filepath.Join(folder(t, map[string]string{"job.yaml": job, "case.yaml": text}), "case.yaml"))
		gomega.NewWithT(t).Expect(err).To(gomega.MatchError(gomega.MatchRegexp(want)), text)
	}
}

func TestFolders(t *testing.T) {
	g := gomega.NewWithT(t)
	named := func(id string) string { return strings.Replace(inline(job), "id: case", "id: "+id, 1) }
	files := map[string]string{"job.yaml": job, "b.yml": named("b") + "---\n" + named("c"), "a/deep.YAML": named("a"), "notes.txt": "{", ".git/x.yaml": "{"}

	g.Expect(Read(nil, folder(t, files))).To(gomega.HaveExactElements(gomega.HaveField("ID", "a"), gomega.HaveField("ID", "b"), gomega.HaveField("ID", "c")))
	files["copy.yaml"] = named("b")
	g.Expect(Read(nil, folder(t, files))).Error().To(gomega.MatchError(gomega.MatchRegexp(`copy.yaml:2: the id "b" is already used at .*b.yml:2`)))
	g.Expect(Read(nil, folder(t, map[string]string{"job.yaml": job}))).Error().To(gomega.MatchError(gomega.ContainSubstring("holds no scenario")))
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	g := gomega.NewWithT(t)
	schema, err := jsonschema.NewCompiler().Compile(root + "docs/scenario.schema.json")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	validate := func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		g.Expect(err).NotTo(gomega.HaveOccurred())
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		g.Expect(err).NotTo(gomega.HaveOccurred())
		return schema.Validate(value)
	}
	keysOf := func(t reflect.Type) (keys []string) {
		for field := range t.Fields() {
			keys = append(keys, keyOf(field))
		}
		return keys
	}

	g.Expect(slices.Collect(maps.Keys(schema.Properties))).To(gomega.ConsistOf(keysOf(reflect.TypeFor[file[string]]())))
	steps := schema.Properties["steps"].Items2020.Ref.Properties
	g.Expect(slices.Collect(maps.Keys(steps))).To(gomega.ConsistOf(keysOf(reflect.TypeFor[Step]())))
	for field := range reflect.TypeFor[Step]().Fields() {
		if arguments, step := field.Type.Elem(), steps[keyOf(field)]; arguments.Kind() == reflect.Struct {
			if step.Ref != nil {
				step = step.Ref
			}
			g.Expect(slices.Collect(maps.Keys(step.Properties))).To(gomega.ConsistOf(keysOf(arguments)), field.Name)
		}
	}
	g.Expect(validate(everyStep())).To(gomega.Succeed())
	g.Expect(validate(inline(job))).To(gomega.Succeed())
	g.Expect(validate(head + "  - exit: {replica: worker-0}")).NotTo(gomega.Succeed())

	shipped, err := Read(nil, root+"fixtures/scenarios")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	for _, s := range shipped {
		text, err := os.ReadFile(s.File)
		g.Expect(validate(string(text)), err).To(gomega.Succeed(), s.File)
	}
}

// Whatever the reader accepts it can write and read again, and whatever it refuses it refuses with a place.
func FuzzRead(f *testing.F) {
	f.Add(inline(job) + everyStep()[strings.Index(everyStep(), "gang:"):])
	for text := range mistakes {
		f.Add(strings.Replace(text, "version: 1\nid: case\njob: job.yaml\n", inline(job), 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := input.Parse("", []byte(text))
		if slices.ContainsFunc(documents, func(d input.Document) bool { return d.Text("job") != "" }) {
			t.Skip("it names a file, which could be any on this machine")
		}
		scenarios, err := Read(strings.NewReader(text), "-")
		if err != nil && !strings.HasPrefix(err.Error(), "<stdin>") {
			t.Fatalf("no place in %q", err)
		}
		for _, s := range scenarios {
			if err := s.Check(); err != nil {
				t.Fatalf("what was read cannot be read again: %v", err)
			}
		}
	})
}
