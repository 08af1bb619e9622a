// Package dump reads what a user has of a cluster, or the cluster itself, and sorts it by TFJob.
package dump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Limits, which docs/formats.md states.
const (
	maxFileBytes   = 4 << 30
	maxObjectBytes = 8 << 20
	maxObjects     = 2_000_000
	maxTextLines   = 1_000_000
	maxTextBytes   = 256 << 20
)

// These stand for names that the input does not give, in findings and in the commands that they suggest.
const (
	UnnamedJob = "JOB"
	UnnamedPod = "POD"
)

// Dump is a cluster at one moment.
type Dump struct {
	// Jobs are in the order of their namespaces and names.
	Jobs []*Job
	// Now is when the dump was taken if Dated, and else the latest time that it bears out.
	Now   time.Time
	Dated bool
	// Operators are the pods, and Leases the leases, whose names are those of a known TFJob operator.
	Operators []*Pod
	Leases    []*Lease
	// OperatorErrors are lines in which an operator, or the way to its webhook, fails.
	OperatorErrors []string
	// Notes say what was read and could not be used.
	Notes []string

	covered map[key]bool
}

// Covers reports whether all objects of a kind were asked for in a namespace, so that a missing one does not exist.
// An empty list leaves no trace in a file, so there it takes an item of that kind.
func (d *Dump) Covers(kind, namespace string) bool {
	return d.covered[key{namespace, kind}] || d.covered[key{everywhere, kind}]
}

const everywhere = "*"

type key struct{ namespace, name string }

func (k key) compare(other key) int {
	return cmp.Or(strings.Compare(k.namespace, other.namespace), strings.Compare(k.name, other.name))
}

func sortedKeys[T any](m map[key]T) []key { return slices.SortedFunc(maps.Keys(m), key.compare) }

func (i *Identity) identity() *Identity { return i }

func (i *Identity) key() key { return key{i.Namespace, i.Name} }

func (j *Job) identity() *Identity { return &j.Metadata.Identity }

// Lint returns the errors in a TFJob, given as JSON.
type Lint func(job []byte) []string

// Builder gathers objects from several sources.
type Builder struct {
	*store
	filled bool
}

// NewBuilder returns an empty one. With no lint, jobs are taken for valid.
func NewBuilder(lint Lint) *Builder { return &Builder{store: newStore(lint)} }

// store holds what has been read. Each file has one of its own, so that a file which is cut off leaves nothing behind.
type store struct {
	lint    Lint
	mu      sync.Mutex
	objects int
	// listed is true while an item of a list is kept, and excerpt while an object from among other text is.
	listed, excerpt bool
	clock

	jobs map[key]*Job
	// parts are what is less than a stored job: descriptions, rows, fragments and manifests.
	parts           []*Job
	pods, operators map[key]*Pod
	groups          map[key]*PodGroup
	workloads       map[key]*Workload
	attempts        map[key]*Attempts
	leases          map[key]*Lease
	services        map[key]bool
	usage           map[key]usage
	events          map[key]*Event
	logs            map[logKey]*Log
	covered         map[key]bool
	notes           []string
}

func newStore(lint Lint) *store {
	return &store{
		lint: lint, jobs: map[key]*Job{}, pods: map[key]*Pod{}, operators: map[key]*Pod{}, groups: map[key]*PodGroup{},
		workloads: map[key]*Workload{}, leases: map[key]*Lease{}, services: map[key]bool{}, usage: map[key]usage{},
		events: map[key]*Event{}, logs: map[logKey]*Log{}, covered: map[key]bool{}, attempts: map[key]*Attempts{},
	}
}

func (s *store) count() error {
	if s.objects++; s.objects > maxObjects {
		return fmt.Errorf("the input is past the limit of %d objects; take one namespace at a time", maxObjects)
	}
	return nil
}

func (s *store) cover(kind, namespace string) {
	if s.listed {
		s.covered[key{namespace, kind}] = true
	}
}

func (s *store) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// absorb takes over all that a file has given.
func (s *store) absorb(file *store) {
	s.objects, s.parts, s.notes = file.objects, append(s.parts, file.parts...), append(s.notes, file.notes...)
	s.clock.absorb(file.clock)
	keepAll(s.jobs, file.jobs)
	keepAll(s.operators, file.operators)
	keepAll(s.groups, file.groups)
	keepAll(s.workloads, file.workloads)
	keepAll(s.attempts, file.attempts)
	keepAll(s.leases, file.leases)
	for _, p := range file.pods {
		s.keepPod(p)
	}
	for at, e := range file.events {
		s.keepEvent(at, e)
	}
	for at, log := range file.logs {
		if old := s.logs[at]; old == nil || !log.Last.Time.Before(old.Last.Time) {
			s.logs[at] = log.after(old)
		}
	}
	maps.Copy(s.services, file.services)
	maps.Copy(s.usage, file.usage)
	maps.Copy(s.covered, file.covered)
}

type identified interface{ identity() *Identity }

// keepNewer settles an object that was read twice. A stored one counts for more than a pasted one, which has no version.
func keepNewer[T identified](all map[key]T, object T) {
	version := func(o T) uint64 {
		n, _ := strconv.ParseUint(o.identity().ResourceVersion, 10, 64)
		return n
	}
	at := object.identity().key()
	if old, ok := all[at]; !ok || version(object) >= version(old) {
		all[at] = object
	}
}

func keepAll[T identified](all, more map[key]T) {
	for _, object := range more {
		keepNewer(all, object)
	}
}

func (s *store) keepPod(p *Pod) {
	_, p.Replica = ReplicaOf(p.Name)
	switch old := s.pods[p.key()]; {
	case p.job == "" && operatorName.MatchString(p.Name):
		keepNewer(s.operators, p)
	case p.job == "", old != nil && p.Row && !old.Row:
	default:
		keepNewer(s.pods, p)
	}
}

func (s *store) keepEvent(at key, e *Event) {
	if old, ok := s.events[at]; !ok || e.Count > old.Count {
		s.events[at] = e
	}
}

// keepPastedEvent keeps an event that has no name of its own.
func (s *store) keepPastedEvent(e *Event) {
	e.pasted = true
	if e.telling() {
		s.keepEvent(key{e.namespace, e.About.Name + " " + e.Reason + " " + e.Message}, e)
	}
}

// ReplicaOf splits a name of the form JOB-ROLE-INDEX, which every operator gives its pods and Services. The job is "" for any other.
func ReplicaOf(name string) (job string, replica tfjob.Replica) {
	role, index, ok := history.ReplicaOf(name)
	replica = tfjob.Replica{Role: role, Index: index}
	if job, cut := strings.CutSuffix(name, "-"+replica.String()); ok && cut && tfjob.RoleKeys[role] != "" {
		return job, replica
	}
	return "", tfjob.Replica{}
}

func jobOf(replica string) string {
	job, _ := ReplicaOf(replica)
	return job
}
