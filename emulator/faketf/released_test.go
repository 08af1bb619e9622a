package faketf_test

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Script.String of 677f404 wrote these. Between them they have each of its fields, strategies and actions.
//
//go:embed testdata/677f404/scripts.jsonl
var releasedScripts string

func TestScriptsOf677f404OpenWhole(t *testing.T) {
	for stored := range strings.SplitSeq(strings.TrimSpace(releasedScripts), "\n") {
		if s, err := faketf.ParseScript(stored); err != nil || s.String() != stored {
			t.Errorf("%s came back as %s, %v", stored, s, err)
		}
	}
}
