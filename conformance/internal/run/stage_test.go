package run

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/record"
	"github.com/tfjoblab/tfjoblab/emulator"
)

func testStage(t *testing.T) (*stage, *strings.Builder) {
	recorder, err := record.Create(filepath.Join(t.TempDir(), history.FileName), history.Begin{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = recorder.Close(history.End{}) })
	var out strings.Builder
	return newStage(&out, recorder, nil, true), &out
}

func TestALoopOfRestartsIsToldButIsNoProgress(t *testing.T) {
	g := NewWithT(t)
	s, out := testStage(t)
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

func TestALogCannotDriveTheTerminal(t *testing.T) {
	s, out := testStage(t)

	s.log(emulator.LogLine{Pod: "p", Container: "sidecar", Text: "\x1b[2J"})

	NewWithT(t).Expect(out.String()).To(HaveSuffix(`| [sidecar] \x1b[2J` + "\n"))
}
