// Package podlog holds the output of one run of a container.
package podlog

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

// limit is the number of bytes kept. As with a rotated log, the oldest lines go first.
const limit = 4 << 20

// timestamp is RFC 3339 with all nine digits, as a kubelet writes it.
const timestamp = "2006-01-02T15:04:05.000000000Z07:00"

type line struct {
	time time.Time
	text string
}

// Log is safe for one writer and many readers.
type Log struct {
	mu      sync.Mutex
	lines   []line
	dropped int
	size    int
	closed  bool
	changed chan struct{} // nil while nobody waits
}

// Add appends a line, given without its newline.
func (l *Log) Add(at time.Time, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line{at, text})
	for l.size += len(text) + 1; l.size > limit; l.dropped++ {
		l.size -= len(l.lines[0].text) + 1
		l.lines = l.lines[1:]
	}
	l.notify()
}

// Close ends the log, and with it every follower.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.notify()
}

func (l *Log) notify() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// Query selects lines. The zero value is all that there are now.
type Query struct {
	Follow, Timestamps bool
	Tail               *int
	Since              time.Time
}

// Copy writes the selected lines to w.
func (l *Log) Copy(ctx context.Context, w io.Writer, q Query) error {
	lines, next, more := l.from(0)
	if q.Tail != nil {
		lines = lines[max(0, len(lines)-max(0, *q.Tail)):]
	}
	for {
		var batch []byte
		for _, line := range lines {
			if line.time.Before(q.Since) {
				continue
			}
			if q.Timestamps {
				batch = append(line.time.UTC().AppendFormat(batch, timestamp), ' ')
			}
			batch = append(append(batch, line.text...), '\n')
		}
		if _, err := w.Write(batch); err != nil || !q.Follow || more == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-more:
		}
		lines, next, more = l.from(next)
	}
}

// from returns the lines from a position on. more closes on the next change, and is nil if none can come.
func (l *Log) from(position int) (lines []line, next int, more <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed && l.changed == nil {
		l.changed = make(chan struct{})
	}
	return slices.Clone(l.lines[max(0, position-l.dropped):]), l.dropped + len(l.lines), l.changed
}
