package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

// ledgerVersion cannot rise without stopping every job on a rollback. An earlier release drops the fields
// that it does not know, so a later field only refines what the earlier ones say.
const ledgerVersion = 1

// maxListed bounds each list of pods in the ledger. Further pods wait their turn.
const maxListed = 64

// ledger is what must outlive the pods and the operator. It is stored as the message of a condition,
// the one place that Kubeflow's CRD keeps and that is written together with the counts.
// Its size is bounded by v1.MaxReplicas. Only advance changes it, and never a map or slice in place.
type ledger struct {
	Version int `json:"version"`
	// Shape is the cluster that the present pods were told about.
	Shape string `json:"shape,omitempty"`
	// Done holds the replicas that have succeeded, and GivenUp the dynamic workers that have failed for good.
	Done    replicaSet `json:"done,omitempty"`
	GivenUp indexSet   `json:"givenUp,omitempty"`
	// Exits holds, by pod name, the programs that ended by themselves while a sidecar ran on.
	Exits map[string]exitRecord `json:"exits,omitempty"`
	// Draining names the pods that must all be gone before any is created again. Charged means that this is in Restarts.
	Draining drainScope `json:"draining,omitempty"`
	Charged  bool       `json:"charged,omitempty"`
	// Formed means that every member of a restart group has had a pod, so a missing one was lost.
	Formed bool `json:"formed,omitempty"`

	// Restarts counts replacements after a failure.
	Restarts int `json:"restarts,omitempty"`
	// Counted holds the pods that are being replaced. They are in Restarts, but for the Excused, which the cluster stopped.
	Counted []string `json:"counted,omitempty"`
	Excused []string `json:"excused,omitempty"`
	// InPlace is the sum of container restarts in present pods, and Carried in those that are gone, less all that were excused.
	// InPlaceOf is the share of each pod.
	InPlace   int            `json:"inPlace,omitempty"`
	InPlaceOf map[string]int `json:"inPlaceOf,omitempty"`
	Carried   int            `json:"carried,omitempty"`
	// Streak counts rounds of restarts in quick succession, and RetryAt is when the latest may begin.
	Streak  int     `json:"streak,omitempty"`
	RetryAt instant `json:"retryAt,omitempty"`
	// Replaced holds the replicas of the whole streak, and Round those that wait for RetryAt.
	Replaced replicaSet `json:"replaced,omitempty"`
	Round    replicaSet `json:"round,omitempty"`

	// Upset is the latest member to be replaced alone, which its peers may yet die of.
	Upset      upset      `json:"upset,omitzero"`
	Disruption disruption `json:"disruption,omitzero"`
	// Mute is set while a verdict waits for news of a node.
	Mute muteNode `json:"mute,omitzero"`
	// RevivedAt is when the job last came up after a stall. While Reviving it has not yet, and this is when it was restarted.
	RevivedAt instant `json:"revivedAt,omitempty"`
	Reviving  bool    `json:"reviving,omitempty"`

	LeaderDoneAt   instant `json:"leaderDoneAt,omitempty"`
	WorkersDoneAt  instant `json:"workersDoneAt,omitempty"`
	MemberFailedAt instant `json:"memberFailedAt,omitempty"`
	// Unheard holds since when news has been overdue of each pod that bears no usable date. Stored ledgers may have only UnknownSince.
	Unheard      map[string]instant `json:"unheard,omitempty"`
	UnknownSince instant            `json:"unknownSince,omitempty"`

	Elastic membership `json:"elastic,omitzero"`

	Attempts record                `json:"attempts,omitzero"`
	Strikes  strikes               `json:"strikes,omitempty"`
	Memory   map[v1.Role]allowance `json:"memory,omitempty"`
	// Retried holds at index i the replicas that rules with a limit have run again more than i times.
	Retried []replicaSet `json:"retried,omitempty"`
	// Unstarted is set while a start-deadline runs.
	Unstarted bool `json:"unstarted,omitempty"`

	// These are the news of one pass, and are not stored. crashes is by pod.
	crashes map[string]*corev1.ContainerStateTerminated
	rulings map[slot]replica
}

type upset struct {
	Pod string  `json:"pod"`
	How string  `json:"how"`
	At  instant `json:"at"`
}

type exitRecord struct {
	Pod  string  `json:"pod"`
	Code int32   `json:"code"`
	At   instant `json:"at"`
}

var errLaterLedger = errors.New("a later release has written its ledger")

// readLedger gives an empty ledger for a job that has none, as one from Kubeflow, and with an error.
func readLedger(status *v1.Status) (ledger, error) {
	c := status.Condition(v1.Ledger)
	if c == nil {
		return ledger{}, nil
	}
	var l ledger
	if err := json.Unmarshal([]byte(c.Message), &l); err != nil || l.Version != ledgerVersion || len(l.Elastic.Since) > v1.MaxReplicas {
		var header struct{ Version int }
		if json.Unmarshal([]byte(c.Message), &header) == nil && header.Version > ledgerVersion {
			return ledger{}, fmt.Errorf("%w, in version %d", errLaterLedger, header.Version)
		}
		return ledger{}, errors.New("the job's Ledger condition cannot be read")
	}
	if status.Is(v1.Running) {
		// We never drain a Running job: another operator has been in charge since.
		l.Draining = drainNone
	}
	return l, nil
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

// Cost is what a job has been through.
type Cost struct {
	// Restarts counts replacements after a failure.
	Restarts int
	Totals   map[v1.Loss]Total
}

// CostOf reads a stored status.
func CostOf(status *v1.Status) Cost {
	costly := func(c v1.Condition) bool {
		return strings.Contains(c.Message, `"restarts"`) || strings.Contains(c.Message, `"totals"`)
	}
	if !slices.ContainsFunc(status.Conditions, costly) {
		return Cost{}
	}
	l, _ := readLedger(&v1.Status{Conditions: unfold(slices.Clone(status.Conditions))}) // One that cannot be read counts none.
	return Cost{l.Restarts, l.Attempts.Totals}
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
