//go:build real

package faketf_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/emulator/emulatortest"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// lastFrame finds the file that raised an uncaught exception, and the exception.
var lastFrame = regexp.MustCompile(`(?s).*File "([^"]+)".*?\n(\S[^\n]*)`)

func TestRealTensorFlowAgreesOnTFConfig(t *testing.T) {
	if !emulatortest.LoopbackOnly(t) {
		return
	}
	python := emulatortest.FindPython(t)
	eachTFConfig(t, func(t *testing.T, strategy faketf.Strategy, env []string, want string) {
		if strategy == faketf.Estimator && !python.HasEstimator {
			t.Skip("this TensorFlow has no Estimator")
		}
		j := newJob(t, script(strategy))
		j.binary = python.Trainer(t)
		r, g := j.start("x-0", env...), NewWithT(t)
		g.SetDefaultEventuallyTimeout(5 * time.Minute) // Importing TensorFlow takes long on a busy machine.
		g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
		if want == serves {
			g.Eventually(r.read).WithArguments("log").Should(MatchRegexp(`(?m)^serving$`))
			return
		}
		g.Eventually(r.exited).Should(BeClosed())
		if want == alone {
			r.exits(0, "y = 3.00x + 2.00")
		} else {
			r.exits(1, "Traceback")
			raised := lastFrame.FindStringSubmatch(r.read("log"))
			if raised == nil || strings.HasSuffix(raised[1], "train.py") {
				t.Fatal("the test's own program failed, and not TensorFlow")
			}
			t.Log(raised[2])
		}
	})
}
