package specs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestEveryRequirementHasASpec(t *testing.T) {
	for _, s := range All() {
		if s.Body == nil {
			t.Errorf("%s has no spec in areas", s.Requirement.ID)
		}
	}
}

func TestEverySpecIsTheOnlyOneOfARequirement(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range slices.Concat(areas...) {
		if r, err := requirement.Find(s.id); err != nil {
			t.Error(err)
		} else if r.ID != s.id || seen[s.id] {
			t.Errorf("%s is a second spec for %s", s.id, r.ID)
		}
		seen[s.id] = true
	}
}

func TestCasesComeInOrder(t *testing.T) {
	var got []int
	for _, n := range inOrder(map[string]int{"d": 4, "b": 2, "a": 1, "e": 5, "c": 3}) {
		got = append(got, n)
	}
	if !slices.Equal(got, []int{1, 2, 3, 4, 5}) {
		t.Errorf("got %v", got)
	}
}

func TestEverySpecIsInAFileOfItsArea(t *testing.T) {
	for _, r := range requirement.All() {
		files, _ := filepath.Glob(r.Area + "*.go")
		defined := regexp.MustCompile(`(id: |[a-z]\()"` + r.ID + `"`)
		if !slices.ContainsFunc(files, func(file string) bool {
			source, err := os.ReadFile(file)
			return err == nil && defined.Match(source)
		}) {
			t.Errorf("the spec of %s is in none of %v", r.ID, files)
		}
	}
}
