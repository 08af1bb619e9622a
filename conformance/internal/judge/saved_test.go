package judge

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// testdata holds whole histories of real builds, mutants and harmless variants, and verdicts.txt the rules that each breaks.
func TestSavedHistoriesKeepTheirVerdicts(t *testing.T) {
	g := NewWithT(t)
	listed, err := os.ReadFile("testdata/verdicts.txt")
	g.Expect(err).NotTo(HaveOccurred())
	verdicts := map[string][]string{}
	for line := range strings.Lines(string(listed)) {
		fields := strings.Fields(line)
		verdicts[fields[0]] = fields[1:]
	}
	files, err := filepath.Glob("testdata/*/*.jsonl.gz")
	g.Expect(files, err).To(HaveLen(len(verdicts)))

	for name, want := range verdicts {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			h := unpack(t, "testdata/"+name+".jsonl.gz")

			found, err := BrokenInvariants(h)

			g.Expect(err).NotTo(HaveOccurred())
			evidence, broken := Weigh(h), map[string]bool{}
			for _, breach := range slices.Concat(found, evidence.breaches, evidence.doubtful) {
				broken[breach.Requirement] = true
			}
			g.Expect(slices.Collect(maps.Keys(broken))).To(ConsistOf(want))
		})
	}
}

func unpack(t *testing.T, path string) (h history.History) {
	g := NewWithT(t)
	packed, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	lines, err := gzip.NewReader(bytes.NewReader(packed))
	g.Expect(err).NotTo(HaveOccurred())
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var record history.Record
		g.Expect(decoder.Decode(&record)).To(Succeed())
		h = append(h, record)
	}
	return h
}
