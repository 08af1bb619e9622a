package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// observer answers the planner's questions. A container is idle unless a story says otherwise.
type observer struct {
	// computing and chatty hold the pods that use CPU, and those that write to their logs.
	computing, chatty map[string]bool
	noLog, noUsage    string
	inquiries         map[string]inquiry
}

type inquiry struct {
	plan.Finding
	span            time.Duration
	calmSince, next time.Time
}

func (o *observer) hear(now time.Time, questions []plan.Question) {
	open := map[string]inquiry{}
	for _, q := range questions {
		in := o.inquiries[q.Topic]
		if !slices.Equal(in.Containers, q.Containers) {
			in = inquiry{Finding: plan.Finding{Containers: q.Containers}, calmSince: now}
		}
		if in.span != q.Span || in.next.IsZero() {
			in.span, in.next = q.Span, now.Add(max(q.Span/2, time.Second))
		}
		open[q.Topic] = in
	}
	o.inquiries = open
}

func (o *observer) look(now time.Time) {
	for topic, in := range o.inquiries {
		if now.Before(in.next) {
			continue
		}
		works := slices.ContainsFunc(in.Containers, func(c plan.Container) bool {
			return o.computing[c.Pod] && o.noUsage == "" || o.chatty[c.Pod] && o.noLog == ""
		})
		if works {
			in.calmSince = now
		}
		in.Calm, in.NoLog, in.NoUsage = now.Sub(in.calmSince), o.noLog, o.noUsage
		in.Worked, in.next = works || in.Worked && in.Calm < in.span, now.Add(max(in.span/2, time.Second))
		if in.Calm > 2*time.Hour {
			in.next = now.Add(6 * time.Hour) // Nothing more is to be learnt, and a day passes quickly so.
		}
		o.inquiries[topic] = in
	}
}

func (o *observer) findings() map[string]plan.Finding {
	findings := map[string]plan.Finding{}
	for topic, in := range o.inquiries {
		findings[topic] = in.Finding
	}
	return findings
}

func (o *observer) nextLook(wake time.Time) time.Time {
	for _, in := range o.inquiries {
		if wake.IsZero() || in.next.Before(wake) {
			wake = in.next
		}
	}
	return wake
}

func computes(pod string) option { return func(w *world) { w.computing["j-"+pod] = true } }

func chats(pod string) option { return func(w *world) { w.chatty["j-"+pod] = true } }

func rests(pod string) option {
	return func(w *world) { w.computing["j-"+pod], w.chatty["j-"+pod] = false, false }
}

func noUsage(w *world) { w.noUsage = "no metrics" }

func blind(w *world) { w.noLog, w.noUsage = "forbidden", "forbidden" }

// forget is a restart of the operator.
func forget(w *world) { w.inquiries = nil }

// interrupted lists the containers that have been ended although they may have been working.
func interrupted(want ...string) option {
	return func(w *world) {
		got := slices.Sorted(maps.Values(w.atWork))
		if !slices.EqualFunc(got, want, strings.HasPrefix) {
			w.t.Fatalf("interrupted: %s, want %s", fmt.Sprint(got), want)
		}
	}
}
