package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/guard"
	"github.com/tfjoblab/tfjoblab/internal/child"
)

// process is one run of an Operator.
type process struct {
	pid  int
	kill context.CancelFunc
	// terminate sends SIGTERM.
	terminate func() error
	// done is closed once ending or lost is set.
	done   chan struct{}
	ending string
	lost   error
}

func (p *process) over() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (o *Operator) run() (*process, error) {
	log, err := os.OpenFile(o.Log(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	earlier, _ := log.Seek(0, io.SeekEnd) // At worst an earlier run's panic is shown.
	ctx, kill := context.WithCancel(context.Background())
	p, start := &process{kill: kill, done: make(chan struct{})}, o.startProcess
	if image := o.build.Target.Image; image != nil && image.InEngine != "" {
		start = o.startContainer
	}
	wait, err := start(ctx, p, log)
	if err != nil {
		kill()
		return nil, errors.Join(err, log.Close())
	}
	go func() {
		defer close(p.done)
		defer log.Close()
		wait()
		if ctx.Err() == nil {
			output, _ := io.ReadAll(io.NewSectionReader(log, earlier, 1<<30))
			p.ending = strings.TrimSuffix(p.ending+": "+site.LastWords(output), ": ")
			p.lost = cmp.Or(p.lost, guard.SetupFailure(output))
		}
	}()
	return p, nil
}

func (o *Operator) startProcess(ctx context.Context, p *process, log *os.File) (_ func(), err error) {
	argv, dir, t := o.instance.Command, o.instance.Dir, o.build.Target
	sandbox := guard.Sandbox{Mounts: o.instance.Mounts}
	if t.Image != nil {
		sandbox.Root, sandbox.Shared, dir = o.build.imageRoot(), dir, cmp.Or(t.Image.Config.WorkingDir, "/")
		program := t.Entrypoint
		if len(program) == 0 {
			program = t.Image.Program()
		}
		argv = slices.Concat(program, argv)
	}
	cmd := &exec.Cmd{Path: argv[0], Args: argv}
	bare := o.options.Bare && !o.build.Sandboxed
	if bare {
		cmd = child.Command(ctx, argv[0], argv[1:]...)
	}
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = o.instance.Env, dir, log, log
	wait := cmd.Wait
	switch {
	case bare:
		err = child.Start(cmd)
	case o.build.Sandboxed:
		wait, err = sandbox.Start(ctx, cmd)
	default:
		wait, err = guard.Start(ctx, cmd)
	}
	if err != nil {
		return nil, err
	}
	p.pid, p.terminate = cmd.Process.Pid, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return func() {
		_ = wait() // ProcessState says the same.
		p.ending = cmd.ProcessState.String()
	}, nil
}

func (o *Operator) startContainer(ctx context.Context, p *process, log *os.File) (wait func(), err error) {
	if i, t := o.instance, o.build.Target; o.container == nil {
		o.container, err = docker.Create(docker.Spec{
			Image: t.Image.InEngine, Entrypoint: t.Entrypoint, Args: i.Command, Env: i.Env, Dir: i.Dir, ReadOnly: i.Mounts,
		})
		if err != nil {
			return nil, err
		}
	}
	p.terminate = o.container.Terminate
	exited, err := o.container.Start(ctx, log)
	return func() {
		if code, err := exited(); err != nil {
			p.lost = fmt.Errorf("the engine lost the operator's container: %w", err)
		} else {
			p.ending = fmt.Sprint("exit status ", code)
		}
	}, err
}
