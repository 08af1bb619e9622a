package node

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podfs"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podlog"
	"github.com/tfjoblab/tfjoblab/internal/child"
)

const (
	oomMarker = "/.oom" // faketf leaves it before it kills itself

	maxMessageBytes  = 4096
	maxFallbackBytes = 2048
	maxFallbackLines = 80
)

// run is one start of a container.
type run struct {
	id          string
	pid         int
	clock       func() metav1.Time // the node's, which may be off
	started     metav1.Time
	began, over time.Time // by the true clock
	controlURL  string
	log         *podlog.Log
	ready       atomic.Bool

	send func(syscall.Signal)
	sent syscall.Signal

	done chan struct{}
	exit corev1.ContainerStateTerminated // set before done closes
}

func (n *Node) newRun() *run {
	return &run{
		id: "faketf://" + strings.ToLower(rand.Text()), clock: n.now, started: n.now(), began: time.Now(),
		log: &podlog.Log{}, done: make(chan struct{}),
	}
}

// signal sends each signal once, and none after SIGKILL.
func (r *run) signal(sig syscall.Signal) {
	if r.sent != sig && r.sent != syscall.SIGKILL && !r.ended() {
		r.sent = sig
		r.send(sig)
	}
}

func (r *run) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *run) end(code int, reason string) {
	if code == 0 {
		reason = "Completed"
	}
	r.exit.ExitCode, r.exit.Reason = int32(code), cmp.Or(reason, "Error")
	r.exit.ContainerID, r.exit.StartedAt, r.exit.FinishedAt = r.id, r.started, r.clock()
	r.over = time.Now()
	r.log.Close()
	close(r.done)
}

func (w *worker) launch(ctx context.Context, c *container) (*run, error) {
	crash := 0
	if c.trains {
		crash = ask(w.node, &w.node.crashCode, w.pod)
	}
	spec := c.spec(w.pod)
	vars, err := podenv.Variables(ctx, w.source(nil), w.subject(), spec)
	if err != nil {
		return nil, err
	}
	if w.node.opts.NoProcesses {
		return w.pretend(c, crash), nil
	}
	root, err := w.volumes.fs.Root(spec, vars)
	if err != nil {
		return nil, ownFault{err}
	}
	if c.trains && crash == 0 && w.node.opts.Program != nil {
		return w.launchProgram(spec, root, vars)
	}
	env := w.environment(c, vars, root)
	if crash != 0 {
		env[faketf.ScriptEnv] = faketf.Script{Strategy: faketf.Idle, Faults: []faketf.Fault{{Action: faketf.Exit, Code: crash}}}.String()
	}
	program := Program{Args: w.node.opts.Faketf, Dir: root}
	for name, value := range env {
		program.Env = append(program.Env, name+"="+value)
	}
	r, err := w.spawn(spec, root, program)
	if err != nil {
		return nil, ownFault{fmt.Errorf("start container %s: %w", c.name, err)}
	}
	r.controlURL = "http://" + net.JoinHostPort(w.ip, env[faketf.ControlPortEnv])
	w.watchReadiness(ctx, r, spec, env[faketf.ControlPortEnv])
	return r, nil
}

// launchProgram runs the caller's program, which has no control port to probe.
func (w *worker) launchProgram(spec *corev1.Container, root string, vars map[string]string) (*run, error) {
	env := map[string]string{"HOSTNAME": w.hostname()}
	maps.Copy(env, vars)
	env["FAKETF_ROOT"] = root
	w.node.callbacks.Lock()
	program, err := w.node.opts.Program(w.pod, env)
	w.node.callbacks.Unlock()
	var r *run
	if err == nil {
		r, err = w.spawn(spec, root, program)
	}
	if err != nil {
		return nil, ownFault{fmt.Errorf("start container %s: %w", spec.Name, err)}
	}
	r.ready.Store(true)
	return r, nil
}

// pretend is a run with no process behind it.
func (w *worker) pretend(c *container, crash int) *run {
	r := w.node.newRun()
	r.ready.Store(true)
	r.send = func(sig syscall.Signal) {
		if sig == syscall.SIGTERM && w.sigtermCode != nil {
			r.end(*w.sigtermCode, "")
		} else {
			r.end(128+int(sig), "")
		}
	}
	if c.role == initializer || crash != 0 {
		r.end(crash, "")
	}
	return r
}

func (w *worker) spawn(spec *corev1.Container, root string, program Program) (*run, error) {
	if len(program.Args) == 0 {
		return nil, errors.New("the program has no command line")
	}
	oom, messageFile := podfs.Below(root, oomMarker), podfs.Below(root, spec.TerminationMessagePath)
	_, _ = os.Remove(oom), os.Remove(messageFile) // left by the previous run, if at all

	n := w.node
	cmd := child.Command(context.Background(), program.Args[0], program.Args[1:]...)
	cmd.Dir, cmd.Env = program.Dir, append([]string{}, program.Env...) // nil would pass ours on
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	if err := child.Start(cmd); err != nil {
		return nil, errors.Join(err, output.Close())
	}

	r := n.newRun()
	r.pid = cmd.Process.Pid
	namespace, pod := w.pod.Namespace, w.pod.Name
	var (
		order             sync.Mutex // so that Stopped agrees with the order of the events
		signalled, exited bool
	)
	emit := func(event ProcessEvent) {
		order.Lock()
		defer order.Unlock()
		if exited {
			return
		}
		signalled, exited = signalled || event.Kind == ProcessSignalled, event.Kind == ProcessExited
		event.Namespace, event.Pod, event.PodUID, event.Container = namespace, pod, w.uid, spec.Name
		event.PID, event.Stopped = cmd.Process.Pid, signalled && exited
		n.emitProcess(event)
	}
	emit(ProcessEvent{Kind: ProcessStarted})
	r.send = func(sig syscall.Signal) {
		emit(ProcessEvent{Kind: ProcessSignalled, Signal: sig})
		_ = cmd.Process.Signal(sig) // fails only if it has just exited
	}
	go func() {
		defer output.Close()
		eachLine(output, func(text string) {
			line := LogLine{Time: time.Now(), Namespace: namespace, Pod: pod, PodUID: w.uid, Container: spec.Name, Text: text}
			r.log.Add(n.now().Time, text)
			n.emitLog(line)
		})
		_ = cmd.Wait() // the state says it all
		code, reason := cmd.ProcessState.ExitCode(), ""
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if _, err := os.Stat(oom); err == nil {
			reason = "OOMKilled"
		}
		r.exit.Message = terminationMessage(messageFile, spec.TerminationMessagePolicy, code, r.log)
		emit(ProcessEvent{Kind: ProcessExited, ExitCode: code})
		r.end(code, reason)
		w.wake()
	}()
	return r, nil
}

// eachLine splits a line that is longer than its buffer, as a container runtime does.
func eachLine(r io.Reader, yield func(string)) {
	reader := bufio.NewReaderSize(r, 16<<10)
	for {
		line, _, err := reader.ReadLine()
		if err != nil {
			return
		}
		yield(string(line))
	}
}

func terminationMessage(file string, policy corev1.TerminationMessagePolicy, code int, log *podlog.Log) string {
	data, _ := os.ReadFile(file) // most runs leave none
	text, limit := string(data), maxMessageBytes
	if text == "" && code != 0 && policy == corev1.TerminationMessageFallbackToLogsOnError {
		var tail strings.Builder
		_ = log.Copy(context.Background(), &tail, podlog.Query{Tail: new(maxFallbackLines)}) // a Builder never fails
		text, limit = tail.String(), maxFallbackBytes
	}
	return strings.ToValidUTF8(text[max(0, len(text)-limit):], "")
}
