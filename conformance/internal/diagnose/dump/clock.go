package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// clock finds out when a dump was taken. Any one node or controller may be wrong, so a time counts once two have reached it.
type clock struct {
	// first and second are the latest times of two different sources.
	first, second observation
	// served is the time by the API server, whose clock is the cluster's.
	served time.Time
	// answered is the date of the last answer, if a cluster is read.
	answered time.Time
}

type observation struct {
	source string
	at     time.Time
}

func (c *clock) observe(name string, at time.Time) {
	switch {
	case name == c.first.source:
		c.first.at = Latest(c.first.at, at)
	case at.After(c.first.at):
		c.first, c.second = observation{name, at}, c.first
	case at.After(c.second.at):
		c.second = observation{name, at}
	}
}

func (c *clock) absorb(other clock) {
	c.observe(other.first.source, other.first.at)
	c.observe(other.second.source, other.second.at)
	c.served = Latest(c.served, other.served)
}

func (c *clock) now() time.Time { return Latest(cmp.Or(c.second.at, c.first.at), c.served) }

// Tables and descriptions give ages, and not the time. An age is kept as a time before ageZero until the job's own time is known.
var ageZero = time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC)

func isAge(t time.Time) bool { return !t.IsZero() && !t.After(ageZero) }

var (
	ageSyntax = regexp.MustCompile(`^(\d{1,6}[ydhms])+$`)
	ageUnits  = map[byte]time.Duration{'y': 365 * 24 * time.Hour, 'd': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
)

// parseAge reads one such as 2d3h, and returns zero for anything else.
func parseAge(text string) time.Time {
	if !ageSyntax.MatchString(text) {
		return time.Time{}
	}
	at := ageZero
	for text != "" {
		end := strings.IndexAny(text, "ydhms")
		n, _ := strconv.Atoi(text[:end]) // It is six digits at most.
		unit := ageUnits[text[end]]
		at, text = at.Add(-unit*min(time.Duration(n), 100*ageUnits['y']/unit)), text[end+1:]
	}
	return at
}

// date gives the job its time, and turns its ages into times.
func (j *Job) date(d *Dump) {
	times := []*time.Time{&j.Metadata.CreationTimestamp.Time}
	for _, p := range j.Pods {
		times = append(append(times, &p.Created, &p.Changed, &p.Deleted), p.containerTimes()...)
	}
	for _, e := range j.Events {
		times = append(times, &e.First, &e.Last)
	}
	if j.Group != nil {
		times = append(times, &j.Group.Created)
	}
	aged := slices.ContainsFunc(times, func(t *time.Time) bool { return isAge(*t) })
	j.Now = d.Now
	if !d.Dated && (j.Pasted || aged) {
		j.estimateNow(times)
	}
	j.Undated = !d.Dated && !aged && (j.Pasted || j.excerpt)
	for _, t := range times {
		if isAge(*t) {
			*t = j.Now.Add(t.Sub(ageZero))
		}
	}
	slices.SortStableFunc(j.Events, func(a, b *Event) int { return a.Last.Compare(b.Last) })
}

// estimateNow goes by the job's own times, since each part of a paste may be of another day. Nothing of a job is older than the job.
func (j *Job) estimateNow(times []*time.Time) {
	var oldest time.Duration
	born, now := cmp.Or(j.Metadata.CreationTimestamp.Time, j.Status.StartTime.Time), j.LastChange()
	for _, t := range times {
		if isAge(*t) {
			oldest = max(oldest, ageZero.Sub(*t))
		} else {
			now = Latest(now, *t)
		}
	}
	for _, logs := range j.Logs {
		for _, log := range logs {
			now = Latest(now, log.Last.Time)
		}
	}
	if !born.IsZero() && !isAge(born) {
		now = Latest(now, born.Add(oldest))
	}
	if !j.Pasted {
		now = Latest(now, j.Now)
	}
	j.Now, j.Timeless = now, !now.After(ageZero)
	if j.Timeless {
		j.Now = time.Unix(0, 0).UTC()
	}
}
