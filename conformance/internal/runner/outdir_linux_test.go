package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

type folder struct {
	*WithT
	t    *testing.T
	dir  string
	said strings.Builder
}

func newFolder(t *testing.T) *folder { return &folder{WithT: NewWithT(t), t: t, dir: t.TempDir()} }

func (f *folder) put(content string, names ...string) {
	for _, name := range names {
		f.Expect(os.MkdirAll(filepath.Dir(filepath.Join(f.dir, name)), 0o755)).To(Succeed())
		f.Expect(os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o644)).To(Succeed())
	}
}

// holding lists the files that have that content. The name of a folder below kept is left out.
func (f *folder) holding(content string) (names []string) {
	f.Expect(fs.WalkDir(os.DirFS(f.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(filepath.Join(f.dir, name)); string(data) == content {
			if parts := strings.SplitN(name, "/", 3); parts[0] == rundir.Kept {
				name = "kept: " + parts[2]
			}
			names = append(names, name)
		}
		return err
	})).To(Succeed())
	return names
}

func (f *folder) begin(inputs ...string) *Run {
	r, err := Begin(Options{Out: f.dir, Inputs: inputs, TimeScale: 1, Progress: &f.said})
	f.Expect(err).NotTo(HaveOccurred())
	r.Report.Partial = true
	return r
}

func (f *folder) finish(r *Run) {
	f.Expect(r.Finish(f.t.Context(), nil)).NotTo(BeNil())
}

// run leaves evidence that says "ours".
func (f *folder) run(evidence ...string) {
	r := f.begin()
	f.put("ours", evidence...)
	f.finish(r)
}

func TestARunRemovesOnlyWhatTheLastOneListed(t *testing.T) {
	f := newFolder(t)
	f.run("specs/a/1/pods.log", "specs/a/1/row.yaml", "specs/a/1/edited.yaml", "specs/b/1/jobs.yaml", "specs/c/1/jobs.yaml", "logs/etcd.log")
	mine := []string{"notes.txt", "specs/mine.yaml", "logs/mine.log", "specs/a/1/copy.yaml", "specs/a/1/edited.yaml", "findings/found-a.yaml"}
	f.put("mine", mine...)
	f.put("mine", "specs/b/1/jobs.yaml", "summary.md")

	for range 2 {
		f.run()
		f.Expect(f.holding("ours")).To(BeEmpty())
		f.Expect(f.holding("mine")).To(ConsistOf(append(mine, "kept: specs/b/1/jobs.yaml", "kept: summary.md")))
		f.Expect(report.Verify(f.dir)).To(HaveField("Problems", BeEmpty()))
	}
	f.Expect(filepath.Join(f.dir, "specs/c")).NotTo(BeAnExistingFile())
	f.Expect(f.said.String()).To(ContainSubstring(filepath.Join(f.dir, rundir.Kept)))
}

func TestAKilledRunIsMovedOutOfTheWay(t *testing.T) {
	f := newFolder(t)
	r := f.begin()
	f.put("unlisted", "specs/a/1/jobs.yaml", "logs/operator.log")
	f.Expect(r.release()).To(Succeed())
	f.run()
	f.Expect(f.holding("unlisted")).To(ConsistOf("kept: specs/a/1/jobs.yaml", "kept: logs/operator.log"))
}

// That release listed whatever was in its folders at the end, and left its marker empty.
func TestAFolderOfAnEarlierReleaseIsCleared(t *testing.T) {
	f := newFolder(t)
	f.Expect(os.CopyFS(f.dir, os.DirFS("../../report/testdata/677f404"))).To(Succeed())
	f.put("", rundir.Marker)
	outside := newFolder(t)
	outside.put("mine", "file")
	f.put("mine", "logs/mine.log")
	sums, err := os.ReadFile(filepath.Join(f.dir, rundir.Sums))
	f.Expect(err).NotTo(HaveOccurred())
	const digestOfMine = "3fd30542fe3f61b14bd4a4b2dc0b6fb30fa6f63ebce52dd1778aaa8c4dc02cff  "
	f.put(string(sums)+digestOfMine+"logs/mine.log\n"+digestOfMine+"../"+filepath.Base(outside.dir)+"/file\n", rundir.Sums)

	f.run()

	f.Expect(filepath.Join(f.dir, rundir.Specs)).NotTo(BeAnExistingFile())
	f.Expect(filepath.Join(f.dir, rundir.Kept)).NotTo(BeAnExistingFile())
	f.Expect(append(f.holding("mine"), outside.holding("mine")...)).To(ConsistOf("logs/mine.log", "file"))
}

func TestTheRunThatHoldsAnInputStaysWhole(t *testing.T) {
	for _, input := range []string{"specs/a/1/row.yaml", "specs/a/1", "report.json", "findings", "link"} {
		f := newFolder(t)
		f.run("specs/a/1/row.yaml", "findings/found-a.yaml")
		f.Expect(os.Symlink("specs/a/1/row.yaml", filepath.Join(f.dir, "link"))).To(Succeed())
		before, err := rundir.Measure(f.dir)
		f.Expect(err).NotTo(HaveOccurred())

		f.finish(f.begin(filepath.Join(f.dir, input)))

		f.Expect(rundir.Measure(f.dir)).To(Equal(before), input)
		f.Expect(filepath.Join(f.dir, again, rundir.Report)).To(BeARegularFile())
		f.Expect(f.said.String()).To(ContainSubstring("this run writes to " + filepath.Join(f.dir, again)))
	}
}

func TestARowIsNotWrittenOverAFile(t *testing.T) {
	f := newFolder(t)
	f.put("mine", "row.yaml")
	f.Expect(rundir.CreateRow(f.dir, "row", []byte("ours"))).To(Equal("row-2.yaml"))
	f.Expect(f.holding("mine")).To(ConsistOf("row.yaml"))
}

func TestAReportThatCannotBeStoredIsStillReturned(t *testing.T) {
	f := newFolder(t)
	r := f.begin()
	f.Expect(os.Symlink("/dev/full", filepath.Join(f.dir, rundir.Report))).To(Succeed())
	finished, err := r.Finish(t.Context(), nil)
	f.Expect(err).To(MatchError(ContainSubstring("writing the report")))
	f.Expect(finished.ExitCode()).To(Equal(2))
}
