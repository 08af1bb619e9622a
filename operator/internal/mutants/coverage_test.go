package main

import (
	"io/fs"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func readFixtures[T any](g Gomega, pattern string) []T {
	fixtures := os.DirFS("../../../fixtures")
	files, err := fs.Glob(fixtures, pattern)
	g.Expect(files, err).NotTo(BeEmpty())
	values := make([]T, len(files))
	for i, file := range files {
		data, err := fs.ReadFile(fixtures, file)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(yaml.Unmarshal(data, &values[i])).To(Succeed())
	}
	return values
}

func TestEveryRequirementThatDeniesIsKnownToFail(t *testing.T) {
	g := NewWithT(t)
	failing := map[string]bool{}
	for _, v := range variants {
		for _, id := range v.caughtBy {
			failing[id] = true
		}
	}
	type record struct {
		Results       map[string]string
		Preconditions []string
	}
	for _, release := range readFixtures[record](g, "track-record/*.json") {
		for id, outcome := range release.Results {
			failing[id] = failing[id] || outcome == "failed" && !slices.Contains(release.Preconditions, id)
		}
	}

	for _, r := range slices.Concat(readFixtures[[]struct{ ID, Level string }](g, "catalogue/*.yaml")...) {
		if !failing[r.ID] && (r.Level == "core" || r.Level == "feature") {
			t.Errorf("no mutant names %s, and no release in the track record fails it", r.ID)
		}
		delete(failing, r.ID)
	}
	g.Expect(failing).To(BeEmpty(), "these are not in the catalogue")
}
