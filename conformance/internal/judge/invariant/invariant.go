// Package invariant holds the rules that every history must keep, whatever its spec was about.
//
// A checker accuses only on proof. Caches lag, requests are in flight and specs meddle,
// so whatever one of those can explain is let pass.
package invariant

import (
	"maps"
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// checker returns the first violation in a whole history, or nil.
type checker func(history.History) *history.Breach

// checkers holds the invariants by requirement ID.
var checkers = map[string]checker{
	"verdict-never-revoked":           verdictNeverRevoked,
	"single-verdict":                  singleVerdict,
	"one-live-pod-per-replica":        oneLivePod,
	"nothing-created-after-verdict":   nothingCreatedAfterVerdict,
	"nothing-created-while-suspended": nothingCreatedWhileSuspended,
	"nothing-created-while-deleting":  nothingCreatedWhileDeleting,
	"foreign-objects-untouched":       foreignUntouched,
	"grace-period-cut-short":          keepsGracePeriods,
	"counts-match-pods":               countsMatchPods,
	"lifecycle-condition-last":        lifecycleLast,
	"quiet-once-settled":              quietOnceSettled,
	"operator-never-crashes":          neverCrashes,
}

// IDs lists the invariants.
func IDs() []string { return slices.Sorted(maps.Keys(checkers)) }

// Check returns the first breach of an invariant, or nil. The history must be whole, and hold the operator's requests.
func Check(id string, h history.History) *history.Breach {
	breach := checkers[id](h)
	if breach != nil {
		breach.Requirement = id
	}
	return breach
}

// isNote holds for a record that tells of nothing new in the cluster.
func isNote(r history.Record) bool {
	return r.Action != nil || r.Waited != nil || r.Exemption != nil || r.Panic != ""
}
