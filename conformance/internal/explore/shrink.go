package explore

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// cut takes one thing out of a scenario. A step that it removes is left empty, so that cuts can be combined.
type cut func(*script.Scenario)

// shrink returns the smallest scenario that it finds to show a fault. Try plays scenarios side by side, and says which do.
//
// A play takes seconds however many share it, so each round tries every cut at once, and the next one begins with all that worked.
func shrink(s script.Scenario, try func([]script.Scenario) []bool, smaller func(script.Scenario)) script.Scenario {
	var combined []script.Scenario
	for {
		cuts := cutsOf(s)
		candidates, madeBy := combined, make([]cut, len(combined))
		offer := func(candidate script.Scenario, by cut) {
			if size(candidate) < size(s) && !slices.ContainsFunc(candidates, sameAs(candidate)) && candidate.Check() == nil {
				candidates, madeBy = append(candidates, candidate), append(madeBy, by)
			}
		}
		for _, candidate := range shortcuts(s) {
			offer(candidate, nil)
		}
		for _, c := range cuts {
			offer(apply(s, c), c)
		}
		if len(candidates) == 0 {
			return s
		}
		best, worked := s, []cut(nil)
		for i, shows := range try(candidates) {
			if shows && size(candidates[i]) < size(best) {
				best = candidates[i]
			}
			if shows && madeBy[i] != nil {
				worked = append(worked, madeBy[i])
			}
		}
		if size(best) == size(s) {
			return s
		}
		combined = nil
		if all := apply(s, worked...); size(all) < size(best) && all.Check() == nil {
			combined = []script.Scenario{all}
		}
		s = best
		smaller(s)
	}
}

func apply(s script.Scenario, cuts ...cut) script.Scenario {
	s.Job, s.Steps = runtime.DeepCopyJSON(s.Job), slices.Clone(s.Steps)
	for _, c := range cuts {
		c(&s)
	}
	s.Steps = slices.DeleteFunc(s.Steps, func(step script.Step) bool { return step == script.Step{} })
	return s
}

// contentOf encodes a scenario without its name.
func contentOf(s script.Scenario) string {
	s.ID, s.Description = "", ""
	text, _ := json.Marshal(s) // It is plain data.
	return string(text)
}

// size counts a step for more than anything in a job.
func size(s script.Scenario) int {
	manifest := s.Manifest()
	total := 100_000*len(s.Steps) + len(contentOf(s))
	for _, role := range manifest.Spec.Roles {
		total += 100 * role.Size()
	}
	if manifest.Spec.Run.Clean != "None" {
		total += 100
	}
	return total
}

func sameAs(a script.Scenario) func(script.Scenario) bool {
	want := contentOf(a)
	return func(b script.Scenario) bool { return contentOf(b) == want }
}

// shortcuts are guesses that save rounds: most faults need only the last steps, and little of the job.
func shortcuts(s script.Scenario) (guesses []script.Scenario) {
	for keep := range min(len(s.Steps), 2) + 1 {
		short := s
		short.Steps = s.Steps[len(s.Steps)-keep:]
		bare := apply(short)
		for _, c := range jobCuts(short) {
			if next := apply(bare, c); size(next) < size(bare) && next.Check() == nil {
				bare = next
			}
		}
		guesses = append(guesses, short, bare)
	}
	return guesses
}

func cutsOf(s script.Scenario) (cuts []cut) {
	for i, step := range s.Steps {
		drop := []int{i}
		if step.Closer() != nil {
			for k := i + 1; !s.Steps[k-1].Closes(); k++ {
				if s.Steps[k].Elapse != nil || s.Steps[k].Closes() {
					drop = append(drop, k)
				}
			}
		}
		cuts = append(cuts, func(s *script.Scenario) {
			for _, k := range drop {
				s.Steps[k] = script.Step{}
			}
		})
	}
	return append(cuts, jobCuts(s)...)
}

func jobCuts(s script.Scenario) []cut {
	remove := func(path ...string) cut {
		return func(s *script.Scenario) { unstructured.RemoveNestedField(s.Job, path...) }
	}
	inRole := func(key, field string, value any) cut {
		return func(s *script.Scenario) {
			if role, has, _ := unstructured.NestedFieldNoCopy(s.Job, "spec", "tfReplicaSpecs", key); has {
				role.(map[string]any)[field] = value
			}
		}
	}
	manifest := s.Manifest()
	cuts := []cut{
		func(s *script.Scenario) {
			for key := range manifest.Spec.Roles {
				inRole(key, "template", generate.PlainTemplate())(s)
			}
		},
		func(s *script.Scenario) { s.Neighbours = false },
		func(s *script.Scenario) { s.Twin = false },
		func(s *script.Scenario) { s.Mesh = false },
		func(s *script.Scenario) { s.Gang = "" },
		func(s *script.Scenario) {
			_ = unstructured.SetNestedField(s.Job, "None", "spec", "runPolicy", "cleanPodPolicy") // A generated job has that map.
		},
		remove("spec", "successPolicy"),
	}
	// To resize fixed workers is another matter.
	if !slices.ContainsFunc(s.Steps, func(step script.Step) bool { return step.Scale != nil }) {
		cuts = append(cuts, remove("spec", "enableDynamicWorker"))
	}
	for _, key := range []string{"backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished", "suspend", "schedulingPolicy"} {
		cuts = append(cuts, remove("spec", "runPolicy", key))
	}
	for _, key := range slices.Sorted(maps.Keys(manifest.Spec.Roles)) {
		cuts = append(cuts, remove("spec", "tfReplicaSpecs", key))
		replicas := int64(manifest.Spec.Roles[key].Size())
		for _, fewer := range []int64{replicas - 1, needed(s, key)} {
			if fewer > 0 && fewer < replicas {
				cuts = append(cuts, inRole(key, "replicas", fewer))
			}
		}
	}
	return cuts
}

// needed is the size of a role that has every replica which a step names.
func needed(s script.Scenario, key string) int64 {
	most := int64(1)
	for _, step := range s.Steps {
		if replica, _ := tfjob.ParseReplica(step.Replica()); strings.EqualFold(replica.Role, key) {
			most = max(most, int64(replica.Index)+1)
		}
	}
	return most
}
