//go:build real

package emulatortest

import (
	"flag"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tfjoblab/tfjoblab/internal/child"
)

const loopbackOnlyEnv = "EMULATORTEST_LOOPBACK_ONLY"

// LoopbackOnly runs a top-level test again in a network namespace of its own, since other projects'
// programs listen on every interface. It returns true in there, and false once that run has ended.
func LoopbackOnly(t *testing.T) bool {
	t.Helper()
	if os.Getenv(loopbackOnlyEnv) != "" {
		if err := raiseLoopback(); err != nil {
			t.Fatalf("bring up the loopback interface: %v", err)
		}
		return true
	}
	only := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		only += "/" + subtests
	}
	cmd := child.Command(t.Context(), self(), "-test.run="+only, "-test.v="+flag.Lookup("test.v").Value.String())
	cmd.Env = append(os.Environ(), loopbackOnlyEnv+"=1")
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	if err := child.Start(cmd); err != nil {
		t.Fatalf("make a network namespace, for which this user must be allowed user namespaces: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("in its network namespace: %v", err)
	}
	return false
}

func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return fmt.Errorf("%s is already up, so this is no new network namespace", i.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
