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

	"github.com/tfjoblab/tfjoblab/internal/child"
)

// Options configures a node. Only Faketf is required.
//
// The callbacks run one at a time, and the node waits for them: they must not call the node.
type Options struct {
	// Name defaults to one made from Namespace, which confines the node; empty serves all.
	// Dir holds the volumes, and defaults to a temporary folder.
	Name, Namespace, Dir string
	// Faketf is the command line of a program that calls faketf.Main. The node never runs a manifest's command.
	Faketf []string
	// NoProcesses makes pods report Running with nothing behind them, until Finish.
	NoProcesses bool
	// Capacity limits the resources that it lists, "pods" among them. All others are unlimited.
	Capacity corev1.ResourceList
	// HoldGangs keeps each PodGroup waiting until AdmitGang.
	HoldGangs bool
	// NoScheduler leaves pods and PodGroups to a scheduler that the caller runs. Hold and AdmitGang then do nothing.
	NoScheduler bool
	// VolumeLag delays updates of mounted files. They are always fresh when a pod starts.
	VolumeLag time.Duration
	// RestartBackoff stands for a kubelet's 10 s of CrashLoopBackOff, and defaults to 200 ms.
	RestartBackoff time.Duration
	// LossDelay is how long Lose waits between killing a pod's processes and showing that. Kubernetes takes 50 s.
	LossDelay time.Duration
	// UsageResolution is how often the usage in metrics.k8s.io is renewed, and defaults to a second.
	UsageResolution time.Duration
	// Env holds default variables for the container that trains: "tensorflow", or else the first.
	Env map[string]string
	// SharedPath is a path at which all containers of a namespace see one folder, mounted or not.
	SharedPath string
	// OnProcess hears of a start or an exit before the pod's status shows it.
	OnProcess func(ProcessEvent)
	// OnLog hears every line that a container writes.
	OnLog func(LogLine)
	// OnStandIn makes the node run manifests that were written for another cluster. A missing
	// ConfigMap, Secret, key, claim or node is reported once and counts as empty; every image
	// pulls; and a readiness probe passes unless it asks faketf's control port.
	OnStandIn func(StandIn)
	// CheckImages keeps an image under .invalid from starting, with OnStandIn too.
	CheckImages bool
	// Program is asked at each start of the container that trains what to run in place of faketf. env holds all the
	// container's variables, HOSTNAME, and FAKETF_ROOT, the folder below which its volumes are. No probe is run.
	Program func(pod *corev1.Pod, env map[string]string) (Program, error)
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
