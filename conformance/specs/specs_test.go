package specs

import (
	"slices"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestEveryRequirementHasASpecOrAReason(t *testing.T) {
	const mostReasons = 8
	reasons := 0
	for _, s := range All() {
		if (s.Body != nil) == (s.Requirement.NoSpec != "") {
			t.Errorf("%s needs exactly one of a spec in areas and a noSpec reason", s.Requirement.ID)
		}
		if s.Requirement.NoSpec != "" {
			reasons++
		}
	}
	if reasons > mostReasons {
		t.Errorf("%d requirements have no spec; at most %d may", reasons, mostReasons)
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
