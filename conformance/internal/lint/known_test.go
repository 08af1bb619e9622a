package lint

import (
	"os"
	"regexp"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

func TestEveryKnownFaultIsInTheCatalogue(t *testing.T) {
	source, err := os.ReadFile("known.go")
	if err != nil {
		t.Fatal(err)
	}
	ids := missed
	for _, match := range regexp.MustCompile(`"([a-z0-9]+(?:-[a-z0-9]+){2,})"`).FindAllStringSubmatch(string(source), -1) {
		ids = append(ids, match[1])
	}
	if len(ids) < 30 {
		t.Errorf("only %d IDs were found", len(ids))
	}
	for _, id := range ids {
		if _, err := requirement.Find(id); err != nil {
			t.Error(err)
		}
	}
}
