package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

const ledgerVersion = 1

// ledger is what must outlive the pods and the operator. It is stored as the message of a condition,
// the one place that Kubeflow's CRD keeps and that is written together with the counts.
// Its size is bounded by v1.MaxReplicas.
type ledger struct {
	Version int `json:"version"`
	// Shape is the cluster that the present pods were told about.
	Shape string `json:"shape,omitempty"`
	// Done holds the replicas that have succeeded.
	Done map[v1.Role]indexSet `json:"done,omitempty"`
	// Draining names the pods that must all be gone before any is created again.
	Draining drainScope `json:"draining,omitempty"`
	// Formed means that every member of a restart group has had a pod, so a missing one was lost.
	Formed bool `json:"formed,omitempty"`

	// Restarts counts replacements after a failure.
	Restarts int `json:"restarts,omitempty"`
	// Counted holds the failed pods that are in Restarts and still exist.
	Counted []string `json:"counted,omitempty"`
	// InPlace is the sum of container restarts in present pods, and Carried in those that are gone.
	InPlace int `json:"inPlace,omitempty"`
	Carried int `json:"carried,omitempty"`
	// Streak counts rounds of restarts in quick succession, and RetryAt is when the latest may begin.
	Streak  int     `json:"streak,omitempty"`
	RetryAt instant `json:"retryAt,omitempty"`

	LeaderDoneAt  instant `json:"leaderDoneAt,omitempty"`
	WorkersDoneAt instant `json:"workersDoneAt,omitempty"`
	UnknownSince  instant `json:"unknownSince,omitempty"`

	Elastic membership `json:"elastic,omitzero"`
}

// readLedger starts afresh if the ledger is missing or unreadable, as it does for a job from Kubeflow.
func readLedger(status *v1.Status) ledger {
	var l ledger
	c := status.Condition(v1.Ledger)
	if c == nil || json.Unmarshal([]byte(c.Message), &l) != nil || l.Version != ledgerVersion || len(l.Elastic.Since) > v1.MaxReplicas {
		return ledger{}
	}
	if status.Is(v1.Running) {
		// We never drain a Running job: another operator has been in charge since.
		l.Draining = drainNone
	}
	return l
}

// encode returns "" for a ledger with nothing in it.
func (l ledger) encode() string {
	l.Version = ledgerVersion
	text := mustJSON(l)
	if text == `{"version":1}` {
		return ""
	}
	return text
}

// Restarts returns how often the job's pods have been replaced after a failure.
func Restarts(status *v1.Status) int {
	if !slices.ContainsFunc(status.Conditions, func(c v1.Condition) bool { return strings.Contains(c.Message, `"restarts"`) }) {
		return 0
	}
	return readLedger(&v1.Status{Conditions: unfold(slices.Clone(status.Conditions))}).Restarts
}

// mustJSON encodes one of this package's own types, which cannot fail.
func mustJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// shortUID is enough to tell a job's pods apart.
func shortUID(pod *corev1.Pod) string { return string(pod.UID[max(0, len(pod.UID)-12):]) }

// instant is a time in Unix milliseconds; zero is unset.
type instant int64

func instantOf(t time.Time) instant { return instant(t.UnixMilli()) }

func (i instant) plus(d time.Duration) time.Time { return time.UnixMilli(int64(i)).Add(d) }

// track keeps the time since which something has held without a break.
func (i *instant) track(holds bool, now time.Time) {
	if !holds {
		*i = 0
	} else if *i == 0 {
		*i = instantOf(now)
	}
}

// indexSet is stored as ranges: "0-3,7".
type indexSet map[int]bool

func (s indexSet) MarshalText() ([]byte, error) {
	var ranges []string
	for _, first := range slices.Sorted(maps.Keys(s)) {
		if s[first-1] {
			continue
		}
		last := first
		for s[last+1] {
			last++
		}
		text := strconv.Itoa(first)
		if last > first {
			text += "-" + strconv.Itoa(last)
		}
		ranges = append(ranges, text)
	}
	return []byte(strings.Join(ranges, ",")), nil
}

func (s *indexSet) UnmarshalText(text []byte) error {
	*s = indexSet{}
	next := 0
	for part := range strings.SplitSeq(string(text), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || first < next || last > v1.MaxReplicas {
			return fmt.Errorf("bad range of replicas %q", part)
		}
		for next = first; next <= last; next++ {
			(*s)[next] = true
		}
	}
	return nil
}
