// Package emulator is a Kubernetes cluster without containers: a real control plane, and
// nodes that run every container as a faketf process. It needs Linux.
package emulator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/tfjoblab/tfjoblab/emulator/internal/child"
	"github.com/tfjoblab/tfjoblab/emulator/internal/etcd"
	"github.com/tfjoblab/tfjoblab/emulator/internal/scratch"
)

// Command is exec.CommandContext for a child in its own process group, which is killed
// when ctx ends. On Linux the child also dies with this process, on SIGKILL too.
func Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	return child.Command(ctx, path, args...)
}

// Start starts a Command. Prefer it to cmd.Start, which ties the child's life to
// whichever thread happened to make the call.
func Start(cmd *exec.Cmd) error { return child.Start(cmd) }

// TempDir makes a private temporary folder. If this process dies before it calls
// remove, the next run removes the folder.
func TempDir(purpose string) (path string, remove func() error, err error) {
	dir, err := scratch.New(purpose)
	if err != nil {
		return "", nil, err
	}
	return dir.Path, dir.Remove, nil
}

// RunEtcd is the main function of the program that ControlPlaneOptions.Etcd names.
// It serves in the working folder, takes no arguments and returns an exit code.
func RunEtcd(args []string) int {
	if len(args) > 0 {
		fmt.Fprintf(os.Stderr, "etcd takes no arguments, got %q\n", args)
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := etcd.Serve(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func requireLinux() error {
	if runtime.GOOS != "linux" {
		return errors.New("the local cluster needs Linux, and this is " + runtime.GOOS + "; use a Linux VM or container")
	}
	return nil
}
