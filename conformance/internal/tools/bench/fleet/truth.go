package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// recent is how long a line of progress counts as work. faketf writes one at least every second.
const recent = 2 * time.Second

// pausing begins the line with which faketf announces a pause. In these scripts a pause stands for work.
const pausing = "fault: pausing"

var evaluator = replica{"evaluator", 0}

// job is what has truly happened to a plan, as told by its processes and never by the operator.
type job struct {
	plan
	namespace string
	badNode   string

	processes []*process
	// models has one entry for each model that the job must train, under the replica that reports its result.
	models    map[string]*model
	evaluated bool
	uploaded  sets.Set[string]
	// workedAt is when a pod was last of use, counted from the first arrival.
	workedAt time.Duration
	// taken counts the steps, the repeated ones too.
	taken int
	// struck counts the incidents so far, and hit holds their pods.
	struck int
	hit    sets.Set[types.UID]
	// lost holds the pods whose nodes are gone, and which therefore hold no room.
	lost sets.Set[types.UID]
	// aiming says that an incident is under way.
	aiming bool
}

type model struct {
	step     int
	complete bool
}

type process struct {
	pod                types.UID
	replica, container string
	started, worked    time.Time
	// computing is true from the announcement of silent work until the next line.
	computing bool
	uploading bool
	ended     time.Time
	signalled bool
	// cutShort is when it was first signalled, if it was at work.
	cutShort time.Time
}

func newJob(p plan, namespace string) *job {
	j := &job{
		plan: p, namespace: namespace, models: map[string]*model{},
		uploaded: sets.New[string](), hit: sets.New[types.UID](), lost: sets.New[types.UID](),
	}
	for _, r := range p.members() {
		if r == p.leader() || p.shape == independent {
			j.models[r.String()] = &model{}
		}
	}
	return j
}

func (j *job) podName(r replica) string { return j.name + "-" + r.String() }

// latest returns the last process of a container, or nil.
func (j *job) latest(pod types.UID, container string) *process {
	for _, p := range slices.Backward(j.processes) {
		if p.pod == pod && p.container == container {
			return p
		}
	}
	return nil
}

func (j *job) trained() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(j.models)), func(m *model) bool { return !m.complete })
}

// works reports work that would be lost with the process.
func (j *job) works(p *process, now time.Time) bool {
	switch {
	case !p.ended.IsZero():
		return false
	case p.uploading:
		return true
	case j.trained():
		return p.replica == evaluator.String() && p.container == trainer && !j.evaluated
	}
	return p.computing || now.Sub(p.worked) < recent
}

// needs reports whether a pod is of use. Until the training is over, all are while any works.
func (j *job) needs(pod types.UID, now time.Time) bool {
	return slices.ContainsFunc(j.processes, func(p *process) bool { return (p.pod == pod || !j.trained()) && j.works(p, now) })
}

func (j *job) see(event emulator.ProcessEvent) {
	p := j.latest(event.PodUID, event.Container)
	switch event.Kind {
	case emulator.ProcessStarted:
		name := strings.TrimPrefix(event.Pod, j.name+"-")
		j.processes = append(j.processes, &process{pod: event.PodUID, replica: name, container: event.Container, started: event.Time})
	case emulator.ProcessSignalled:
		if !p.signalled && j.works(p, event.Time) && !j.hit.Has(p.pod) {
			p.cutShort = event.Time
		}
		p.signalled = true
	case emulator.ProcessExited:
		p.ended = event.Time
		switch {
		case event.Stopped:
		case event.ExitCode > 128:
			j.strike(p.pod)
		case event.ExitCode == 0 && p.uploading:
			j.uploaded.Insert(p.replica)
		}
	}
}

// strike notes a trouble that the pod has met by itself.
func (j *job) strike(pod types.UID) {
	j.struck = len(j.incidents)
	j.hit.Insert(pod)
}

func (j *job) read(line emulator.LogLine) {
	p := j.latest(line.PodUID, line.Container)
	if p.container != trainer {
		p.uploading = p.uploading || strings.HasPrefix(line.Text, pausing)
		return
	}
	var step int
	says := func(format string) bool {
		_, err := fmt.Sscanf(line.Text, format, &step)
		return err == nil
	}
	p.computing = strings.HasPrefix(line.Text, pausing)
	result, noResult := faketf.ReadResult([]byte(line.Text))
	switch {
	case says("training at step %d"):
		p.worked = line.Time
		if m := j.witnessedBy(p.replica); m != nil {
			j.advance(m, step)
		}
	case says("evaluated step %d"):
		j.evaluated = j.evaluated || step == j.steps
	case line.Text == "fault: hanging", says("fault: exiting with code %d"):
		j.strike(p.pod)
	case noResult == nil:
		m := j.models[p.replica]
		j.advance(m, result.Steps)
		m.complete = result.Value == faketf.ExpectedValue(j.steps)
		if j.trouble == hangAtEnd && j.struck == 0 {
			j.strike(p.pod)
		}
	}
}

// witnessedBy returns the model whose steps are counted from a replica's log. A server also sees those taken without the chief.
func (j *job) witnessedBy(name string) *model {
	switch {
	case j.servers == 0:
		return j.models[name]
	case name == "ps-0":
		return j.models[j.leader().String()]
	}
	return nil
}

func (j *job) advance(m *model, step int) {
	// A late gradient is a step behind. Anything earlier means that the training has gone back to a checkpoint.
	if step < m.step-1 {
		m.step = step - step%checkpointEvery
	}
	j.taken += max(0, step-m.step)
	m.step = max(m.step, step)
}

// Outcome is what became of a job.
type Outcome string

// The outcomes.
const (
	Right         Outcome = "ends as it should"
	wrongSuccess  Outcome = "wrongly Succeeded"
	wrongFailure  Outcome = "wrongly Failed"
	neverEnds     Outcome = "never ended"
	afterworkLost Outcome = "Succeeded without its evaluation or upload"
)

// Misses are all the outcomes but Right.
var Misses = []Outcome{wrongSuccess, afterworkLost, wrongFailure, neverEnds}

// verdict is what the operator says of a job.
type verdict struct {
	Succeeded bool   `json:"succeeded"`
	Failed    bool   `json:"failed"`
	Message   string `json:"message"`
}

// mayFail is true if the program is wrong, or if its own process dies or hangs and its owner has asked for no retry.
func (j *job) mayFail() bool {
	own := slices.Contains([]trouble{crashingNode, memoryKill, lowLimit, hang, hangAtEnd}, j.trouble)
	return j.struck > 0 && (j.trouble == bug || own && j.restartPolicy == "Never")
}

func (j *job) outcome(v verdict) Outcome {
	switch {
	case v.Succeeded && !j.trained():
		return wrongSuccess
	case v.Failed && (v.Succeeded || !j.mayFail()):
		return wrongFailure
	case v.Failed:
		return Right
	case !v.Succeeded:
		return neverEnds
	case j.evaluator && !j.evaluated, j.sidecar == uploader && !j.uploaded.Has(j.leader().String()):
		return afterworkLost
	}
	return Right
}

// stoppedAtWork leaves out the containers that were stopped for the job's failure, or to restart all of a troubled job.
func (j *job) stoppedAtWork(v verdict) (stopped []*process) {
	for _, p := range j.processes {
		if !p.cutShort.IsZero() && !v.Failed && (j.struck == 0 || !j.allRestartedAround(p.cutShort)) {
			stopped = append(stopped, p)
		}
	}
	return stopped
}

// allRestartedAround reports whether each member that ran at a moment was started again afterwards.
func (j *job) allRestartedAround(moment time.Time) bool {
	ran, again := sets.New[string](), sets.New[string]()
	for _, p := range j.processes {
		switch {
		case p.container != trainer || p.replica == evaluator.String():
		case p.started.After(moment):
			again.Insert(p.replica)
		case p.ended.IsZero() || p.ended.After(moment):
			ran.Insert(p.replica)
		}
	}
	return again.Len() > 0 && again.IsSuperset(ran)
}
