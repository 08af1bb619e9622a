//go:build real

package emulatortest

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

//go:embed testdata/train.py
var trainProgram string

// Python is an interpreter that has TensorFlow.
type Python struct {
	path string
	// HasEstimator is true up to TensorFlow 2.15.
	HasEstimator bool
}

// FindPython takes the interpreter from TENSORFLOW_PYTHON.
func FindPython(t *testing.T) Python {
	t.Helper()
	path, err := exec.LookPath(os.Getenv("TENSORFLOW_PYTHON"))
	if err != nil {
		t.Fatalf("TENSORFLOW_PYTHON must name a Python that has TensorFlow: %v", err)
	}
	// Importing it would take seconds.
	const ask = "import importlib.metadata as m; print(m.version(m.packages_distributions()['tensorflow'][0]))"
	answer, err := exec.Command(path, "-c", ask).CombinedOutput()
	found, unreadable := version.ParseGeneric(strings.TrimSpace(string(answer)))
	if err != nil || unreadable != nil {
		t.Fatalf("%s names no version of TensorFlow: %s", path, answer)
	}
	t.Logf("TensorFlow %s", found)
	return Python{path: path, HasEstimator: found.LessThan(version.MajorMinor(2, 16))}
}

// Trainer returns a program that can be run in place of faketf, by one job under LoopbackOnly.
// Of the script it reads only the strategy. While there is a file "hold" or "hold-POD" beside it, training pauses.
func (p Python) Trainer(t *testing.T) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "train.py")
	if err := os.WriteFile(path, []byte("#!"+p.path+" -u\n"+trainProgram), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
