// Package spelling guesses what a mistyped word was meant to be.
package spelling

import (
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds the work on a word that a file makes as long as it likes.
const longest = 100

// Nearest returns the first of the words that takes the fewest edits to reach, whatever the letter case.
func Nearest(typed string, words []string) (nearest string, edits int) {
	typed, edits = strings.ToLower(typed[:min(len(typed), longest)]), math.MaxInt
	for _, word := range words {
		if d := levenshtein.ComputeDistance(typed, strings.ToLower(word)); d < edits {
			nearest, edits = word, d
		}
	}
	return nearest, edits
}
