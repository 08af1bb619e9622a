package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/child"
)

const (
	startLimit   = 3 * time.Minute // generous: only a starved machine comes near it
	pollInterval = 25 * time.Millisecond
)

// component is one running program of the control plane.
type component struct {
	name    string
	log     string
	kill    context.CancelFunc
	stopped atomic.Bool
	exited  chan struct{}
	state   *os.ProcessState // set before exited closes
}

func (c *ControlPlane) launch(name string, argv ...string) (*component, error) {
	// The child's working folder is not ours, so a relative path would change its meaning.
	path, err := exec.LookPath(argv[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	log, err := os.OpenFile(filepath.Join(c.logDir, name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	ctx, kill := context.WithCancel(context.Background())
	cmd := child.Command(ctx, path, argv[1:]...)
	cmd.Dir = c.dir.Path
	cmd.Stdout, cmd.Stderr = log, log
	// Memory for CPU: these heaps are small, and collecting them is much of the start-up.
	cmd.Env = append([]string{"GOGC=400", "GOMEMLIMIT=1500MiB"}, os.Environ()...)
	if err := child.Start(cmd); err != nil {
		kill()
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	p := &component{name: name, log: log.Name(), kill: kill, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the state says it all
		p.state = cmd.ProcessState
		close(p.exited)
	}()
	return p, nil
}

// stop kills at once: there is no state worth a graceful end.
func (p *component) stop() {
	if p == nil {
		return
	}
	p.stopped.Store(true)
	p.kill()
	<-p.exited
}

// err is non-nil if the program ended by itself.
func (p *component) err() error {
	if p == nil || p.stopped.Load() {
		return nil
	}
	select {
	case <-p.exited:
		return fmt.Errorf("%s ended (%s); %s", p.name, p.state, p.logTail())
	default:
		return nil
	}
}

func (p *component) logTail() string {
	data, err := os.ReadFile(p.log)
	if err != nil {
		return "its log is unreadable: " + err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return "the end of its log:\n" + strings.Join(lines[max(0, len(lines)-15):], "\n")
}

// await polls until ready returns nil. It gives up at once if any component has died.
func (c *ControlPlane) await(ctx context.Context, p *component, what string, ready func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(limited, 10*time.Second)
		last := ready(attempt)
		cancelAttempt()
		if last == nil {
			return nil
		}
		if err := errors.Join(c.Err(), ctx.Err()); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		if limited.Err() != nil {
			return fmt.Errorf("waited %s for %s: %w; %s", startLimit, what, last, p.logTail())
		}
		time.Sleep(pollInterval)
	}
}
