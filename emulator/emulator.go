// Package emulator is a Kubernetes cluster without containers: a real control plane, and
// nodes that run every container as a faketf process. It needs Linux.
package emulator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/tfjoblab/tfjoblab/emulator/internal/etcd"
)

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
