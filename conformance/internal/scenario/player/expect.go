package player

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

func (s *story) waitsForExpectation(p *player, want script.Expect) *wait {
	expected, seen := s.unmet(p, want)
	if expected == "" {
		return nil
	}
	w := &wait{giveUp: func() {
		expected := fmt.Sprintf("%s, as step %d expects", expected, s.next+1)
		s.fail(p, history.Breach{Job: s.uid, At: time.Now(), Object: "TFJob " + s.name, Expected: expected, Seen: seen})
	}}
	if due, set := s.job.Timer(); set && time.Until(due) < time.Minute {
		w.grace = due.Sub(s.acted)
	}
	return w
}

// unmet returns the first part of an expectation that does not hold, or "".
func (s *story) unmet(p *player, want script.Expect) (expected, seen string) {
	now := s.submitted.Peek()
	holds := now.Object != nil && now.Status.Is(want.State) || want.State == script.Gone && now.Object == nil
	if want.State == history.Restarting {
		// It may last for one write, and the story has waited for the replacement.
		since := p.tracker.Versions(s.uid)[s.versionsBefore:]
		holds = holds || slices.ContainsFunc(since, func(v model.Version) bool { return v.Job != nil && v.Job.Status.Is(want.State) })
	}
	if want.State != "" && !holds {
		return "to be " + want.State, now.String()
	}
	for _, list := range []struct {
		what  string
		names *[]string
		match func(*corev1.Pod) bool
	}{
		{"pods", want.Pods, func(*corev1.Pod) bool { return true }},
		{"running pods", want.Running, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }},
	} {
		var got []string
		for _, pod := range now.Pods {
			if role, index, _ := history.ReplicaOf(pod.Name); list.match(pod) {
				got = append(got, fmt.Sprintf("%s-%d", role, index))
			}
		}
		slices.Sort(got)
		if list.names != nil && !slices.Equal(got, slices.Compact(slices.Sorted(slices.Values(*list.names)))) {
			return fmt.Sprintf("to have %s for exactly %v", list.what, *list.names), now.String()
		}
	}
	if want.Job == nil {
		return "", ""
	}
	if now.Object == nil {
		return "to exist", now.String()
	}
	if path, wanted, got := mismatch(now.Object.Object, want.Job, ""); path != "" {
		return fmt.Sprintf("to have %s at %s", show(wanted), path[1:]), "it has " + show(got)
	}
	return "", ""
}

// mismatch finds a part of want that got lacks. Each item of a list may match any item, and a field that is left out counts as zero.
func mismatch(got, want any, path string) (at string, wanted, found any) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if at, wanted, found := mismatch(fields[key], want[key], path+"."+key); at != "" {
				return at, wanted, found
			}
		}
	case []any:
		items, _ := got.([]any)
		for _, item := range want {
			if !slices.ContainsFunc(items, func(have any) bool { at, _, _ := mismatch(have, item, path); return at == "" }) {
				return path + "[]", item, fmt.Sprintf("no such item among %d", len(items))
			}
		}
	default:
		if text := show(want); text != show(got) && (got != nil || !slices.Contains([]string{"0", "false", `""`}, text)) {
			return path, want, got
		}
	}
	return "", nil, nil
}

func show(value any) string {
	if value == nil {
		return "nothing"
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}
