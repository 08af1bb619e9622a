package invariant

import (
	"fmt"
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// ban is a state of a job in which it must get no new children.
type ban struct {
	kinds []history.Kind
	holds func(job version) bool
	// when ends the sentence "to get no new Pod".
	when string
}

// check finds a child that the operator created although it must have known of the ban.
// A stale cache or a batch under way excuses any other.
func (b ban) check(h history.History) *history.Breach {
	jobs, writes, rests := jobsByUID(h), writesIn(h), rests(h)
	for _, child := range lives(h, b.kinds...) {
		born := child[0]
		start, banned := b.startOf(jobs[born.Owner], born.Revision)
		if !banned || born.Foreign {
			continue
		}
		request, ok := creationOf(born, writes)
		if !ok {
			continue
		}
		var proof string
		switch {
		case start.Change == history.Added:
			proof = "it has been so since it was submitted"
		case startedBetween(h, request.Copy, start.seen, request.Sent):
			proof = "the operator was started after that began"
		case slices.ContainsFunc(rests, func(rest time.Time) bool { return rest.After(start.seen) && rest.Before(request.Sent) }):
			proof = "the operator had come to rest since that began"
		default:
			continue
		}
		seen := fmt.Sprintf("%s was created, and no stale cache explains it: %s", born.Name, proof)
		failure := start.failure(fmt.Sprintf("to get no new %s %s", born.Kind, b.when), seen)
		failure.At = born.seen
		return failure
	}
	return nil
}

// startOf returns the version with which the ban in force at a revision began.
func (b ban) startOf(job life, revision int64) (start version, banned bool) {
	for _, v := range job {
		if v.Revision > revision {
			break
		}
		if b.holds(v) && !banned {
			start = v
		}
		banned = b.holds(v)
	}
	return start, banned
}

func creationOf(born version, writes writeLog) (request call, found bool) {
	for _, c := range writes.to(born) {
		if c.created() && c.Sent.Before(born.seen) {
			request, found = c, true
		}
	}
	return request, found
}

func startedBetween(h history.History, operator int, from, to time.Time) bool {
	return slices.ContainsFunc(h, func(r history.Record) bool {
		o := r.Operator
		return o != nil && o.Change == history.OperatorStarted && o.Copy == operator && r.Time.After(from) && r.Time.Before(to)
	})
}
