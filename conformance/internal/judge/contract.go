package judge

import (
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
)

// breachesOf returns the breaches that were recorded, and then the first that the model finds in each job.
// What follows that one may be its consequence.
func breachesOf(h history.History) (breaches, doubtful []history.Breach) {
	var exempt []string
	done := map[string]bool{}
	for _, r := range h {
		if r.Exemption != nil {
			exempt = append(exempt, r.Exemption.Rules...)
		}
		if b := r.Breach; b != nil && !slices.Contains(exempt, b.Requirement) {
			breaches = append(breaches, *b)
			// Before histories held actions, a job's first breach of any rule was recorded.
			done[b.Job] = !h[0].Begin.AllActions
		}
	}
	end := h[len(h)-1].End
	if end == nil || len(end.Gaps) > 0 {
		return breaches, nil
	}
	jobs, read := model.NewJobs(nil), 0
	readUpTo := func(records int) {
		for ; read < min(records, len(h)); read++ {
			jobs.Note(h[read])
		}
	}
	for _, r := range h {
		if r.Waited == nil || done[r.Waited.Job] {
			continue
		}
		readUpTo(r.Waited.Records)
		if _, earlier := jobs.Follow(r.Waited.Job); earlier != nil {
			continue
		}
		if breach := jobs.Overdue(*r.Waited); breach != nil {
			breaches, done[breach.Job] = append(breaches, *breach), true
		}
	}
	readUpTo(len(h))
	for _, uid := range jobs.UIDs {
		switch _, breach := jobs.Follow(uid); {
		case breach == nil || done[uid]:
		case restsOnTime(h, jobs.Versions(uid), jobs.Actions(uid)):
			doubtful = append(doubtful, *breach)
		default:
			breaches = append(breaches, *breach)
		}
	}
	return breaches, doubtful
}

// restsOnTime reports whether a job keeps the contract by the cluster's clock, and with any delay if the machine was starved.
func restsOnTime(h history.History, versions []model.Version, actions model.Actions) bool {
	end := h[len(h)-1]
	versions = slices.Clone(versions)
	for i := range versions {
		versions[i].Seen = versions[i].Seen.Add(time.Duration(end.End.SkewSeconds) * time.Second)
		if end.End.Starved {
			versions[i].Slack += end.Time.Sub(h[0].Time)
		}
	}
	_, breach := model.Follow(versions, actions)
	return breach == nil
}
