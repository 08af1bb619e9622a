package guard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
)

// sandboxVariable is the guard's whole environment in a sandbox. The command's own must not act on the guard, which starts outside.
const sandboxVariable = "TFJOBLAB_SANDBOX"

// Sandbox is a view of the file system for one command, which needs no privilege. The network stays this machine's.
type Sandbox struct {
	// Root holds an image's files. The command sees a copy of those, Mounts, its own processes, and nothing else of this machine.
	// With no Root it sees this machine, except that what it adds to /tmp is its own.
	Root string
	// Shared is a folder that an image's command may write to, at the same path inside and out.
	Shared string
	// Mounts maps paths inside to files or folders outside. An image's command can only read them.
	Mounts map[string]string
}

// sandboxConfig is what a guard in a sandbox is told.
type sandboxConfig struct {
	Sandbox
	Env []string
	Dir string
}

// Start is the package's Start in the sandbox. cmd.Path and cmd.Dir are as the command sees them.
func (s Sandbox) Start(ctx context.Context, cmd *exec.Cmd) (wait func() error, err error) {
	encoded, err := json.Marshal(sandboxConfig{s, cmd.Env, cmd.Dir})
	if err != nil {
		return nil, err
	}
	cmd.Env, cmd.Dir = []string{sandboxVariable + "=" + string(encoded)}, "/"
	return start(ctx, cmd, s.namespaces())
}

// Needs says how to have the kernel allow a sandbox.
const Needs = "namespaces need Linux 5.12, the sysctl user.max_user_namespaces above 0, on Ubuntu " +
	"`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, and in a container a seccomp profile that allows them"

// Try says why the kernel refuses the sandbox, if it does.
func (s Sandbox) Try(ctx context.Context) error {
	var complaint bytes.Buffer
	wait, err := s.Start(ctx, &exec.Cmd{Args: []string{""}, Dir: "/", Stderr: &complaint})
	if err != nil {
		return fmt.Errorf("making namespaces: %w", errors.Unwrap(err))
	}
	err = wait()
	return cmp.Or(SetupFailure(complaint.Bytes()), err)
}

const setupFailed = "setting up the sandbox: "

// SetupFailure is non-nil if a command's output says that it never started, which is no fault of its own.
func SetupFailure(output []byte) error {
	if !bytes.HasPrefix(output, []byte(setupFailed)) {
		return nil
	}
	return errors.New(string(bytes.TrimSpace(output)))
}
