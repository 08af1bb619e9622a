package plan

import (
	_ "embed"
	"strings"
	"testing"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// The planners of those releases wrote these. Between them they have each of their fields.
var (
	//go:embed testdata/677f404/ledgers.jsonl
	ledgersOf677f404 string
	//go:embed testdata/c0b1562/ledgers.jsonl
	ledgersOfC0b1562 string
)

func TestReleasedLedgersOpenWhole(t *testing.T) {
	for stored := range strings.SplitSeq(strings.TrimSpace(ledgersOf677f404+ledgersOfC0b1562), "\n") {
		l, err := readLedger(&v1.Status{Conditions: []v1.Condition{{Type: v1.Ledger, Message: stored}}})
		if err != nil || l.encode() != stored {
			t.Errorf("%s came back as %s, %v", stored, l.encode(), err)
		}
	}
}
