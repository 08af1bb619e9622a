package scratch

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestSweepTakesOnlyAbandonedFolders(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	t.Setenv("TMPDIR", root)
	live, err := New("live")
	g.Expect(err).NotTo(HaveOccurred())
	abandoned, err := New("abandoned")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(abandoned.lock.Close()).To(Succeed())
	users := filepath.Join(root, prefix+"notes")
	g.Expect(os.Mkdir(users, 0o700)).To(Succeed())

	sweep(root)
	g.Expect(filepath.Glob(filepath.Join(root, "*"))).To(ConsistOf(live.Path, users))
	g.Expect(os.ReadDir(users)).To(BeEmpty())
	g.Expect(live.Remove()).To(Succeed())
	g.Expect(live.Path).NotTo(BeADirectory())
}
