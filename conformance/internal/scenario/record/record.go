// Package record writes the history of a scenario as it happens.
package record

import (
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
)

// Recorder writes each record at once, so that a killed run leaves its evidence.
type Recorder struct {
	mu      sync.Mutex
	records history.History
	file    *os.File
	err     error
	ended   bool
	secrets secrets
	// skew is how far the API server's clock was ahead of ours when the latest job was created.
	skew time.Duration

	children model.Children
	// readings holds the newest generation of each job, by UID.
	readings map[string]reading
	// generations holds that of each PodGroup.
	generations map[string]int64
	// meddled holds the names of the jobs whose status the spec has written.
	meddled map[string]bool
}

// Create starts a history at path.
func Create(path string, begin history.Begin) (*Recorder, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	begin.Version = history.Version
	r := &Recorder{file: file, readings: map[string]reading{}, generations: map[string]int64{}, meddled: map[string]bool{}}
	r.Add(history.Record{Begin: &begin})
	return r, nil
}

// Add stamps and stores a record. What follows End is the harness cleaning up, and is dropped.
func (r *Recorder) Add(record history.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(record)
}

func (r *Recorder) add(record history.Record) {
	if r.ended {
		return
	}
	r.ended = record.End != nil
	record.Time = time.Now()
	r.records = append(r.records, record)
	if r.err == nil {
		r.err = json.NewEncoder(r.file).Encode(r.secrets.hide(record))
	}
}

// History returns the records so far. Callers must not change them.
func (r *Recorder) History() history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.records[:len(r.records):len(r.records)]
}

// Redacted returns the records so far as the file has them, for anything else that is stored.
func (r *Recorder) Redacted() (h history.History) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, record := range r.records {
		h = append(h, r.secrets.hide(record))
	}
	return h
}

// Hide returns a text without the secrets that the history's own file leaves out.
func (r *Recorder) Hide(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.secrets.hideIn(text)
}

// Breaches holds every child so far against its job.
func (r *Recorder) Breaches() []history.Breach {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.children.Breaches()
}

// Close ends the history.
func (r *Recorder) Close(end history.End) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	// With a job's versions missing, a sound child might match none.
	if len(end.Gaps) == 0 {
		for _, breach := range r.children.Breaches() {
			r.add(history.Record{Breach: &breach})
		}
	}
	// A timestamp has whole seconds, and arrives a little late.
	if r.skew.Abs() > 3*time.Second {
		end.SkewSeconds = int(r.skew.Seconds())
	}
	r.add(history.Record{End: &end})
	return errors.Join(r.err, r.file.Close())
}
