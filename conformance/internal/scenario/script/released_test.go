package script

import (
	"os"
	"testing"

	"github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// The folder has the examples that c0b1562 shipped, and findings that its explore wrote.
func TestScenarioFilesOfC0b1562OpenWhole(t *testing.T) {
	g := gomega.NewWithT(t)
	all, err := Read(nil, "testdata/c0b1562")
	g.Expect(all, err).To(gomega.HaveLen(6))
	parse := func(text []byte, err error) (fields map[string]any) {
		g.Expect(err).NotTo(gomega.HaveOccurred())
		g.Expect(yaml.Unmarshal(text, &fields)).To(gomega.Succeed())
		return fields
	}

	for _, s := range all {
		stored, opened := parse(os.ReadFile(s.File)), parse(s.Marshal())
		if path, apart := stored["job"].(string); apart {
			stored["job"] = parse(os.ReadFile("testdata/c0b1562/" + path))
		}
		g.Expect(opened).To(gomega.Equal(stored), s.File)
	}
}
