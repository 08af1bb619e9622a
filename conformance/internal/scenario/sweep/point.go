package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// point is a write after which to kill the operator. It is named by verb and object, since the order varies between runs.
type point struct {
	write string
	// stage is where the clean run made it.
	stage int
	// nth counts creations and deletions over the whole run. How many updates a stage takes
	// varies with timing, so those are counted from the start of their stage, where that does not add up.
	nth    int
	update bool
}

func (p point) String() string { return fmt.Sprintf("%s (no. %d)", p.write, p.nth) }

// certain reports whether every run must come to the point.
func (p point) certain() bool { return !p.update && p.nth == 1 }

func isUpdate(r history.Request) bool { return r.Verb == "update" || r.Verb == "patch" }

// pointsIn lists the writes that went through. Starts holds the index of each stage's first request.
func pointsIn(requests []history.Request, starts []int) []point {
	var points []point
	counts := map[point]int{}
	for i, r := range requests {
		if !r.IsWrite() || !r.Succeeded() || r.Resource == "events" {
			continue
		}
		later, _ := slices.BinarySearch(starts, i+1)
		stage := max(later-1, 0)
		p := point{write: r.String(), update: isUpdate(r)}
		if p.update {
			p.stage = stage
		}
		counts[p]++
		p.nth, p.stage = counts[p], stage
		points = append(points, p)
	}
	return points
}

// counter returns a function that is shown each request of a run, and reports the one at the point.
func (p point) counter() func(r history.Request, stage int) bool {
	seen := 0
	return func(r history.Request, stage int) bool {
		if r.String() != p.write || p.update && stage < p.stage {
			return false
		}
		seen++
		return seen == p.nth
	}
}

// sample picks the same points in every run, so that no certificate rests on chance. They are where
// one write depends on another: a job's first creation, the first answer to what then happens, and the first deletion.
func sample(points []point) (picked []point) {
	byName := slices.SortedStableFunc(slices.Values(points), func(a, b point) int { return strings.Compare(a.write, b.write) })
	pick := func(from []point, suits func(point) bool) {
		if i := slices.IndexFunc(from, suits); i >= 0 && !slices.Contains(picked, from[i]) {
			picked = append(picked, from[i])
		}
	}
	pick(byName, func(p point) bool { return strings.HasPrefix(p.write, "create ") })
	pick(points, func(p point) bool { return p.stage > 0 })
	pick(byName, func(p point) bool { return strings.HasPrefix(p.write, "delete ") })
	return picked
}
