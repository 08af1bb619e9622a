package invariant

import (
	"slices"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// modelled holds the IDs of the requirements that the model states.
var modelled = sync.OnceValue(func() map[string]bool {
	ids := map[string]bool{}
	for _, rule := range model.Rules {
		ids[requirement.Current(string(rule))] = true
	}
	return ids
})

// Breaches returns those that were recorded, and then those that the model finds in the jobs of a whole history.
// The first release recorded none, and no spec of a job, so its histories have none.
// A doubtful one may be no more than a starved machine, or a cluster whose clock is off.
func Breaches(h history.History) (breaches, doubtful []history.Breach) {
	for _, r := range h {
		if r.Breach != nil {
			breaches = append(breaches, *r.Breach)
		}
	}
	if end := h[len(h)-1].End; end == nil || len(end.Gaps) > 0 {
		return breaches, nil
	}
	families, writes := model.Families{}, writesIn(h)
	for _, r := range h {
		families.Note(r)
	}
	for _, job := range lives(h, history.TFJob) {
		uid := job[0].UID
		if slices.ContainsFunc(breaches, func(b history.Breach) bool { return b.Job == uid }) {
			continue // What follows one breach may be its consequence.
		}
		_, breach := model.Follow(families.Of(uid), nil)
		if breach != nil && restsOnTime(h, families.Of(uid)) {
			doubtful = append(doubtful, *breach)
			continue
		}
		if breach == nil {
			breach = expiryOf(job, families.Of(uid), writes)
		}
		if breach != nil {
			breaches = append(breaches, *breach)
		}
	}
	return breaches, doubtful
}

// restsOnTime reports whether a job keeps the contract by the cluster's clock, and with any delay if the machine was starved.
func restsOnTime(h history.History, family []model.Version) bool {
	end := h[len(h)-1]
	family = slices.Clone(family)
	for i := range family {
		family[i].Seen = family[i].Seen.Add(time.Duration(end.End.SkewSeconds) * time.Second)
		if end.End.Starved {
			family[i].Slack += end.Time.Sub(h[0].Time)
		}
	}
	_, breach := model.Follow(family, nil)
	return breach == nil
}

// expiryOf judges the deletion of a job, if it was the operator's request that took it away.
func expiryOf(job life, family []model.Version, writes writeLog) *history.Breach {
	i := slices.IndexFunc(job, version.leaving)
	if i < 1 || !slices.ContainsFunc(writes.to(job[0]), func(c call) bool {
		return c.Verb == "delete" && c.Sent.After(job[0].seen) && c.Sent.Before(job[i].seen)
	}) {
		return nil
	}
	before, _ := model.Follow(slices.DeleteFunc(slices.Clone(family), func(v model.Version) bool { return v.Revision >= job[i].Revision }), nil)
	return before.Expire(job[i].seen)
}
