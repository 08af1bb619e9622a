// Package timeline lays a history out in lanes, at a size that a browser can draw.
package timeline

import (
	"encoding/json"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// Timeline is one history, ready to draw. Times count from its first record.
type Timeline struct {
	Length time.Duration
	// Violation is set if a rule was broken in this history.
	Violation *Violation
	Lanes     []*Lane
	// Notes say what the picture leaves out.
	Notes []string
}

// Violation is when, and on what, a rule was broken.
type Violation struct {
	At     time.Duration
	Object string
	// Detail says what was expected and seen.
	Detail string
}

// Group is a kind of lane. Lanes are drawn in this order, except that a process follows its pod.
type Group int

const (
	Steps Group = iota
	Faults
	Operator
	Requests
	Jobs
	Others
	Pods
	Processes
)

var groupNames = []string{"steps", "faults", "operator", "requests", "job", "other", "pod", "process"}

// Lane is the story of one actor.
type Lane struct {
	Group Group
	Name  string
	// Pod is the pod that a lane of Pods or Processes belongs to.
	Pod string
	// Culprit marks a lane that the violation names.
	Culprit bool
	Items   []Item
}

// Tone is the colour of an item.
type Tone string

const (
	Neutral Tone = "neutral"
	Active  Tone = "active"
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
	Fault   Tone = "fault"
)

// Item is a moment, or a state that lasts.
type Item struct {
	At time.Duration
	// Lasts makes it a state, which ends at Until.
	Lasts         bool
	Until         time.Duration
	Tone          Tone
	Label, Detail string
}

// maxText bounds one label or detail. The history has the rest.
const maxText = 400

// MarshalJSON writes what the page's script reads. Texts repeat, so an item is five numbers:
// its start and length in milliseconds (-1 for a moment), and the places in texts of its tone, label and detail.
func (t Timeline) MarshalJSON() ([]byte, error) {
	type lane struct {
		Group   string     `json:"group"`
		Name    string     `json:"name"`
		Culprit bool       `json:"culprit,omitempty"`
		Items   [][5]int64 `json:"items"`
	}
	out := struct {
		Length    int64    `json:"length"`
		Violation *int64   `json:"violation,omitempty"`
		Detail    string   `json:"detail,omitempty"`
		Lanes     []lane   `json:"lanes"`
		Texts     []string `json:"texts"`
	}{Length: t.Length.Milliseconds(), Lanes: []lane{}}
	if t.Violation != nil {
		at := t.Violation.At.Milliseconds()
		out.Violation, out.Detail = &at, printable.Text(t.Violation.Detail)
	}
	places := map[string]int64{}
	place := func(text string) int64 {
		if _, ok := places[text]; !ok {
			places[text] = int64(len(out.Texts))
			out.Texts = append(out.Texts, printable.Clip(printable.Text(text), maxText))
		}
		return places[text]
	}
	for _, l := range t.Lanes {
		packed := lane{Group: groupNames[l.Group], Name: printable.Line(l.Name), Culprit: l.Culprit, Items: [][5]int64{}}
		for _, item := range l.Items {
			at, length := item.At.Milliseconds(), int64(-1)
			if item.Lasts {
				length = max(0, item.Until.Milliseconds()-at)
			}
			packed.Items = append(packed.Items, [5]int64{at, length, place(string(item.Tone)), place(item.Label), place(item.Detail)})
		}
		out.Lanes = append(out.Lanes, packed)
	}
	return json.Marshal(out)
}
