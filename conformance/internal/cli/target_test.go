package cli

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyOneArgumentMayReadStandardInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, args := range [][]string{
		{"certify", "--baseline=-", "--target=-"},
		{"certify", "--baseline=-", "--manifests=-"},
		{"explore", "--baseline=-", "--manifests=-"},
		{"replay", "-", "--manifests=-"},
		{"run", "-", "--target=-"},
		{"run", "-", "--manifests=-"},
	} {
		_, err := runWithInput("version: 1\nfailures: []", args...)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("only one argument can read standard input")), "%v", args)
	}
}
