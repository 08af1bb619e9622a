package plan

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// day bounds each wait for a container that might never end.
	day = 24 * time.Hour
	// briefCalm is enough where the work is known to be over.
	briefCalm = time.Minute
	// longCalm is the multiple of idle-grace after which a silent log counts by itself.
	longCalm = 6
)

// patience is how long containers are waited for once the training is over.
type patience struct {
	since time.Time
	// timer is a grace period that the user has set with that annotation, and takes the place of all the rest.
	timer      *time.Duration
	annotation string

	// idle is the calm that ends the wait if both sources show it, silent if only the log does, and unseen whatever can be read.
	idle, silent, unseen time.Duration
	// dormant ends the wait for a container that does not run.
	dormant time.Duration
}

// untilIdle is the usual patience.
func untilIdle(v *view, since time.Time) patience {
	return patience{since: since, idle: v.spec.IdleGrace, silent: day, unseen: day, dormant: day}
}

// untilSilent is for the workers of parameter servers, which hold those too.
func untilSilent(v *view, since time.Time) patience {
	p := untilIdle(v, since)
	p.silent, p.dormant = longCalm*p.idle, longCalm*p.idle
	return p
}

// whileAtWork puts the burden of proof on the container.
func whileAtWork(v *view, since time.Time) patience {
	brief := min(v.spec.IdleGrace, briefCalm)
	return patience{since: since, idle: brief, silent: brief, unseen: brief}
}

func (p patience) unless(annotation string, timer *time.Duration) patience {
	p.annotation, p.timer = annotation, timer
	return p
}

// wait is how the wait for some containers stands.
type wait struct {
	goesOn bool
	// timed marks a wait that the user has asked for.
	timed bool
	// doubt is why the wait has ended although the containers may be at work.
	doubt string
	// blindSpots is what cannot be read of them.
	blindSpots string
}

func (p patience) with(v *view, pod *corev1.Pod, containers ...*corev1.ContainerStatus) wait {
	if p.timer != nil {
		if v.graceOver(p.since, *p.timer) {
			return wait{doubt: p.annotation + " is over"}
		}
		return wait{goesOn: true, timed: true}
	}
	runs, running := runsOf(pod, containers...)
	if !running {
		return wait{goesOn: !v.graceOver(p.since, p.dormant)}
	}
	switch f := v.ask(Question{Topic: pod.Name, Containers: runs, Span: p.idle}); {
	case f.idleFor(p.idle):
		return wait{}
	case f.calmFor(p.unseen), f.calmFor(p.silent) && f.NoLog == "":
		return wait{doubt: cmp.Or(f.blindSpots(), "it showed no work")}
	case v.graceOver(p.since, day):
		return wait{doubt: fmt.Sprintf("it still ran %s after the training", day)}
	case f.calmFor(p.idle):
		return wait{goesOn: true, blindSpots: f.blindSpots()}
	}
	return wait{goesOn: true}
}

// explained adds to a sentence on a wait why nothing may end it soon.
func (w wait) explained(sentence string) string {
	if w.blindSpots == "" {
		return sentence
	}
	return sentence + " The operator cannot tell whether it is idle, since " + w.blindSpots + "."
}
