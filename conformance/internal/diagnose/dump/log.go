package dump

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// logPrefix starts each line of `kubectl logs --prefix`, which goes on with POD/CONTAINER].
const logPrefix = "[pod/"

// Log is what is kept of one pod's log.
type Log struct {
	// Last is the last line of each container.
	Last map[string]Line
	// Clash is the first line in which elastic workers disagree on their group, or "".
	Clash string
	// Trained is the first line that says that training has ended, or "".
	Trained string
}

// Line has a time only with --timestamps.
type Line struct {
	Text string
	Time time.Time
}

var (
	// These are KungFu's words in https://github.com/lsds/KungFu/issues/297.
	clashes = []string{"inconsistent update detected", "New root can't not be a new worker"}
	// An Estimator logs the first as it ends, and faketf the second.
	endings = []string{"Loss for final step", "faketf result:"}
)

func (b *Builder) addLog(line []byte) {
	source, text, _ := bytes.Cut(line[len(logPrefix):], []byte("]"))
	pod, container, _ := strings.Cut(string(source), "/")
	entry := Line{Text: strings.TrimSpace(string(text))}
	if stamp, rest, _ := strings.Cut(entry.Text, " "); len(stamp) > len(time.DateTime) && stamp[len(time.DateOnly)] == 'T' {
		if at, err := time.Parse(time.RFC3339, stamp); err == nil {
			entry = Line{rest, at}
		}
	}
	has := func(words []string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(entry.Text, w) })
	}
	clash, trained := has(clashes), has(endings)
	if len(entry.Text) > 300 {
		entry.Text = printable.Clip(entry.Text, 300)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.dump.Latest = latest(Time{b.dump.Latest}, Time{entry.Time})
	log := b.logs[pod]
	if log == nil {
		log = &Log{Last: map[string]Line{}}
		b.logs[pod] = log
	}
	if entry.Text != "" {
		log.Last[container] = entry
	}
	if clash && log.Clash == "" {
		log.Clash = entry.Text
	}
	if trained && log.Trained == "" {
		log.Trained = entry.Text
	}
}

// placeLogs gives each log to its job. The prefix has no namespace, so a name that several jobs have leaves the log unused.
func (b *Builder) placeLogs() {
	named := map[string][]*Job{}
	for _, j := range b.dump.Jobs {
		named[j.Metadata.Name] = append(named[j.Metadata.Name], j)
	}
	for _, pod := range slices.Sorted(maps.Keys(b.logs)) {
		jobs := named[jobOf(pod)]
		having := slices.DeleteFunc(slices.Clone(jobs), func(j *Job) bool { return b.pods[key{j.Metadata.Namespace, pod}] == nil })
		if len(having) > 0 {
			jobs = having
		}
		if len(jobs) != 1 {
			why := "it is of no job that was read"
			if len(jobs) > 1 {
				why = fmt.Sprintf("it fits jobs in %d namespaces, so choose one with --namespace", len(jobs))
			}
			b.dump.Notes = append(b.dump.Notes, fmt.Sprintf("The log of %s was not used: %s.", pod, why))
			continue
		}
		if jobs[0].Logs == nil {
			jobs[0].Logs = map[string]*Log{}
		}
		jobs[0].Logs[pod] = b.logs[pod]
	}
}
