package target

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

// Two are presets of 677f404, and my-fork is the example in its manual with the keys that the three lacked.
func TestTargetFilesOf677f404OpenWhole(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{"kubeflow-v1.2", "kubeflow-v1.8", "my-fork"} {
		path := "testdata/677f404/" + name + ".yaml"
		stored, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		opened, err := Load(Selection{Target: path})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Marshal(opened.File)).To(MatchYAML(stored), path)
	}
}
