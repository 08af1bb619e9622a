// Package judge holds a history against the model and the invariants. It needs nothing but the history.
package judge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/invariant"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// IsInvariant and IsModelled report whether any history can break a requirement, and not only that of its own spec.
func IsInvariant(id string) bool { return slices.Contains(invariant.IDs(), id) }
func IsModelled(id string) bool  { return slices.Contains(model.Rules, model.Rule(id)) }

// Is reports whether either holds.
func Is(id string) bool { return IsModelled(id) || IsInvariant(id) }

// IsAboutChildren holds for a rule of the model that needs no record of actions.
func IsAboutChildren(id string) bool { return slices.Contains(model.ChildRules, model.Rule(id)) }

// ErrNoRequests is why the invariants cannot be checked on a cluster that gave no log of requests.
var ErrNoRequests = errors.New("cannot be checked without the log of the operator's requests")

// Evidence is a history that is ready to be held against rules.
type Evidence struct {
	h history.History
	// breaches are the model's. A doubtful one may be no more than a starved machine, or a cluster whose clock is off.
	breaches, doubtful []history.Breach
}

// Weigh prepares a history, which must begin with its opening record.
func Weigh(h history.History) Evidence {
	e := Evidence{h: h}
	e.breaches, e.doubtful = breachesOf(h)
	return e
}

// Check returns the first breach of a requirement, or why the history cannot tell.
func (e Evidence) Check(id string) (*history.Breach, error) {
	breaks := func(b history.Breach) bool { return requirement.Current(b.Requirement) == id }
	if i := slices.IndexFunc(e.breaches, breaks); i >= 0 {
		return &e.breaches[i], nil
	}
	switch end := e.h[len(e.h)-1].End; {
	// The breach might have been in what is missing.
	case end == nil:
		return nil, errors.New("it was cut short")
	case len(end.Gaps) > 0:
		return nil, fmt.Errorf("it has gaps in %v", end.Gaps)
	case slices.ContainsFunc(e.doubtful, breaks):
		return nil, errors.New("its times break the rule, but the machine was starved or the cluster's clock is off")
	case IsModelled(id):
		return nil, nil
	case e.h[0].Begin.NoRequests:
		return nil, ErrNoRequests
	}
	return invariant.Check(id, e.h), nil
}

// BrokenInvariants returns the first breach of each.
func BrokenInvariants(h history.History) (found []history.Breach, err error) {
	for _, id := range invariant.IDs() {
		breach, err := Evidence{h: h}.Check(id)
		if err != nil {
			return nil, err
		}
		if breach != nil {
			found = append(found, *breach)
		}
	}
	return found, nil
}
