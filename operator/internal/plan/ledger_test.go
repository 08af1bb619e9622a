package plan

import (
	_ "embed"
	"strings"
	"testing"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// The planner of 677f404 wrote these. Between them they have each of its fields.
//
//go:embed testdata/677f404/ledgers.jsonl
var releasedLedgers string

func TestLedgersOf677f404OpenWhole(t *testing.T) {
	for stored := range strings.SplitSeq(strings.TrimSpace(releasedLedgers), "\n") {
		l, err := readLedger(&v1.Status{Conditions: []v1.Condition{{Type: v1.Ledger, Message: stored}}})
		if err != nil || l.encode() != stored {
			t.Errorf("%s came back as %s, %v", stored, l.encode(), err)
		}
	}
}
