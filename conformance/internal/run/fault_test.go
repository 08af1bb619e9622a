package run

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func TestAFaultBecomesEntriesOfTheScript(t *testing.T) {
	for text, want := range map[string]string{
		"worker-1:exit=130,step=5":        `[{"role":"worker","index":1,"attempt":0,"step":5,"action":"Exit","code":130}]`,
		"PS:OOM, times=2":                 `[{"role":"ps","attempt":0,"action":"OOMKill"},{"role":"ps","attempt":1,"action":"OOMKill"}]`,
		"chief:hang,step=end":             `[{"role":"chief","attempt":0,"step":-1,"action":"Hang"}]`,
		"all:slow=3s,times=always":        `[{"action":"SlowStart","delay":"3s"}]`,
		"all:ignore-sigterm,times=always": `[{"action":"IgnoreSIGTERM"}]`,
	} {
		g := NewWithT(t)
		fault, err := ParseFault(text)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(faketf.Script{Faults: fault.entries()}.String()).To(MatchJSON(`{"version":1,"faults":` + want + `}`))
	}
}

func TestABadFaultIsToldTheCure(t *testing.T) {
	for text, want := range map[string]string{
		"":                             FaultSyntax,
		"worker[1]:oom":                FaultSyntax,
		"all-1:oom":                    FaultSyntax,
		"worker:crash":                 "not one of the actions",
		"worker:exit":                  "needs a code",
		"worker:exit=256":              "needs a code",
		"worker:oom=1":                 "takes no value",
		"worker:slow=3":                "needs a duration",
		"worker:oom,step=-1":           "a number or end",
		"worker:oom,times=0":           "from 1 to 100",
		"worker:drain=1":               "takes no value",
		"worker:drain,after=5":         "needs a duration",
		"worker:drain,line=":           "needs the text",
		"worker:drain,step=1,after=1s": "only one of",
		"worker:drain,after=1s,line=x": "only one of",
		"worker:oom,hang":              "once for each action",
		"worker:oom,step=1,step=2":     "given twice",
	} {
		NewWithT(t).Expect(ParseFault(text)).Error().To(MatchError(ContainSubstring(want)), text)
	}
}

func TestALineKeepsItsCommasAndItsCase(t *testing.T) {
	g := NewWithT(t)
	fault, err := ParseFault("Worker-1:Drain,times=2,line=Epoch 2, loss=0.5")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect([]any{fault.disruption, fault.times, fault.line}).To(Equal([]any{"drain", 2, "Epoch 2, loss=0.5"}))
	g.Expect(fault.entries()).To(BeEmpty())
}

func FuzzParseFault(f *testing.F) {
	f.Add("worker-1:exit=130,step=5,times=2")
	f.Add("all:slow=1s,step=end,times=always")
	f.Fuzz(func(t *testing.T, text string) {
		if fault, err := ParseFault(text); err == nil {
			fault.script.Step = nil // Whether it is reached depends on the job.
			NewWithT(t).Expect(faketf.Script{Faults: fault.entries()}.Validate()).To(Succeed())
		}
	})
}

func jobWithEnv(g Gomega, env string) job {
	documents, err := input.Parse("job.yaml", []byte(`{apiVersion: kubeflow.org/v1, kind: TFJob, spec: {tfReplicaSpecs: {Worker: {template: {spec: {
  containers: [{name: sidecar}, {name: tensorflow, env: [`+env+`]}]}}}}}}`))
	g.Expect(err).NotTo(HaveOccurred())
	j, err := newJob(documents[0], dialect.Standard())
	g.Expect(err).NotTo(HaveOccurred())
	return j
}

func TestFlagsAmendTheManifestsOwnScript(t *testing.T) {
	g := NewWithT(t)
	j := jobWithEnv(g, `{name: FAKETF_SCRIPT, value: '{"steps": 5, "modelDir": "/train", "faults": [{"action": "Hang"}]}'}`)
	slow, err := ParseFault("worker:slow=1m,times=always")
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(Training{Steps: 9, Faults: []Fault{slow}}.script([]job{j}, nil)).To(Equal(time.Minute))

	g.Expect(j.MarshalJSON()).To(ContainSubstring(
		`[{"name":"sidecar"},{"env":[{"name":"FAKETF_SCRIPT","value":"{\"version\":1,\"steps\":9,\"modelDir\":\"/train\",\"faults\":[{\"action\":\"Hang\"},{\"role\":\"worker\",\"action\":\"SlowStart\",\"delay\":\"1m0s\"}]}"}]`))
}

func TestAScriptFromAnotherObjectIsLeftAloneAndTakesNoFlags(t *testing.T) {
	g := NewWithT(t)
	j := jobWithEnv(g, `{name: FAKETF_SCRIPT, valueFrom: {configMapKeyRef: {name: a, key: b}}}`)
	before := j.DeepCopy()

	g.Expect(Training{}.script([]job{j}, nil)).Error().NotTo(HaveOccurred())
	g.Expect(j.Unstructured).To(Equal(before))
	g.Expect(Training{Steps: 9}.script([]job{j}, nil)).Error().To(MatchError(errIndirect))
}
