package run

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/emulator"
)

func testObserver(t *testing.T) (*observer, *strings.Builder) {
	recorder, err := record.Create(filepath.Join(t.TempDir(), history.FileName), history.Begin{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = recorder.Close(history.End{}) })
	var out strings.Builder
	return newObserver(&out, recorder, nil, true), &out
}

func TestALoopOfRestartsIsToldButIsNoProgress(t *testing.T) {
	g := NewWithT(t)
	s, out := testObserver(t)
	live := func(round int) (progress int) {
		for _, phase := range []string{"Pending", "Running", "Running", "Failed"} {
			s.object("ns", history.Object{Kind: history.Pod, Name: "j-worker-0", UID: fmt.Sprint(round), Owner: "j", Pod: &history.PodState{Phase: phase}})
		}
		progress, _ = s.activity()
		return progress
	}

	g.Expect([]int{live(1), live(2)}).To(Equal([]int{3, 3}))
	g.Expect(strings.Count(out.String(), "pod Running")).To(Equal(2))
}

func TestARefusalCountsOnlyAgainstItsOwnJob(t *testing.T) {
	g := NewWithT(t)
	s, _ := testObserver(t)
	withUID := func(uid string) job {
		return job{object: object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"uid": uid}}}}}
	}
	event := &history.EventState{Type: "Warning", Reason: "FailedCreatePod", Message: `Pod "a-worker-0" is invalid: spec`}

	s.object("ns", history.Object{Kind: history.Event, Name: "a.1", Owner: "a", Event: event})

	g.Expect(s.refusal(withUID("a"))).To(Equal(event.Message))
	g.Expect(s.refusal(withUID("b"))).To(BeEmpty())
}

func TestALogCannotDriveTheTerminal(t *testing.T) {
	s, out := testObserver(t)

	s.log(emulator.LogLine{Pod: "p", Container: "sidecar", Text: "\x1b[2J"})

	NewWithT(t).Expect(out.String()).To(HaveSuffix(`| [sidecar] \x1b[2J` + "\n"))
}
