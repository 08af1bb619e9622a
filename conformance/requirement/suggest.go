package requirement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/spelling"
)

const maxSuggestions = 6

// suggest returns the start of a clause that says what typed may have meant: an ID that is a few letters away,
// or else the requirements that speak of all its words. It is empty if there is neither.
func suggest(all []Requirement, typed string) string {
	typed = strings.ToLower(typed)
	var ids []string
	owners := map[string]string{}
	for _, r := range all {
		for _, id := range r.ids() {
			ids, owners[id] = append(ids, id), r.ID
		}
	}
	if nearest, edits := spelling.Nearest(typed, ids); edits <= len(typed)/4 {
		return fmt.Sprintf("the nearest is %q, and ", owners[nearest])
	}

	words := strings.Fields(strings.ReplaceAll(typed, "-", " "))
	speaksOf := func(text string) bool {
		text = strings.ToLower(text)
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
	var byID, byText []string
	for _, r := range all {
		if ids := strings.Join(r.ids(), " "); speaksOf(ids) {
			byID = append(byID, r.ID)
		} else if speaksOf(ids + " " + r.Rule + " " + r.Harm) {
			byText = append(byText, r.ID)
		}
	}
	found := slices.Concat(byID, byText)
	if len(found) == 0 {
		return ""
	}
	return "see " + strings.Join(found[:min(len(found), maxSuggestions)], ", ") + "; "
}
