package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// Build lays out a history, which must have a record. Violation is nil if no rule was broken in it.
func Build(h history.History, violation *Violation) Timeline {
	witnessed := slices.ContainsFunc(h, isWitness)
	b := builder{lanes: map[laneKey]*Lane{}, open: map[string]*state{}}
	for _, record := range h {
		b.now = max(b.now, record.Time.Sub(h[0].Time))
		if !isWitness(record) || violation != nil && strings.Contains(violation.Object, witness) {
			b.add(record)
		}
	}
	t := Timeline{Length: b.now, Violation: violation, Lanes: slices.SortedFunc(maps.Values(b.lanes), compareLanes)}
	if violation != nil {
		t.Length = max(t.Length, violation.At)
	}
	for _, s := range b.open {
		s.item().Until = t.Length
	}
	switch end := h[len(h)-1].End; {
	case end == nil:
		t.Notes = append(t.Notes, "This history was cut short.")
	case len(end.Gaps) > 0:
		t.Notes = append(t.Notes, "These streams lost events: "+strings.Join(end.Gaps, ", ")+".")
	case end.Starved:
		t.Notes = append(t.Notes, "The machine was starved, so elapsed times prove nothing.")
	}
	if witnessed {
		t.Notes = append(t.Notes, "The step \"submit "+witness+"\" runs a small extra job: "+
			"once that has started, the operator has seen all that came before. Its details are left out unless it failed.")
	}
	t.markCulprits()
	t.thin()
	return t
}

// witness begins the name of a job that a spec runs only to learn that the operator has caught up.
const witness = "witness-"

func isWitness(r history.Record) bool {
	switch {
	case r.Object != nil:
		return strings.HasPrefix(r.Object.Name, witness)
	case r.Request != nil:
		return strings.HasPrefix(r.Request.Name, witness)
	}
	return r.Process != nil && strings.HasPrefix(r.Process.Pod, witness)
}

type builder struct {
	now   time.Duration
	lanes map[laneKey]*Lane
	// open holds the states that have begun and not ended, by what they are the state of.
	open map[string]*state
}

type laneKey struct {
	group Group
	name  string
}

type state struct {
	lane  *Lane
	index int
	// detail is the latest, which may be newer than the item's.
	detail string
}

func (s *state) item() *Item { return &s.lane.Items[s.index] }

func (b *builder) lane(group Group, name string) *Lane {
	key := laneKey{group, name}
	if b.lanes[key] == nil {
		b.lanes[key] = &Lane{Group: group, Name: name}
	}
	return b.lanes[key]
}

func (b *builder) moment(lane *Lane, item Item) {
	item.At = b.now
	lane.Items = append(lane.Items, item)
}

// enter puts subject into a state. A change of detail alone is a moment within it.
func (b *builder) enter(lane *Lane, subject string, item Item) {
	if s := b.open[subject]; s != nil && s.item().Label == item.Label {
		if s.detail != item.Detail {
			s.detail = item.Detail
			b.moment(lane, item)
		}
		return
	}
	b.leave(subject)
	b.open[subject] = &state{lane: lane, index: len(lane.Items), detail: item.Detail}
	item.Lasts = true
	b.moment(lane, item)
}

func (b *builder) leave(subject string) {
	if s := b.open[subject]; s != nil {
		s.item().Until = b.now
		delete(b.open, subject)
	}
}

func (b *builder) add(record history.Record) {
	switch {
	case record.Step != "":
		b.moment(b.lane(Steps, "steps"), Item{Tone: Neutral, Label: record.Step})
	case record.Fault != "":
		b.moment(b.lane(Faults, "injected faults"), Item{Tone: Fault, Label: record.Fault})
	case record.Lag != nil && record.Lag.Held:
		b.enter(b.lane(Faults, "lag on "+record.Lag.Resource), "lag "+record.Lag.Resource, Item{Tone: Fault, Label: "watches held back"})
	case record.Lag != nil:
		b.leave("lag " + record.Lag.Resource)
	case record.Operator != nil:
		b.addOperator(*record.Operator)
	case record.Panic != "":
		b.moment(b.lane(Operator, operatorName(0)), Item{Tone: Bad, Label: "its log shows a panic", Detail: record.Panic})
	case record.Request != nil:
		b.moment(b.lane(Requests, requestLane(*record.Request)), describeRequest(*record.Request))
	case record.Process != nil:
		b.addProcess(*record.Process)
	case record.Object != nil:
		b.addObject(*record.Object)
	}
}

func (b *builder) addOperator(o history.Operator) {
	name := operatorName(o.Copy)
	lane := b.lane(Operator, name)
	b.leave(name)
	switch o.Change {
	case history.OperatorStarted:
		b.enter(lane, name, Item{Tone: Active, Label: "running", Detail: o.Detail})
	case history.OperatorKilled:
		b.moment(lane, Item{Tone: Fault, Label: "killed by the suite", Detail: o.Detail})
	default:
		b.moment(lane, Item{Tone: Bad, Label: string(o.Change), Detail: o.Detail})
	}
}

func (b *builder) addProcess(p history.Process) {
	lane, subject := b.lane(Processes, p.Pod+"/"+p.Container), p.PodUID+"/"+p.Container
	lane.Pod = p.Pod
	b.leave(subject)
	if !p.Exited {
		detail := "by the pod's status"
		if p.PID != 0 {
			detail = fmt.Sprint("PID ", p.PID)
		}
		b.enter(lane, subject, Item{Tone: Active, Label: "alive", Detail: detail})
		return
	}
	tone := Good
	if p.ExitCode != 0 {
		tone = Bad
	}
	b.moment(lane, Item{Tone: tone, Label: fmt.Sprint("exit ", p.ExitCode)})
}

func (b *builder) addObject(o history.Object) {
	var lane *Lane
	var item Item
	switch {
	case o.Job != nil:
		lane, item = b.lane(Jobs, "job "+o.Name), describeJob(*o.Job)
	case o.Pod != nil:
		lane, item = b.lane(Pods, o.Name), describePod(*o.Pod)
		lane.Pod = o.Name
	case o.Event != nil:
		if o.Change != history.Deleted {
			b.moment(b.lane(Others, "Events"), describeEvent(*o.Event))
		}
		return
	default:
		b.moment(b.lane(Others, string(o.Kind)+"s"), Item{Tone: Neutral, Label: strings.ToLower(string(o.Change)), Detail: o.Name})
		return
	}
	if o.Change == history.Deleted {
		b.leave(o.UID)
		b.moment(lane, Item{Tone: Neutral, Label: "deleted"})
		return
	}
	if o.Deleting {
		item.Tone, item.Label = Warning, "Terminating, "+item.Label
	}
	b.enter(lane, o.UID, item)
}

func compareLanes(a, b *Lane) int {
	return cmp.Or(
		cmp.Compare(min(a.Group, Pods), min(b.Group, Pods)),
		compareNames(a.Pod, b.Pod),
		cmp.Compare(a.Group, b.Group),
		compareNames(a.Name, b.Name),
	)
}

// compareNames puts worker-2 before worker-10.
func compareNames(a, b string) int {
	stem := func(name string) string { return strings.TrimRight(name, "0123456789") }
	return cmp.Or(strings.Compare(stem(a), stem(b)), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func (t *Timeline) markCulprits() {
	if t.Violation == nil {
		return
	}
	words := strings.FieldsFunc(t.Violation.Object, func(r rune) bool { return strings.ContainsRune(" /,'", r) })
	for _, lane := range t.Lanes {
		lane.Culprit = lane.Pod != "" && slices.Contains(words, lane.Pod) ||
			lane.Group == Operator && slices.Contains(words, lane.Name) ||
			lane.Group == Jobs && slices.Contains(words, strings.TrimPrefix(lane.Name, "job "))
	}
}
