package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// Command is what makes a dump. The leases date it, and show whether an operator is alive.
const Command = "kubectl get tfjobs,pods,services,events,leases -A -o yaml"

const bom = "\uFEFF"

var (
	errCutOff   = errors.New("the dump is cut off here, so objects may be missing; take it again, straight into a file")
	errTooLarge = fmt.Errorf("the dump is larger than the limit of %d GiB; take one namespace at a time", maxFileBytes>>30)
	errNoEnd    = fmt.Errorf("this object or line is larger than the limit of %d MiB", maxObjectBytes>>20)
	errNoDump   = fmt.Errorf("this is not the output of `%s`, of the same with -o json, or of `kubectl logs --prefix`", Command)
)

// ReadFile adds a file, or stdin if path is "-".
func (b *Builder) ReadFile(path string, stdin io.Reader) error {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return fmt.Errorf("%s: %w", path, errTooLarge)
	}
	name, source, err := input.Open(path, stdin)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = b.read(name, source)
	return err
}

// reading is one pass over one source. Objects are decoded on all cores, and are then dropped.
type reading struct {
	*Builder
	name  string
	meter *meter
	text  *bufio.Reader
	// more is the token for the next page of a list.
	more string

	decoders errgroup.Group
	failure  sync.Mutex
	line     int
	err      error
}

var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[{\]])`)

func (b *Builder) read(name string, source io.Reader) (more string, err error) {
	r := &reading{Builder: b, name: name, meter: &meter{source: input.UTF8(source)}}
	r.text = bufio.NewReaderSize(r.meter, 64<<10)
	r.decoders.SetLimit(runtime.GOMAXPROCS(0))
	start, _ := r.text.Peek(4096) // Reading on gives the error again.
	if jsonStart.Match(bytes.TrimPrefix(start, []byte(bom))) {
		r.readJSON()
	} else {
		r.readLines()
	}
	_ = r.decoders.Wait() // They report to fail.
	return r.more, r.err
}

// fail keeps the error that is first in the file, whichever decoder is done first.
func (r *reading) fail(line int, err error) {
	r.failure.Lock()
	defer r.failure.Unlock()
	if err != nil && (r.err == nil || line < r.line) {
		r.line, r.err = line, fmt.Errorf("%s:%d: %w", r.name, line, err)
	}
}

func (r *reading) failed() bool {
	r.failure.Lock()
	defer r.failure.Unlock()
	return r.err != nil
}

// meter ends a source that is too long, or that goes on and on within one object.
type meter struct {
	source      io.Reader
	total, mark int64
}

func (m *meter) Read(p []byte) (int, error) {
	switch {
	case m.total > maxFileBytes:
		return 0, errTooLarge
	case m.total-m.mark > maxObjectBytes:
		return 0, errNoEnd
	}
	n, err := m.source.Read(p[:min(len(p), 64<<10)])
	m.total += int64(n)
	return n, err
}

// endObject starts the count for the next object.
func (m *meter) endObject() { m.mark = m.total }
