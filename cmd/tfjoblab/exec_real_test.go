//go:build linux && real

package main

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
)

func TestRealTensorFlowResumesAfterADrain(t *testing.T) {
	g := NewWithT(t)
	emulatortest.FindPython(t)
	// TensorFlow listens on every interface. A first run, with a network, fetches Kubernetes if that is missing.
	found, err := emulator.FindBinaries(t.Context(), "")
	g.Expect(err).NotTo(HaveOccurred())
	if found.APIServer == "" || found.ControllerManager == "" {
		first, output := tfjoblab(t, "run", fixture(t, "fixtures/jobs/own-script.yaml"))
		g.Expect(first.Run()).To(Succeed(), output.String)
	}
	if !emulatortest.LoopbackOnly(t) {
		return
	}
	cmd, output := tfjoblab(t, "run", "own-script.yaml", "--fault", "worker-1:drain,line=step 10", "--exec", "--", os.Getenv("TENSORFLOW_PYTHON"), "train.py")
	cmd.Dir = fixture(t, "fixtures/jobs")

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(output.String()).To(MatchRegexp(`(?s)fault: drain.*resumed from step \d+: y = [23]\.\d\dx.*trained: y = 3.00x \+ 2.00`))
}
