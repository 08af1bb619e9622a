package guard

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Any binary that can start a guard can be one, a test's too. With so few imports this runs before the costly packages start up.
func init() {
	if len(os.Args) > 2 && os.Args[0] == name {
		os.Exit(guard(os.Args[1], os.Args[2:]))
	}
}

func guard(path string, argv []string) (code int) {
	if encoded, ok := os.LookupEnv(sandboxVariable); ok {
		var err error
		if path, err = enter(encoded, path); err != nil {
			fmt.Fprintln(os.Stderr, setupFailed+err.Error())
			return 127
		} else if path == "" {
			return 0 // It was only tried.
		}
	}
	// Orphans come to a subreaper, whichever session they have moved to.
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0) // Linux has had it since 3.4.
	syscall.CloseOnExec(lifeline)
	terms := make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	command, err := os.StartProcess(path, argv, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 127
	}
	go func() {
		for range terms {
			_ = command.Signal(syscall.SIGTERM)
		}
	}()
	go func() {
		_, _ = os.NewFile(lifeline, "lifeline").Read(make([]byte, 1))
		_ = syscall.Kill(-command.Pid, syscall.SIGKILL)
		killChildren()
	}()
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.ECHILD):
			return code
		case pid == command.Pid:
			code = status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			go killChildren()
		}
	}
}

// killChildren goes on until the guard exits, since each death may hand it more.
func killChildren() {
	if os.Getpid() == 1 { // It heads an image's processes, which may have no /proc.
		_ = syscall.Kill(-1, syscall.SIGKILL)
		return
	}
	for self := strconv.Itoa(os.Getpid()); ; time.Sleep(10 * time.Millisecond) {
		stats, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range stats {
			stat, _ := os.ReadFile(path)
			if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[1] == self {
				if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
		}
	}
}
