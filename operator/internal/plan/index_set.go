package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// indexSet is stored as ranges: "0-3,7".
type indexSet map[int]bool

func (s indexSet) MarshalText() ([]byte, error) {
	var ranges []string
	for _, first := range slices.Sorted(maps.Keys(s)) {
		if s[first-1] {
			continue
		}
		last := first
		for s[last+1] {
			last++
		}
		text := strconv.Itoa(first)
		if last > first {
			text += "-" + strconv.Itoa(last)
		}
		ranges = append(ranges, text)
	}
	return []byte(strings.Join(ranges, ",")), nil
}

func (s *indexSet) UnmarshalText(text []byte) error {
	*s = indexSet{}
	next := 0
	for part := range strings.SplitSeq(string(text), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || first < next || last > v1.MaxReplicas {
			return fmt.Errorf("bad range of replicas %q", part)
		}
		for next = first; next <= last; next++ {
			(*s)[next] = true
		}
	}
	return nil
}

// replicaSet holds replicas by role.
type replicaSet map[v1.Role]indexSet

func (s replicaSet) has(at slot) bool { return s[at.role][at.index] }

func (s replicaSet) add(at slot) {
	if s[at.role] == nil {
		s[at.role] = indexSet{}
	}
	s[at.role][at.index] = true
}

// with returns a copy that has more.
func (s replicaSet) with(more ...slot) replicaSet {
	all := replicaSet{}
	for role, indexes := range s {
		all[role] = maps.Clone(indexes)
	}
	for _, at := range more {
		all.add(at)
	}
	return all
}
