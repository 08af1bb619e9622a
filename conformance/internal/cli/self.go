package cli

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
)

// self is the path of this binary.
type self string

func findSelf() (self, error) {
	path, err := os.Executable()
	return self(path), err
}

func (s self) as(name string) []string { return role.Command(string(s), name) }

// faketf prefers the small binary beside this one, since every container is a process.
func (s self) faketf() []string { return s.besideOrAs("faketf", role.Faketf) }

func (s self) besideOrAs(name, as string) []string {
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(string(s)), name)); err == nil {
		return []string{beside}
	}
	return s.as(as)
}
