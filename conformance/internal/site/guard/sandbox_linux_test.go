package guard

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// TestMain lets the test binary be an image's program, which reads each path that it is given, or writes PATH=TEXT.
func TestMain(m *testing.M) {
	if os.Getenv("IN_IMAGE") == "" {
		m.Run()
		return
	}
	for _, arg := range os.Args[1:] {
		path, text, writes := strings.Cut(arg, "=")
		if writes && os.WriteFile(path, []byte(text), 0o600) != nil {
			fmt.Print("refused ")
		} else if data, err := os.ReadFile(path); err != nil {
			fmt.Print("unseen ")
		} else {
			fmt.Print(string(data), " ")
		}
	}
}

func file(g Gomega, dir, name, text string) string {
	path := filepath.Join(dir, name)
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(text), 0o700)).To(Succeed())
	return path
}

func runIn(t *testing.T, s Sandbox, env string, argv ...string) []string {
	g := NewWithT(t)
	if err := s.Try(t.Context()); err != nil && exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skipf("the kernel refuses namespaces: %v", err)
	}
	var output bytes.Buffer
	wait, err := s.Start(t.Context(), &exec.Cmd{Path: argv[0], Args: argv, Env: []string{env, "PATH=/bin"}, Dir: "/", Stdout: &output, Stderr: &output})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(wait()).To(Succeed(), output.String)
	return strings.Fields(output.String())
}

func TestAnImageSeesItsOwnFilesAndNoneOfTheUsers(t *testing.T) {
	g, home, root, shared := NewWithT(t), t.TempDir(), t.TempDir(), t.TempDir()
	self, err := os.ReadFile("/proc/self/exe")
	g.Expect(err).NotTo(HaveOccurred())
	if f, _ := elf.NewFile(bytes.NewReader(self)); slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Skip("an empty image cannot run this test binary; set CGO_ENABLED=0")
	}
	t.Setenv("HOME", home)
	private, own, key := file(g, home, "notes", "private"), file(g, root, "etc/own", "own"), file(g, t.TempDir(), "tls.key", "key")
	file(g, root, "bin/operator", string(self))
	g.Expect(os.Symlink(home, filepath.Join(root, "link"))).To(Succeed())
	s := Sandbox{Root: root, Shared: shared, Mounts: map[string]string{"/tmp/certs": filepath.Dir(key)}}
	run := func(args ...string) []string {
		return runIn(t, s, "IN_IMAGE=1", append([]string{"operator"}, args...)...)
	}

	g.Expect(run(private, "/link/notes", "/.."+private, "/proc/1/root"+private, fmt.Sprintf("/proc/%d/root%s", os.Getpid(), private))).
		To(And(HaveLen(5), HaveEach("unseen")))
	g.Expect(run("/etc/own", "/tmp/certs/tls.key", "/tmp/certs/tls.key=new", "/etc/own=new", shared+"/out=shared")).
		To(HaveExactElements("own", "key", "refused", "new", "shared"))
	g.Expect(strings.Join(run("/proc/self/status"), " ")).To(Or(Equal("unseen"), ContainSubstring("CapPrm: 0000000000000000")))

	g.Expect(os.ReadFile(own)).To(BeEquivalentTo("own"))
	g.Expect(os.ReadFile(filepath.Join(shared, "out"))).To(BeEquivalentTo("shared"))
}

func TestABinaryHasItsOwnTmpAndNobodysFilesMove(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	users, ours := file(g, dir, "certs/tls.key", "users"), filepath.Dir(file(g, t.TempDir(), "tls.key", "ours"))
	beside, fresh := file(g, dir, "beside", "beside"), fmt.Sprint("/tmp/tfjoblab-sandbox-test-", os.Getpid())
	s := Sandbox{Mounts: map[string]string{dir + "/certs": ours, dir + "/new/certs": ours}}

	output := runIn(t, s, "A=env", "sh", "-c", `echo $A >"$0"; for f in "$0" "$@"; do cat "$f"; echo; done`, fresh, users, dir+"/new/certs/tls.key", beside)

	g.Expect(output).To(HaveExactElements("env", "ours", "ours", "beside"))
	g.Expect(os.ReadFile(users)).To(BeEquivalentTo("users"))
	g.Expect([]string{fresh, dir + "/new"}).To(HaveEach(Not(BeAnExistingFile())))
}
