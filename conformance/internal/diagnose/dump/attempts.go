package dump

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// Attempts is the ConfigMap in which tfjoblab's operator tells what became of the pods that a job has lost.
type Attempts struct {
	Identity
	Summary string
	// Kept are the first and the latest, oldest first.
	Kept []Attempt

	job Reference
}

// Attempt is the loss of one pod, or one crash of its container.
type Attempt struct {
	At                    Time
	Pod, Node, Cause, Why string
	// LogExcerpt is the error in its log, or else the last line.
	LogExcerpt string `json:"-"`
}

const (
	attemptsVersion = 1
	// ownConfigMaps selects those of an operator, and spares the reading of anybody else's.
	ownConfigMaps = "training.kubeflow.org/operator-name=tfjob-controller"
)

type wireAttempts struct {
	Metadata struct {
		Identity
		OwnerReferences []Reference
	}
	Data map[string]string
}

func (w *wireAttempts) keep(s *store) {
	owner := slices.IndexFunc(w.Metadata.OwnerReferences, func(r Reference) bool {
		return r.Kind == "TFJob" && w.Metadata.Name == r.Name+"-attempts"
	})
	if owner < 0 {
		return
	}
	var page struct {
		Version int
		Summary string
	}
	if !readPage(w.Data["summary"], &page) || page.Version != attemptsVersion {
		s.note("The ConfigMap %s was not used: it is damaged, or of a later release.", w.Metadata.Name)
		return
	}
	all := &Attempts{Identity: w.Metadata.Identity, Summary: page.Summary, job: w.Metadata.OwnerReferences[owner]}
	for _, name := range slices.Sorted(maps.Keys(w.Data)) {
		var a Attempt
		if strings.HasPrefix(name, "attempt-") && !strings.HasSuffix(name, ".log") && readPage(w.Data[name], &a) {
			a.LogExcerpt = logExcerpt(w.Data[name+".log"])
			all.Kept = append(all.Kept, a)
		}
	}
	keepNewer(s.attempts, all)
}

func readPage[T any](text string, page *T) bool {
	if len(text) > longestMessage {
		return false
	}
	piece, err := input.NewPiece([]byte(text))
	return err == nil && piece.Decode(page) == nil
}

func logExcerpt(text string) string {
	var log Log
	for line := range strings.Lines(text) {
		log.add(parseLine(line))
	}
	if crash := log.Signs[Crash].Text; crash != "" {
		return crash
	}
	return log.Last.Text
}
