package cli

import (
	"archive/zip"
	"bytes"
	"debug/buildinfo"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestOnlyAnInstalledBinaryThatIsNotStaticLinuxIsBuiltAgain(t *testing.T) {
	for _, c := range []struct {
		path, sum, system, cgo string
		want                   bool
	}{
		{module, "h1:x", "linux", "1", true},
		{module, "h1:x", "darwin", "0", true},
		{module, "h1:x", "linux", "0", false},
		{module, "", "darwin", "0", false},
		{"example.com/suite", "h1:x", "linux", "1", false},
	} {
		info := &debug.BuildInfo{
			Main:     debug.Module{Path: c.path, Sum: c.sum},
			Settings: []debug.BuildSetting{{Key: "CGO_ENABLED", Value: c.cgo}, {Key: "GOOS", Value: c.system}},
		}
		NewWithT(t).Expect(needsLinuxBuild(info)).To(Equal(c.want), "%+v", c)
	}
}

// A folder stands in for the module proxy, and two empty programs for the module.
func TestLinuxBuildIsStaticAndOfTheSameVersion(t *testing.T) {
	g, home := NewWithT(t), t.TempDir()
	goMod, program := []byte("module "+module+"\ngo 1.21\n"), &fstest.MapFile{Data: []byte("package main\nfunc main() {}\n")}
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, data := range map[string][]byte{"go.mod": goMod, "cmd/faketf/main.go": program.Data, "cmd/tfjob-operator/main.go": program.Data} {
		file, err := files.Create(module + "@v1.2.3/" + name)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(file.Write(data)).Error().NotTo(HaveOccurred())
	}
	g.Expect(files.Close()).To(Succeed())
	g.Expect(os.CopyFS(filepath.Join(home, "proxy", module, "@v"), fstest.MapFS{
		"v1.2.3.info": {Data: []byte(`{"Version":"v1.2.3"}`)}, "v1.2.3.mod": {Data: goMod}, "v1.2.3.zip": {Data: archive.Bytes()},
	})).To(Succeed())
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	g.Expect(err).NotTo(HaveOccurred())
	for name, value := range map[string]string{
		"XDG_CACHE_HOME": home, "GOCACHE": strings.TrimSpace(string(goCache)), "GOMODCACHE": filepath.Join(home, "modules"), "GOFLAGS": "-modcacherw",
		"GOPROXY": "file://" + home + "/proxy", "GONOPROXY": "none", "GOSUMDB": "off", "CGO_ENABLED": "1", "GOOS": "darwin",
	} {
		t.Setenv(name, value)
	}

	dir, err := buildForLinux(t.Context(), "v1.2.3", t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	for _, name := range []string{operatorBinary, "faketf"} {
		info, err := buildinfo.ReadFile(filepath.Join(dir, name))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(info.String()).To(And(ContainSubstring("CGO_ENABLED=0"), ContainSubstring("GOOS=linux"), ContainSubstring("main.version=v1.2.3")))
	}
	g.Expect(buildForLinux(t.Context(), "v1.9.9", io.Discard)).Error().To(MatchError(And(ContainSubstring("release archive"), ContainSubstring("v1.9.9"))))
}
