package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// withPods takes in what the pods show now and may not show later.
func (l ledger) withPods(v *view) ledger {
	l = l.withExits(v).withUnheard(v)
	gone := func(uid string) bool {
		return !slices.ContainsFunc(v.pods, func(pod *corev1.Pod) bool { return shortUID(pod) == uid })
	}
	l.Counted, l.Excused = slices.DeleteFunc(slices.Clone(l.Counted), gone), slices.DeleteFunc(slices.Clone(l.Excused), gone)

	// The member that the cluster stopped may be heard of only after its peers have died of that.
	if l.Charged && slices.ContainsFunc(v.pods, func(pod *corev1.Pod) bool {
		return l.drains(v, pod) && (silent(v, pod) || disruptionTarget(pod).Type != "" && !stopOf(pod).own)
	}) {
		l.Restarts, l.Charged = l.Restarts-1, false
	}
	l.Elastic = l.Elastic.recovered(v)
	return l.drained(v)
}

// withExits notes each program that has ended in a pod that nobody has begun to stop, while a sidecar keeps the pod running.
// The note outlives the pod, until the replica's result is booked.
func (l ledger) withExits(v *view) ledger {
	exits := map[string]exitRecord{}
	for name, exit := range l.Exits {
		role, index, _ := v1.ParseReplicaName(v.Job.Name, name)
		pod := v.podAt[slot{role, index}]
		booked := l.Done.has(slot{role, index}) || role == v1.Worker && l.GivenUp[index] || slices.Contains(l.Counted, exit.Pod)
		stands := pod == nil || shortUID(pod) == exit.Pod && !live(pod) && !stopOf(pod).mayPrecede(mainExit(pod))
		if stands && !booked && index < wanted(v, l, role) {
			exit.At = min(exit.At, instantOf(v.Now))
			exits[name] = exit
		}
	}
	for _, pod := range v.pods {
		exit := mainExit(pod)
		if _, noted := exits[pod.Name]; noted || exit == nil || over(pod) || !sidecarRuns(pod) || deleting(pod) || disrupted(pod) {
			continue
		}
		if at, _ := v.slotOf(pod); len(exits) < maxListed && at.index < wanted(v, l, at.role) && l.recalled(v, at).state == absent {
			exits[pod.Name] = exitRecord{Pod: shortUID(pod), Code: exit.ExitCode, At: instantOf(v.Now)}
		}
	}
	l.Exits = exits
	return l
}

// rewound brings each time that lies ahead back to the present, so that a clock that steps back lengthens no wait.
func (l ledger) rewound(v *view) ledger {
	now := instantOf(v.Now)
	l.RetryAt = min(l.RetryAt, instantOf(v.Now.Add(l.delay(v))))
	for _, at := range []*instant{
		&l.LeaderDoneAt, &l.WorkersDoneAt, &l.MemberFailedAt, &l.RevivedAt, &l.Upset.At, &l.Disruption.EndedAt, &l.Elastic.ChangedAt,
		&l.Attempts.DownSince, &l.Attempts.UpAt, &l.Mute.Since,
	} {
		*at = min(*at, now)
	}
	return l
}

func (l ledger) withUnheard(v *view) ledger {
	unheard := map[string]instant{}
	for _, pod := range v.pods {
		if len(unheard) < maxListed && (silentWithoutDate(v, pod) || endOverdue(v, pod)) {
			since := l.Unheard[shortUID(pod)]
			if len(l.Unheard) == 0 {
				since = l.UnknownSince
			}
			unheard[shortUID(pod)] = min(cmp.Or(since, instantOf(v.Now)), instantOf(v.Now))
		}
	}
	l.Unheard, l.UnknownSince = unheard, 0
	return l
}

// withReplicas keeps the timers, and whether a group is complete.
func (l ledger) withReplicas(v *view, all replicas) ledger {
	l.LeaderDoneAt = l.LeaderDoneAt.since(v.spec.AllWorkers && led(all), v.Now)
	l.WorkersDoneAt = l.WorkersDoneAt.since(chiefOutlivesWorkers(all), v.Now)
	_, members := groupOf(v, l, all)
	l.MemberFailedAt = l.MemberFailedAt.since(members.some(inState(failed)), v.Now)
	l.Formed = v.spec.RestartScope == v1.ScopeGroup && (l.Formed || !members.some(inState(absent, retiring)))
	return l
}

// withResults records the replicas that have ended for good, so that they do not run again whatever becomes of their pods.
func (l ledger) withResults(all replicas) ledger {
	l.Done, l.GivenUp = replicaSet{}, indexSet{}
	for _, r := range all.where(ended) {
		if r.state == failed {
			l.GivenUp[r.index] = true
			continue
		}
		l.Done.add(r.slot)
	}
	return l
}

func (l ledger) withUpset(v *view, all replicas) ledger {
	gone := all.members().where(func(r replica) bool { return needsReplacing(r) || r.state == stopped || r.state == retiring })
	if len(gone) > 0 && len(all.members()) > 1 && l.Draining == drainNone &&
		!gone.some(func(r replica) bool { return r.uid == l.Upset.Pod }) {
		l.Upset = upset{gone[0].uid, tidy(describe(v, gone[0])), instantOf(v.Now)}
	}
	return l
}
