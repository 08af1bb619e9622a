package node

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/emulator/internal/child"
)

// Options mirrors emulator.NodeOptions, which documents the fields.
type Options struct {
	Name, Namespace, Dir string
	Faketf               []string
	NoProcesses          bool
	Capacity             corev1.ResourceList
	HoldGangs            bool
	NoScheduler          bool
	VolumeLag            time.Duration
	RestartBackoff       time.Duration
	UsageResolution      time.Duration
	Env                  map[string]string
	SharedPath           string
	OnProcess            func(ProcessEvent)
	OnLog                func(LogLine)
	OnStandIn            func(StandIn)
	CheckImages          bool
	Program              func(*corev1.Pod, map[string]string) (Program, error)
}

// Program is what a node runs in place of faketf.
type Program struct {
	// Args begins with the program's path. Env is its whole environment, as NAME=value.
	Args, Env []string
	Dir       string
}

func (o Options) complete() (Options, error) {
	o.Name = cmp.Or(o.Name, "node-"+cmp.Or(o.Namespace, "local"))
	o.RestartBackoff = cmp.Or(o.RestartBackoff, 200*time.Millisecond)
	o.UsageResolution = cmp.Or(o.UsageResolution, time.Second)
	if o.VolumeLag < 0 || o.RestartBackoff < 0 || o.UsageResolution < 0 {
		return o, errors.New("VolumeLag, RestartBackoff and UsageResolution must not be negative")
	}
	if o.NoProcesses {
		return o, nil
	}
	if len(o.Faketf) == 0 {
		return o, errors.New("the option Faketf is empty: it must name a program that calls faketf.Main")
	}
	path, err := child.Find(o.Faketf[0])
	if err != nil {
		return o, fmt.Errorf("find faketf: %w", err)
	}
	o.Faketf = slices.Concat([]string{path}, o.Faketf[1:])
	if o.Dir != "" {
		o.Dir, err = filepath.Abs(o.Dir)
	}
	return o, err
}

// ProcessEventKind says what happened to a process.
type ProcessEventKind string

// The kinds of ProcessEvent.
const (
	ProcessStarted   ProcessEventKind = "Started"
	ProcessSignalled ProcessEventKind = "Signalled"
	ProcessExited    ProcessEventKind = "Exited"
)

// ProcessEvent is a step in the life of a container's process.
type ProcessEvent struct {
	Time           time.Time
	Namespace, Pod string
	PodUID         types.UID
	Container      string
	PID            int
	Kind           ProcessEventKind
	// Signal is set for ProcessSignalled.
	Signal syscall.Signal
	// ExitCode is set for ProcessExited. Death by a signal is 128 plus its number.
	ExitCode int
	// Stopped is set for ProcessExited if the node had signalled the process. Its code is then no result.
	Stopped bool
}

// LogLine is one line of a container's output, without the newline.
type LogLine struct {
	Time           time.Time
	Namespace, Pod string
	PodUID         types.UID
	Container      string
	Text           string
}

// StandIn names something that a pod refers to and the cluster lacks.
type StandIn struct {
	// Kind is ConfigMap, Secret, PersistentVolumeClaim or Node.
	Kind, Namespace, Name string
	// Key is set if the object exists but lacks this key.
	Key string
}
