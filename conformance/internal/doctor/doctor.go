// Package doctor says what a cluster needs and this machine lacks. It installs nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lab"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/guard"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// State is the outcome of a Check.
type State string

const (
	OK State = "ok"
	// Note is worth knowing, and stops nothing.
	Note State = "note"
	// Missing keeps the cluster from working.
	Missing State = "missing"
)

// Check is what was found of one need, and how to meet it if it is not met.
type Check struct {
	State       State
	Need, Found string
	Cure        string
}

// Machine checks all that the local cluster needs and that does not depend on the target.
// faketf is the command line that stands in for containers.
func Machine(ctx context.Context, kubernetesVersion string, faketf []string) []Check {
	if err := lab.Supported(); err != nil {
		return []Check{{Missing, "system", err.Error(), "`tfjoblab doctor --cluster kind` says what kind needs"}}
	}
	found, err := emulator.FindBinaries(ctx, kubernetesVersion)
	kubernetes := Check{Missing, "Kubernetes", fmt.Sprint(err), "check --kubernetes-version, KUBEBUILDER_ASSETS and HOME"}
	if err == nil {
		kubernetes = checkKubernetes(found)
	}
	return []Check{
		{OK, "system", "Linux", ""}, kubernetes, checkKubectl(found), checkFaketf(faketf), checkTemp(), checkLoopback(), checkFiles(),
		checkNamespaces(ctx), checkEngine(ctx, Note),
	}
}

func checkKubernetes(found emulator.Binaries) Check {
	const need = "Kubernetes"
	const own = "set KUBEBUILDER_ASSETS to a folder with kube-apiserver and kube-controller-manager"
	if found.APIServer != "" && found.ControllerManager != "" {
		return Check{OK, need, found.Version + " in " + filepath.Dir(found.APIServer), ""}
	}
	if err := writable(found.Cache); err != nil {
		return Check{Missing, need, fmt.Sprintf("%s is not installed, and cannot be: %v", found.Version, err),
			"set XDG_CACHE_HOME to a folder that you can write to, or " + own}
	}
	return Check{Note, need, found.Version + " is not installed",
		fmt.Sprintf("the first run, up or certify installs it from %s into %s; with no network, %s", found.Source, found.Cache, own)}
}

// writable tries the nearest folder that exists, and leaves nothing behind.
func writable(dir string) error {
	probe, err := os.MkdirTemp(dir, ".doctor")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return writable(parent)
	} else if err != nil {
		return fmt.Errorf("%s: %w", dir, errors.Unwrap(err))
	}
	return os.Remove(probe)
}

func checkKubectl(found emulator.Binaries) Check {
	const need = "kubectl"
	if path, err := exec.LookPath(need); err == nil {
		return Check{OK, need, path, ""}
	}
	cure := "see https://kubernetes.io/docs/tasks/tools/"
	if found.Kubectl != "" {
		cure = "add " + filepath.Dir(found.Kubectl) + " to PATH"
	}
	return Check{Note, need, "not on PATH; only work with `tfjoblab up` needs it", cure}
}

func checkFaketf(command []string) Check {
	const need = "faketf"
	if len(command) == 1 {
		return Check{OK, need, command[0], ""}
	}
	return Check{Note, need, "not beside tfjoblab, so each container is a copy of tfjoblab, which is larger and slower to start",
		"put faketf in " + filepath.Dir(command[0]) + "; `make build` and `go install ./cmd/...` build both"}
}

func checkTemp() Check {
	const need = "temporary folder"
	_, remove, err := scratch.TempDir("doctor")
	if err == nil {
		err = remove()
	}
	if err != nil {
		return Check{Missing, need, err.Error(), "set TMPDIR to a folder that you can write to"}
	}
	return Check{OK, need, os.TempDir(), ""}
}

func checkNamespaces(ctx context.Context) Check {
	const need = "namespaces"
	root, remove, err := scratch.TempDir("doctor")
	if err == nil {
		err = errors.Join(guard.Sandbox{Root: root, Shared: os.DevNull}.Try(ctx), remove())
	}
	if err != nil {
		return Check{Note, need, err.Error() + ", so --image needs Docker", guard.Needs}
	}
	return Check{OK, need, "--image can run an archive with no engine", ""}
}

func checkLoopback() Check {
	const need = "loopback"
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err == nil {
		err = listener.Close()
	}
	if err != nil {
		return Check{Missing, need, err.Error(),
			"each pod needs an address in 127.0.0.0/8: `ip link set lo up`, and `ip address add 127.0.0.1/8 dev lo`"}
	}
	return Check{OK, need, "pods can have addresses in 127.0.0.0/8", ""}
}

func checkFiles() Check {
	const need, ample = "open files", 4096
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return Check{Note, need, err.Error(), ""}
	}
	found := fmt.Sprintf("up to %d", limit.Max)
	if limit.Max < ample {
		return Check{Note, need, found + ", which a job of hundreds of replicas may pass", fmt.Sprintf("raise `ulimit -Hn` to %d", ample)}
	}
	return Check{OK, need, found, ""}
}
