package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// released is a run of 677f404 against Kubeflow v1.8.
const released = "testdata/677f404"

func text(g Gomega, path string) string {
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// histories holds how many each stored run has. That of c0b1562 is against Kubeflow v1.9.
var histories = map[string]int{released: 7, "testdata/c0b1562": 3}

func TestReleasedReportsOpenWhole(t *testing.T) {
	g := NewWithT(t)
	for dir := range histories {
		r, err := report.Read(dir)
		g.Expect(err).NotTo(HaveOccurred())
		again, err := json.Marshal(r)
		g.Expect(err).NotTo(HaveOccurred())
		var stored, opened map[string]json.RawMessage
		g.Expect(json.Unmarshal([]byte(text(g, dir+"/report.json")), &stored)).To(Succeed())
		g.Expect(json.Unmarshal(again, &opened)).To(Succeed())
		for key, value := range stored {
			g.Expect(opened).To(HaveKeyWithValue(key, MatchJSON(value)), dir)
		}
	}
}

func TestReleasedHistoriesOpenWhole(t *testing.T) {
	g := NewWithT(t)
	for dir, count := range histories {
		paths, err := filepath.Glob(dir + "/specs/*/*/" + history.FileName)
		g.Expect(paths, err).To(HaveLen(count))
		for _, path := range paths {
			lines := strings.Split(strings.TrimSpace(text(g, path)), "\n")
			h, err := history.Read(path)
			g.Expect(h, err).To(HaveLen(len(lines)), path)
			for i, record := range h {
				g.Expect(json.Marshal(record)).To(MatchJSON(lines[i]), "%s:%d", path, i+1)
			}
		}
	}
}

func TestBaselinesOf677f404OpenWhole(t *testing.T) {
	g := NewWithT(t)
	today := func(id string) string {
		r, err := requirement.Find(id)
		g.Expect(err).NotTo(HaveOccurred())
		return r.ID
	}
	const everyID = "testdata/baseline-677f404.yaml"
	listed := regexp.MustCompile(`- (\S+)`).FindAllStringSubmatch(text(g, everyID), -1)
	g.Expect(listed).To(HaveLen(216))
	known, err := report.ReadBaseline(everyID, nil)
	for _, entry := range listed {
		g.Expect(known, err).To(ContainElement(today(entry[1])))
	}

	r, err := report.Read(released)
	g.Expect(err).NotTo(HaveOccurred())
	r.Baseline, err = report.ReadBaseline(released, nil)
	g.Expect(r.Baseline, err).To(ConsistOf("single-verdict", "sparse-config-omits-chief"), "both-succeeded-and-failed is now part of single-verdict")
	g.Expect(r.ExitCode()).To(BeZero())
}
