package scenario

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator"
)

// podLog gathers the output of all of a scenario's containers in one file. No verdict rests on it.
type podLog struct {
	path   string
	mu     sync.Mutex
	file   *os.File
	closed bool
}

func newPodLog(path string) *podLog { return &podLog{path: path} }

func (l *podLog) write(line emulator.LogLine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if l.file == nil {
		var err error
		if l.file, err = os.Create(l.path); err != nil {
			return
		}
	}
	fmt.Fprintf(l.file, "%s %s/%s %s\n", time.Now().UTC().Format("15:04:05.000"), line.Pod, line.Container, line.Text)
}

func (l *podLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.file != nil {
		_ = l.file.Close()
	}
}
