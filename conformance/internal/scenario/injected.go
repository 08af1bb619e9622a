package scenario

import (
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// injected names the faults that the operator has met so far. Without them, one that waits a fault out looks hung.
func injected(h history.History) string {
	var names []string
	for _, record := range h {
		name, _, _ := strings.Cut(record.Fault, ": ")
		if record.Lag != nil {
			name = "hold back the watch on " + record.Lag.Resource
		} else if record.Operator != nil && record.Operator.Change == history.OperatorKilled {
			name = "kill the operator"
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return abridge(names)
}
