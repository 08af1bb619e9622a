package plan

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const (
	attemptsVersion = 1
	summaryKey      = "summary"
	attemptPrefix   = "attempt-"
	// LogSuffix ends the key of an attempt's log. The planner never reads those values.
	LogSuffix = ".log"

	// The first attempts often show the cause, and the latest how things stand.
	keptFirst, keptLatest = 4, 36
	// filingTime is how long after a verdict the operator still tries to write the ConfigMap.
	filingTime = time.Hour
)

// AttemptsName names the ConfigMap that tells what happened to a job's pods.
func AttemptsName(job string) string { return job + "-attempts" }

// Filing writes that ConfigMap. It comes before any deletion, and a job goes on without it.
type Filing struct {
	// Old is nil if there is none yet.
	Old, New *corev1.ConfigMap
	// Logs says, by key, which logs the caller adds to New.
	Logs map[string]LogTail
}

// LogTail is the end of a container's log.
type LogTail struct {
	Pod, Container string
	Lines          int
	// Previous asks for the run before the present one.
	Previous bool
}

type summaryPage struct {
	Version  int               `json:"version"`
	Attempts int               `json:"attempts"`
	Summary  string            `json:"summary"`
	Totals   map[v1.Loss]Total `json:"totals"`
}

type attemptPage struct {
	At       metav1.Time     `json:"at"`
	Pod      string          `json:"pod"`
	Node     string          `json:"node,omitempty"`
	Cause    v1.Loss         `json:"cause"`
	Why      string          `json:"why"`
	ExitCode *int32          `json:"exitCode,omitempty"`
	Down     metav1.Duration `json:"down,omitzero"`
}

func attemptKey(number int) string { return fmt.Sprintf("%s%06d", attemptPrefix, number) }

func mustYAML[T summaryPage | attemptPage](page T) string {
	data, err := yaml.JSONToYAML([]byte(mustJSON(page)))
	if err != nil {
		panic(err)
	}
	return string(data)
}

// storedPage gives the zero value for one that is not there, or cannot be read.
func storedPage[T summaryPage | attemptPage](v *view, key string) (page T) {
	if v.Attempts == nil || !v.owns(v.Attempts) || yaml.Unmarshal([]byte(v.Attempts.Data[key]), &page) != nil {
		return *new(T)
	}
	return page
}

// recovered catches up with the ConfigMap, after a restore or after an earlier release has dropped the record from the ledger.
func (rec record) recovered(v *view) record {
	stored := record{Totals: maps.Clone(v.summary.Totals), Restarts: rec.Restarts}
	maps.DeleteFunc(stored.Totals, func(loss v1.Loss, _ Total) bool { return lossNames[loss] == "" })
	if stored.count() > rec.count() {
		return stored
	}
	return rec
}

func kept(number, count int) bool { return number <= keptFirst || number > count-keptLatest }

// filed reports an attempt of which the ConfigMap has all that is known.
func filed(v *view, a attempt) bool {
	stored := storedPage[attemptPage](v, attemptKey(a.Number))
	if stored.Pod == "" {
		return !kept(a.Number, v.summary.Attempts)
	}
	page, _ := pageOf(v, a)
	return mustJSON(page) == mustJSON(stored)
}

// pageOf adds what is known now to what was written before. It asks for the log when the page is new, and again at the exit.
func pageOf(v *view, a attempt) (attemptPage, *LogTail) {
	stored := storedPage[attemptPage](v, attemptKey(a.Number))
	page := attemptPage{
		At: metav1.NewTime(a.At.plus(0)), Pod: v.nameOf(a.slot()), Cause: a.Loss,
		Node: cmp.Or(a.Node, stored.Node), Why: stored.Why, ExitCode: cmp.Or(a.Code, stored.ExitCode),
	}
	if a.Until != 0 {
		page.Down.Duration = a.Until.plus(0).Sub(a.At.plus(0))
	}

	r := replica{slot: a.slot(), podState: podState{state: failed, exitCode: a.Code}, loss: a.Loss}
	for _, pod := range []*corev1.Pod{v.lastSeen(r.slot), v.podAt[r.slot]} {
		if pod != nil && shortUID(pod) == a.Pod {
			r.pod = pod
		}
	}
	if r.pod != nil && a.Crash && mainStatus(r.pod) != nil {
		r.crash = mainStatus(r.pod).LastTerminationState.Terminated
	}
	page.Why = cmp.Or(page.Why, tidy(describe(v, r)))
	if r.pod == nil {
		return page, nil
	}
	container, exit := v1.ContainerName, exitOf(r)
	if a.Loss == v1.LossFailed {
		container, exit = failedContainer(r)
	}
	if page.ExitCode == nil && exit != nil && !vanished(exit) && a.Loss != v1.LossStalled {
		page.ExitCode = &exit.ExitCode
	}
	news := stored.Pod == "" || stored.ExitCode == nil && page.ExitCode != nil
	if !news || r.pod != v.podAt[r.slot] || !begun(r.pod) || Silent(r.pod) || v.spec.AttemptLogLines == 0 {
		return page, nil
	}
	return page, &LogTail{Pod: r.pod.Name, Container: container, Lines: v.spec.AttemptLogLines, Previous: a.Crash}
}

// fileAttempts brings the ConfigMap up to date with the ledger.
func fileAttempts(v *view, d *draft, rec record) {
	old := v.Attempts
	switch end := d.status.CompletionTime; {
	case len(rec.Open) == 0 && (old == nil || len(rec.Totals) == 0 || maps.Equal(rec.Totals, v.summary.Totals)):
		return
	case d.status.Finished() && end != nil && v.Now.Sub(end.Time) > filingTime:
		return
	case old != nil && (!v.owns(old) || deleting(old) || v.summary.Version > attemptsVersion):
		return
	}
	f := &Filing{Old: old, New: &corev1.ConfigMap{ObjectMeta: childMeta(v, AttemptsName(v.Job.Name), jobLabels(v))}}
	if old != nil {
		f.New = old.DeepCopy()
	}
	count := rec.count()
	data := with(f.New.Data, summaryKey, mustYAML(summaryPage{attemptsVersion, count, rec.String(), rec.Totals}))
	for _, a := range rec.Open {
		if !kept(a.Number, count) {
			continue
		}
		page, log := pageOf(v, a)
		data[attemptKey(a.Number)] = mustYAML(page)
		if log != nil {
			f.Logs = with(f.Logs, attemptKey(a.Number)+LogSuffix, *log)
		}
	}
	maps.DeleteFunc(data, func(key, _ string) bool {
		number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(key, attemptPrefix), LogSuffix))
		return err == nil && !kept(number, count)
	})
	f.New.Data = data
	if old == nil || !maps.Equal(old.Data, data) {
		d.Filing = f
	}
}
