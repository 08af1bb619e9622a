// Package guard runs a program so that nothing it starts outlives it, or us. A parent-death signal reaches
// only a direct child, which for a wrapper script is the shell. So a copy of this process stands between.
// That copy can also put the program in a Sandbox.
package guard

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

// name is the argv[0] by which the copy knows its role.
const name = "tfjoblab-guard"

// lifeline is the guard's descriptor of a pipe that ends when the command is to be killed.
const lifeline = 3

// Start runs a command whose Path, Args, Env, Dir and standard files are set. It and all its descendants are killed
// when ctx ends, when this process dies, and when the command itself ends. cmd.Process is then the guard,
// which passes SIGTERM on, and exits as the command did, or with 128 and the signal that killed it. It needs Linux.
func Start(ctx context.Context, cmd *exec.Cmd) (wait func() error, err error) {
	return start(ctx, cmd, &syscall.SysProcAttr{})
}

func start(ctx context.Context, cmd *exec.Cmd, attr *syscall.SysProcAttr) (wait func() error, err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{name, cmd.Path}, cmd.Args...)
	// In a session of its own, it is spared by what kills our process group.
	attr.Setsid = true
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirs}, attr
	if err := cmd.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	spare := context.AfterFunc(ctx, func() { _ = ours.Close() })
	return func() error {
		defer ours.Close()
		defer spare()
		return cmd.Wait()
	}, nil
}
