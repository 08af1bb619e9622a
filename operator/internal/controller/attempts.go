package controller

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	// filingTimeout bounds how long a replacement waits for the logs, and then for their ConfigMap.
	filingTimeout = 2 * time.Second
	// A ConfigMap that cannot be written is tried again, ever more seldom.
	firstFilingDelay, maxFilingDelay = 500 * time.Millisecond, 10 * time.Minute
	// One line can be a whole progress bar, so much more is read than is kept.
	maxLogRead, maxLogKept = 4 << 20, 2 << 10
)

// filingPause is the time off after a failed write of a job's attempts.
type filingPause struct {
	until time.Time
	delay time.Duration
}

// file writes a job's attempts. It returns when to try again, if it has failed.
func (r *reconciler) file(ctx context.Context, job *v1.TFJob, f *plan.Filing, m *memory) time.Time {
	r.addLogs(ctx, f)
	w := &write{verb: verbCreate, object: f.New}
	if f.Old != nil {
		w.verb, w.before = verbUpdate, f.Old
	}
	bounded, cancel := context.WithTimeout(ctx, filingTimeout)
	defer cancel()
	if w.err = r.send(bounded, w); w.err == nil {
		m.saw(f.New)
		m.filing = filingPause{}
		return time.Time{}
	}

	// The server's answer is left out of the event, since a webhook may quote what it was sent.
	m.filing.delay = min(max(2*m.filing.delay, firstFilingDelay), maxFilingDelay)
	if m.filing.delay == 4*firstFilingDelay {
		log.FromContext(ctx).Error(w.err, "Cannot write a job's attempts", "configMap", f.New.Name)
		r.Recorder.Event(job, corev1.EventTypeWarning, "AttemptsNotRecorded",
			"ConfigMap "+f.New.Name+" cannot be written, and the job goes on without it. The operator's log says why.")
	}
	m.filing.until = time.Now().Add(m.filing.delay)
	return m.filing.until
}

// addLogs leaves out a log that cannot be read, so an earlier reading of it stays.
func (r *reconciler) addLogs(ctx context.Context, f *plan.Filing) {
	ctx, cancel := context.WithTimeout(ctx, filingTimeout)
	defer cancel()
	var (
		group errgroup.Group
		mu    sync.Mutex
	)
	group.SetLimit(parallelWrites)
	for key, tail := range f.Logs {
		group.Go(func() error {
			text, err := r.readLog(ctx, f.New.Namespace, tail)
			mu.Lock()
			defer mu.Unlock()
			if err == nil && text != "" {
				f.New.Data[key] = text
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		log.FromContext(ctx).V(1).Info("Cannot read a log", "cause", err.Error())
	}
}

func (r *reconciler) readLog(ctx context.Context, namespace string, tail plan.LogTail) (string, error) {
	options := corev1.PodLogOptions{
		Container: tail.Container, Previous: tail.Previous, TailLines: new(int64(tail.Lines)), LimitBytes: new(int64(maxLogRead)),
	}
	stream, err := r.Core.Pods(namespace).GetLogs(tail.Pod, &options).MaxRetries(0).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	text, err := io.ReadAll(stream)
	return readable(string(text[max(len(text)-maxLogKept, 0):])), err
}

// readable leaves nothing that a terminal would act on, or for which kubectl would print the text as one quoted line.
func readable(text string) string {
	var lines strings.Builder
	for line := range strings.FieldsFuncSeq(strings.ToValidUTF8(text, ""), func(c rune) bool { return c == '\n' || c == '\r' }) {
		line = strings.Map(func(c rune) rune {
			if unicode.IsControl(c) {
				return ' '
			}
			return c
		}, line)
		lines.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return lines.String()
}
