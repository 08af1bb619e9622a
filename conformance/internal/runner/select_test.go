package runner

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestFailedInChoosesAnOldRunsFailuresByTodaysIDs(t *testing.T) {
	g := NewWithT(t)
	ids, err := FailedIn("../../report/testdata/677f404")
	g.Expect(err).NotTo(HaveOccurred())

	chosen, err := choose(Options{Focus: ids})

	g.Expect(chosen, err).To(ConsistOf(HaveField("Requirement.ID", "single-verdict"), HaveField("Requirement.ID", "sparse-config-omits-chief")))
}
