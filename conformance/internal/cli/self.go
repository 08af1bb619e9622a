package cli

import (
	"os"
	"os/exec"
	"path/filepath"
)

// The arguments with which tfjoblab starts copies of itself. They are not for users.
const (
	Internal = "internal"
	Etcd     = "etcd"
	Faketf   = "faketf"
	Operator = "operator"
	Shard    = "shard"
)

// self is the path of this binary.
type self string

func findSelf() (self, error) {
	path, err := os.Executable()
	return self(path), err
}

func (s self) as(role string) []string { return []string{string(s), Internal, role} }

// faketf prefers the small binary beside this one, since every container is a process.
func (s self) faketf() []string { return s.besideOrAs(Faketf, Faketf) }

func (s self) besideOrAs(name, role string) []string {
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(string(s)), name)); err == nil {
		return []string{beside}
	}
	return s.as(role)
}
