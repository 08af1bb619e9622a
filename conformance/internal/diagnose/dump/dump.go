// Package dump reads what kubectl printed of a cluster, or the cluster itself, and sorts it by TFJob.
package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Limits, which docs/formats.md states.
const (
	maxFileBytes   = 4 << 30
	maxObjectBytes = 8 << 20
	maxObjects     = 2_000_000
)

// Dump is a cluster at one moment.
type Dump struct {
	// Jobs are in the order of their namespaces and names.
	Jobs []*Job
	// Latest is the latest time in the dump, so it was taken no earlier.
	Latest time.Time
	// Operators are the pods, and Leases the leases, whose names are those of a known TFJob operator.
	Operators []*Pod
	Leases    []*Lease
	// Notes say what was read and could not be used.
	Notes []string

	// seen holds, with a namespace, the kinds that were in files and the resources that were listed in a cluster.
	seen map[key]bool
}

// Covers reports whether a kind is known to have been asked for in a namespace.
// An empty list leaves no trace in a file, so there it takes an object of that kind.
func (d *Dump) Covers(kind, namespace string) bool {
	resource := strings.ToLower(kind) + "s"
	return d.seen[key{namespace, kind}] || d.seen[key{namespace, resource}] || d.seen[key{"", resource}]
}

type key struct{ namespace, name string }

func (m *Meta) key() key { return key{m.Namespace, m.Name} }

// Builder gathers objects from several sources.
type Builder struct {
	mu        sync.Mutex
	dump      Dump
	objects   int
	jobs      map[key]*Job
	pods      map[key]*Pod
	operators map[key]*Pod
	groups    map[key]*PodGroup
	leases    map[key]*Lease
	services  map[key]bool
	events    map[key]*Event
	logs      map[string]*Log
}

// NewBuilder returns an empty one.
func NewBuilder() *Builder {
	return &Builder{
		dump: Dump{seen: map[key]bool{}}, jobs: map[key]*Job{}, pods: map[key]*Pod{}, operators: map[key]*Pod{}, groups: map[key]*PodGroup{},
		leases: map[key]*Lease{}, services: map[key]bool{}, events: map[key]*Event{}, logs: map[string]*Log{},
	}
}

var errNoObject = errors.New("this is no Kubernetes object, since it has no kind")

// add takes one object as JSON. An item of a typed list may leave its kind to the list. It is safe for concurrent use.
func (b *Builder) add(data []byte, itemKind string) error {
	kind := cmp.Or(kindOf(data), itemKind)
	var meta *Meta
	var last time.Time
	var keep func()
	var err error
	switch kind {
	case "":
		return errNoObject
	case "TFJob":
		j := &Job{}
		err = j.decode(data)
		meta, last, keep = &j.Metadata, j.LastChange(), func() { keepNewer(b.jobs, j, func(j *Job) *Meta { return &j.Metadata }) }
	case "Pod":
		p := &Pod{}
		err = json.Unmarshal(data, p)
		meta, last, keep = &p.Metadata, p.LastChange(), func() { b.keepPod(p) }
	case "PodGroup":
		g := &PodGroup{}
		err = json.Unmarshal(data, g)
		meta, last, keep = &g.Metadata, g.Status.Conditions.latest().Time, func() { keepNewer(b.groups, g, func(g *PodGroup) *Meta { return &g.Metadata }) }
	case "Event":
		var w wireEvent
		err = json.Unmarshal(data, &w)
		e := w.event()
		meta, last, keep = &w.Metadata, e.Last, func() { b.keepEvent(w.Metadata.key(), e) }
	case "Lease":
		l := &Lease{}
		err = json.Unmarshal(data, l)
		meta, last, keep = &l.Metadata, l.Spec.RenewTime.Time, func() {
			if operatorName.MatchString(l.Metadata.Name) {
				keepNewer(b.leases, l, func(l *Lease) *Meta { return &l.Metadata })
			}
		}
	default:
		var other struct{ Metadata Meta }
		_ = json.Unmarshal(data, &other) // Of other kinds only the name and the time matter.
		meta, keep = &other.Metadata, func() {
			if kind == "Service" {
				b.services[meta.key()] = true
			}
		}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("in the %s %s, %s cannot be a %s", kind, meta.Name, wrong.Field, wrong.Value)
	} else if err != nil {
		return err
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.objects++; b.objects > maxObjects {
		return fmt.Errorf("the dump is past the limit of %d objects; take one namespace at a time", maxObjects)
	}
	b.dump.seen[key{meta.Namespace, kind}] = true
	b.dump.Latest = latest(Time{b.dump.Latest}, Time{last}, meta.CreationTimestamp)
	keep()
	return nil
}

// kindOf stops at the key, which kubectl puts near the start, and so spares a pass over the object.
func kindOf(data []byte) (kind string) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return ""
	}
	for decoder.More() {
		name, _ := decoder.Token()
		if name == "kind" {
			_ = decoder.Decode(&kind) // Anything but a string is no kind.
			return kind
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return ""
}

func (j *Job) decode(data []byte) error {
	// Some CRDs admit a job with a wrong type, and such a job is a cause to report.
	err := json.Unmarshal(data, j)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		j.Unreadable, err = fmt.Sprintf("%s is a %s", wrong.Field, wrong.Value), nil
	}
	if err == nil && j.Metadata.CreationTimestamp.IsZero() && j.Metadata.UID == "" && len(j.Status.Conditions) == 0 {
		err = fmt.Errorf("the TFJob %s is a manifest that no cluster has stored; check it with `tfjoblab lint`, or play it with `tfjoblab run`", j.Metadata.Name)
	}
	// Builds that never had runPolicy keep these fields under spec, and the others drop them there.
	nested, flat := &j.Spec.Policy, j.Spec.RunPolicy
	nested.CleanPodPolicy, nested.Suspend = cmp.Or(nested.CleanPodPolicy, flat.CleanPodPolicy), nested.Suspend || flat.Suspend
	nested.TTL, nested.Deadline = cmp.Or(nested.TTL, flat.TTL), cmp.Or(nested.Deadline, flat.Deadline)
	nested.BackoffLimit = cmp.Or(nested.BackoffLimit, flat.BackoffLimit)
	return err
}

// keepNewer settles an object that is in several files.
func keepNewer[T any](all map[key]*T, object *T, meta func(*T) *Meta) {
	version := func(o *T) uint64 {
		n, _ := strconv.ParseUint(meta(o).ResourceVersion, 10, 64)
		return n
	}
	if old, ok := all[meta(object).key()]; !ok || version(object) > version(old) {
		all[meta(object).key()] = object
	}
}

var operatorName = regexp.MustCompile(`training-operator|tf-?job-operator|tf-operator|kubedl`)

func (b *Builder) keepPod(p *Pod) {
	meta := func(p *Pod) *Meta { return &p.Metadata }
	if name, _ := p.Metadata.job(); name != "" {
		keepNewer(b.pods, p, meta)
	} else if operatorName.MatchString(p.Metadata.Name) {
		keepNewer(b.operators, p, meta)
	}
}

func (w *wireEvent) event() *Event {
	return &Event{
		About: cmp.Or(w.InvolvedObject, w.Regarding), Type: w.Type, Reason: w.Reason, Message: cmp.Or(w.Message, w.Note),
		Source: cmp.Or(w.Source.Component, w.DeprecatedSource.Component, w.ReportingComponent, w.ReportingController),
		Count:  max(1, w.Count, w.DeprecatedCount, w.Series.Count),
		Last:   latest(w.Metadata.CreationTimestamp, w.EventTime, w.LastTimestamp, w.DeprecatedLastTimestamp, w.Series.LastObservedTime),
	}
}

func (b *Builder) keepEvent(at key, e *Event) {
	telling := e.About.Kind == "TFJob" || e.About.Kind == "PodGroup" || e.About.Kind == "Pod" && (e.Type == "Warning" || e.Reason == "TriggeredScaleUp")
	if old, ok := b.events[at]; telling && (!ok || e.Count > old.Count) {
		b.events[at] = e
	}
}
