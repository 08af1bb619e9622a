package specs

import (
	"iter"
	"maps"
	"slices"
)

// inOrder ranges over a map by its keys, so that a spec does the same each time.
func inOrder[V any](cases map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(cases)) {
			if !yield(key, cases[key]) {
				return
			}
		}
	}
}
