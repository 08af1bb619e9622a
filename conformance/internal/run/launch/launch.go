// Package launch stands between the node and a user's own program. It is to that program what a container is:
// all its processes end together, and faults that faketf would play in itself can be played on it.
package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/guard"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	// ordersFile, in the container's folder, holds faults as lines of JSON. Unlike a signal, it waits until the launcher is up.
	ordersFile = ".orders"
	// oomMarker is how the node tells the out-of-memory killer from any other SIGKILL.
	oomMarker = ".oom"
)

// Main is the launcher. Its arguments are the container's folder and the program's command line.
func Main(args []string) int {
	if len(args) < 2 {
		return 2
	}
	return launch(args[0], args[1:])
}

// Command returns the command line that launches a program in the container whose folder is root. It forgets the orders of earlier starts.
func Command(root string, program []string) ([]string, error) {
	self, err := os.Executable()
	args := slices.Concat(role.Command(self, role.Launcher), []string{root}, program)
	return args, errors.Join(err, os.WriteFile(filepath.Join(root, ordersFile), nil, 0o600))
}

// Order plays a fault on the program, or before it if that has not started.
func Order(root string, fault faketf.Fault) error {
	file, err := os.OpenFile(filepath.Join(root, ordersFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(fault), file.Close())
}

type launcher struct {
	root string
	// taken counts the bytes of the orders that have been played.
	taken          int
	guard          *os.Process
	ignoresSIGTERM bool
	startAt        time.Time
}

func launch(root string, program []string) int {
	l := &launcher{root: root}
	terms, ended := make(chan os.Signal, 1), make(chan int)
	signal.Notify(terms, syscall.SIGTERM)
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	for ticks := time.Tick(10 * time.Millisecond); ; {
		if code, exits := l.playOrders(); exits {
			kill()
			if l.guard != nil {
				<-ended
			}
			return code
		}
		if l.guard == nil && !time.Now().Before(l.startAt) {
			if err := l.start(ctx, program, ended); err != nil {
				fmt.Println(err)
				return 127
			}
		}
		select {
		case code := <-ended:
			return code
		case <-terms:
			if !l.ignoresSIGTERM && l.guard == nil {
				return 128 + int(syscall.SIGTERM)
			} else if !l.ignoresSIGTERM {
				_ = l.guard.Signal(syscall.SIGTERM) // It may have just ended.
			}
		case <-ticks:
		}
	}
}

func (l *launcher) start(ctx context.Context, program []string, ended chan<- int) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	cmd := exec.Command(program[0], program[1:]...)
	cmd.Stdout, cmd.Stderr = input, input
	wait, err := guard.Start(ctx, cmd)
	if err != nil {
		return err
	}
	l.guard = cmd.Process
	go func() {
		relay(output)
		_ = wait() // The state says it all.
		ended <- cmd.ProcessState.ExitCode()
	}()
	return nil
}

// relay ends a line that has been left open for a while, as a progress bar's is. The node hears only of whole lines.
func relay(output *os.File) {
	var due time.Time
	for chunk := make([]byte, 32<<10); ; {
		_ = output.SetReadDeadline(due) // A pipe has deadlines.
		n, err := output.Read(chunk)
		_, _ = os.Stdout.Write(chunk[:n]) // If the node is gone, so is this process soon.
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			fmt.Println()
			due = time.Time{}
		case err != nil:
			return
		case chunk[n-1] == '\n':
			due = time.Time{}
		case due.IsZero() || bytes.Contains(chunk[:n], []byte("\n")):
			due = time.Now().Add(2 * time.Second)
		}
	}
}

// playOrders plays the orders that are new, in faketf's words.
func (l *launcher) playOrders() (code int, exits bool) {
	orders, _ := os.ReadFile(filepath.Join(l.root, ordersFile)) // The folder goes with the pod.
	for line := range bytes.Lines(orders[min(l.taken, len(orders)):]) {
		var fault faketf.Fault
		if line[len(line)-1] != '\n' || json.Unmarshal(line, &fault) != nil {
			break // It is being written.
		}
		l.taken += len(line)
		switch fault.Action {
		case faketf.Exit:
			fmt.Println("fault: exiting with code", fault.Code)
			return fault.Code, true
		case faketf.OOMKill:
			_ = os.WriteFile(filepath.Join(l.root, oomMarker), nil, 0o600) // Without it the reason is only Error.
			return 128 + int(syscall.SIGKILL), true
		case faketf.IgnoreSIGTERM:
			l.ignoresSIGTERM = true
		case faketf.Hang:
			fmt.Println("fault: hanging")
			l.pause(100 * 365 * 24 * time.Hour)
		case faketf.SlowStart:
			fmt.Println("fault: pausing for", time.Duration(fault.Delay))
			l.pause(time.Duration(fault.Delay))
		}
	}
	return 0, false
}

func (l *launcher) pause(d time.Duration) {
	if l.guard == nil {
		l.startAt = time.Now().Add(d)
		return
	}
	signalGroup(l.guard.Pid, syscall.SIGSTOP)
	time.AfterFunc(d, func() { signalGroup(l.guard.Pid, syscall.SIGCONT) })
}

// signalGroup reaches the program, which is the guard's child and leads a process group.
func signalGroup(guard int, sig syscall.Signal) {
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PPID == guard && stat.PGRP == stat.PID {
			_ = syscall.Kill(-stat.PID, sig) // It may have just ended.
		}
	}
}
