package lab

import (
	"os"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
)

func TestMacOSIsToldWhatWorksThere(t *testing.T) {
	g := NewWithT(t)
	g.Expect(supportedOn("linux")).To(Succeed())
	g.Expect(supportedOn("darwin")).To(MatchError(And(ContainSubstring("needs Linux"), ContainSubstring("lint"))))
}

func TestDownTrustsOnlyALiveLock(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	_, lock, err := claim("left")
	g.Expect(err).NotTo(HaveOccurred())
	// Were the file's content believed, this test would end itself.
	g.Expect(lock.WriteString(strconv.Itoa(os.Getpid()))).Error().NotTo(HaveOccurred())
	g.Expect(lock.Close()).To(Succeed())

	g.Expect(Down(t.Context(), "left")).To(Equal("No cluster is up."))
}
