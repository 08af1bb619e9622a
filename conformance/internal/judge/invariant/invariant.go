// Package invariant holds the rules that every history must keep, whatever its spec was about.
//
// A checker accuses only on proof. Caches lag, requests are in flight and specs meddle,
// so whatever one of those can explain is let pass.
package invariant

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Violation is the first place at which a history breaks a rule.
type Violation struct {
	Time time.Time
	// Expected reads on from "expected" and the object.
	Object, Expected, Seen string
}

// checker returns the first violation in a whole history, or nil.
type checker func(history.History) *Violation

// checkers holds the invariants by requirement ID.
var checkers = map[string]checker{
	"verdict-never-revoked":           verdictNeverRevoked,
	"single-verdict":                  singleVerdict,
	"one-live-pod-per-replica":        oneLivePod,
	"nothing-created-after-verdict":   nothingCreatedAfterVerdict,
	"nothing-created-while-suspended": nothingCreatedWhileSuspended,
	"nothing-created-while-deleting":  nothingCreatedWhileDeleting,
	"foreign-objects-untouched":       foreignUntouched,
	"counts-match-pods":               countsMatchPods,
	"lifecycle-condition-last":        lifecycleLast,
	"quiet-once-settled":              quietOnceSettled,
	"operator-never-crashes":          neverCrashes,
}

// Is reports whether any history can break a requirement, and not only that of its own spec.
func Is(id string) bool { return checkers[id] != nil || modelled()[id] }

// IsModelled reports whether the model states a requirement. A history shows only some of the ways to break one of those.
func IsModelled(id string) bool { return modelled()[id] }

// ErrNoRequests is why most invariants cannot be checked on a cluster that gave no log of requests.
var ErrNoRequests = errors.New("cannot be checked without the log of the operator's requests")

// Evidence is a history that is ready to be held against rules.
type Evidence struct {
	h                  history.History
	breaches, doubtful []history.Breach
}

// Weigh prepares a history, which must begin with its opening record.
func Weigh(h history.History) Evidence {
	breaches, doubtful := Breaches(h)
	return Evidence{h, breaches, doubtful}
}

// Violations holds a history against each invariant that the model does not state.
func Violations(h history.History) (found []history.Breach, err error) {
	for _, id := range slices.Sorted(maps.Keys(checkers)) {
		v, err := Evidence{h: h}.Check(id)
		if err != nil {
			return nil, err
		}
		if v != nil {
			found = append(found, history.Breach{Requirement: id, At: v.Time, Object: v.Object, Expected: v.Expected, Seen: v.Seen})
		}
	}
	return found, nil
}

// Check returns the first violation of a requirement, or why the history cannot tell.
func (e Evidence) Check(id string) (*Violation, error) {
	for _, b := range e.breaches {
		if requirement.Current(b.Requirement) == id {
			return &Violation{b.At, b.Object, b.Expected, b.Seen}, nil
		}
	}
	check := checkers[id]
	switch end := e.h[len(e.h)-1].End; {
	// The violation might have been in what is missing.
	case end == nil:
		return nil, errors.New("it was cut short")
	case len(end.Gaps) > 0:
		return nil, fmt.Errorf("it has gaps in %v", end.Gaps)
	case slices.ContainsFunc(e.doubtful, func(b history.Breach) bool { return requirement.Current(b.Requirement) == id }):
		return nil, errors.New("its times break the rule, but the machine was starved or the cluster's clock is off")
	case check == nil:
		return nil, nil
	case e.h[0].Begin.NoRequests:
		return nil, ErrNoRequests
	}
	return check(e.h), nil
}
