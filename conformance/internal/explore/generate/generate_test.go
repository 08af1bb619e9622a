package generate

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestEveryRowIsAValidScenarioOfItsOwnName(t *testing.T) {
	g := NewWithT(t)
	for _, table := range [][]script.Scenario{
		Endings(), Shapes(), Limits(), Suspensions(), Resizes(), Gangs("volcano"), Gangs("coscheduling"),
		Triggers(), Memories(), Waits(15 * time.Minute),
	} {
		var ids []string
		for _, row := range table {
			g.Expect(row.Check()).To(Succeed())
			g.Expect(ids).NotTo(ContainElement(row.ID))
			ids = append(ids, row.ID)
		}
	}
}

func TestTheTableOfEndingsHasEveryPair(t *testing.T) {
	rows := cover(row.pairs)
	for a := range factors {
		for b := range a {
			for x := range sizes[a] {
				for y := range sizes[b] {
					if !slices.ContainsFunc(rows, func(r row) bool { return r[a] == x && r[b] == y }) {
						t.Errorf("no row has value %d of factor %d with value %d of factor %d", x, a, y, b)
					}
				}
			}
		}
	}
	own := map[[3]int]bool{}
	for _, r := range rows {
		if r[byEnding] < ownEndings {
			own[[3]int{r[byPart], r[byPolicy], r[byEnding]}] = true
		}
	}
	NewWithT(t).Expect(own).To(HaveLen(sizes[byPart] * sizes[byPolicy] * ownEndings))
	NewWithT(t).Expect(len(rows)).To(BeNumerically("<=", 110), "each row costs every run of the suite")
}

func TestRandomScenariosAreValidAndRepeatable(t *testing.T) {
	g := NewWithT(t)
	verbs := map[string]bool{}
	for number := range 400 {
		s := Random(-3, number, requirement.Profiles)
		g.Expect(s.Check()).To(Succeed())
		g.Expect(Random(-3, number, requirement.Profiles)).To(Equal(s))
		for _, step := range s.Steps {
			verbs[step.Verb()] = true
		}
	}
	g.Expect(verbs).To(HaveLen(26), "all but wait, awaitGang and expect")
	g.Expect(Random(1, 1, nil)).NotTo(Equal(Random(2, 1, nil)))
}

func TestRandomScenariosKeepToTheFeatures(t *testing.T) {
	for number := range 400 {
		text, err := Random(1, number, nil).Marshal()
		NewWithT(t).Expect(string(text), err).NotTo(MatchRegexp(`suspend|gang:|Dynamic|scale`), fmt.Sprint(number))
	}
}
