package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
)

// A cluster that is up holds a POSIX lock on this file in its folder. The kernel names the holder and drops
// the lock when the holder dies, so unlike a pid in a file it can never point at a stranger.
const lockName = "lock"

func home() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "tfjoblab", "up-v1"), err
}

func folder(name string) (string, error) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("%q cannot name a cluster: use up to 63 lower-case letters, digits and inner hyphens", name)
	}
	dir, err := home()
	return filepath.Join(dir, name), err
}

// claim takes a name until the returned file is closed. The process must not open that file again, which would drop the lock.
func claim(name string) (dir string, lock *os.File, err error) {
	if dir, err = folder(name); err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	if lock, err = os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return "", nil, err
	}
	err = syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		err = fmt.Errorf("the cluster %q is already up, with the kubeconfig %s; end it with `%s`, or start another with --name",
			name, filepath.Join(dir, kubeconfigName), command("down", name))
	}
	if err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return dir, lock, nil
}

// holder returns the process that has claimed a folder. Its pid is not positive if this process cannot see it.
func holder(dir string) (pid int, held bool, err error) {
	file, err := os.Open(filepath.Join(dir, lockName))
	if errors.Is(err, os.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil {
		return 0, false, err
	}
	return int(lock.Pid), lock.Type != syscall.F_UNLCK, nil
}

// Names lists this user's clusters that are up.
func Names() []string {
	dir, err := home()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // No folder, no cluster.
	var names []string
	for _, entry := range entries {
		if _, held, _ := holder(filepath.Join(dir, entry.Name())); held {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Down ends the cluster of that name, waits until it has gone, and says what it did.
func Down(ctx context.Context, name string) (string, error) {
	dir, err := folder(name)
	if err != nil {
		return "", err
	}
	pid, held, err := holder(dir)
	switch {
	case err != nil:
		return "", err
	case !held && madeOnKind(name):
		return fmt.Sprintf("No local cluster %q is up. `%s` deletes the one on kind.", name, kind.Command("down", name)), nil
	case !held && len(Names()) > 0:
		return fmt.Sprintf("No cluster %q is up. --name chooses among: %s.", name, strings.Join(Names(), ", ")), nil
	case !held:
		return "No cluster is up.", nil
	case pid <= 0:
		return "", fmt.Errorf("the cluster %q was started in another container or on another machine; end it there", name)
	}
	gone := func(context.Context) (bool, error) {
		now, held, err := holder(dir)
		return !held || now != pid, err
	}
	// The handle stays with one process, so once the pid is seen to hold the lock still, its reuse is harmless.
	process, err := os.FindProcess(pid)
	if err != nil {
		return "", err
	}
	if ended, err := gone(ctx); err != nil {
		return "", err
	} else if !ended {
		// A process that was stopped with Ctrl-Z takes SIGTERM only when it goes on.
		err := errors.Join(process.Signal(syscall.SIGTERM), process.Signal(syscall.SIGCONT))
		if err != nil && !errors.Is(err, os.ErrProcessDone) {
			return "", fmt.Errorf("ending process %d: %w", pid, err)
		}
	}
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, gone); err != nil {
		return "", fmt.Errorf("waiting for process %d to end: %w", pid, err)
	}
	return fmt.Sprintf("The cluster %q is down.", name), nil
}

// command is the command line that does verb to the cluster of that name.
func command(verb, name string) string {
	if name == DefaultName {
		return "tfjoblab " + verb
	}
	return "tfjoblab " + verb + " --name " + name
}
