package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// Command is what makes a dump. The leases date it, and show whether an operator is alive.
const Command = "kubectl get tfjobs,pods,services,events,leases -A -o yaml"

var (
	errCutOff   = errors.New("the dump is cut off here, so objects may be missing; take it again, straight into a file")
	errTooLarge = fmt.Errorf("the dump is larger than the limit of %d GiB; take one namespace at a time", maxFileBytes>>30)
	errNoEnd    = fmt.Errorf("this object or line is larger than the limit of %d MiB", maxObjectBytes>>20)
	errLongText = fmt.Errorf("the logs and other text are past the limit of %d lines or %d MiB; keep their ends, as --tail=200 does",
		maxTextLines, maxTextBytes>>20)
	errEmpty   = fmt.Errorf("the file is empty; write it with `%s`", Command)
	errNotText = errors.New("this is not text; if it is an archive, unpack it")
)

// ReadFile adds a file, or stdin if path is "-". After an error nothing of that file has been added.
func (b *Builder) ReadFile(path string, stdin io.Reader) error {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return fmt.Errorf("%s: %w", path, errTooLarge)
	}
	name, source, err := input.Open(path, stdin)
	if err != nil {
		return err
	}
	defer source.Close()
	r := &reading{store: newStore(b.lint), name: name, lines: newLines(input.UTF8(source))}
	r.objects, r.paste.source = b.objects, logKey{key{name: PodIn(filepath.Base(name))}, name}
	r.decoders.SetLimit(runtime.GOMAXPROCS(0))
	r.read()
	if r.firstError != nil {
		return r.firstError
	}
	if r.objects == b.objects && !r.paste.told {
		r.note("%s was not used: it has no object, table or description, and no line of a log that shows a known trouble.", name)
	}
	if b.filled {
		b.absorb(r.store)
	} else {
		b.store, b.filled = r.store, true // A copy of a large dump's maps would be its peak of memory.
	}
	return nil
}

// reading is one pass over one file. Objects are decoded on all cores, and are then dropped.
type reading struct {
	*store
	*lines
	name  string
	paste paste
	// found is true once there was anything but blank lines and comments.
	found                bool
	textLines, textBytes int

	decoders   errgroup.Group
	failure    sync.Mutex
	errorLine  int
	firstError error
}

func (r *reading) read() {
	for !r.failed() && r.next() {
		text, wrapped := unwrap(r.line)
		content := text[indentOf(text):]
		switch {
		case startsFlow(content):
			r.endText()
			r.readFlow(wrapped)
		case r.cut:
			r.fail(r.number, errNoEnd)
		case startsYAML(content) && !r.paste.description.holds(text):
			r.endText()
			r.readYAML(wrapped, indentOf(text))
		case r.number == 1 && bytes.IndexByte(text, 0) >= 0 && !utf8.Valid(text):
			r.fail(1, errNotText)
		default:
			r.countText()
			r.takeText(string(text), wrapped)
		}
	}
	r.endText()
	r.fail(r.number, r.err)
	if !r.found && !r.failed() {
		r.fail(1, errEmpty)
	}
}

func (r *reading) countText() {
	r.textLines++
	r.textBytes += len(r.line)
	if r.textLines > maxTextLines || r.textBytes > maxTextBytes {
		r.fail(r.number, errLongText)
	}
}

// fail keeps the error that is first in the file, whichever decoder is done first.
func (r *reading) fail(line int, err error) {
	r.failure.Lock()
	defer r.failure.Unlock()
	if err != nil && (r.firstError == nil || line < r.errorLine) {
		r.errorLine, r.firstError = line, fmt.Errorf("%s:%d: %w", r.name, line, err)
	}
}

func (r *reading) failed() bool {
	r.failure.Lock()
	defer r.failure.Unlock()
	return r.firstError != nil
}

// piece is the text of one object, with the line on which it starts.
type piece struct {
	text []byte
	line int
}

// takeItem adds an item of a list. An item of a typed list may leave its kind to the list.
// Unless it is pasted, that happens in the background, and the caller waits for the decoders before anything else touches the store.
func (r *reading) takeItem(p piece, listKind string, pasted bool) {
	if pasted {
		r.takeLeniently(p)
		return
	}
	r.decoders.Go(func() error {
		r.failAt(p, r.decodePiece(p.text, strings.TrimSuffix(listKind, "List"), true))
		return nil
	})
}

func (r *reading) failAt(p piece, err error) {
	if located, ok := errors.AsType[input.LineError](err); ok {
		r.fail(p.line+located.Line-1, located.Err)
	} else {
		r.fail(p.line, err)
	}
}

// decodePiece adds an object, or the items of a list that was not cut up.
func (s *store) decodePiece(text []byte, itemKind string, listed bool) error {
	object, err := input.NewPiece(text)
	if err != nil {
		return err
	} else if !isList(object.Kind) {
		return s.add(cmp.Or(object.Kind, itemKind), object, listed)
	}
	var list struct{ Items []json.RawMessage }
	err = object.Decode(&list)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return errors.New("items must be a list")
	} else if err != nil {
		return err
	}
	for _, text := range list.Items {
		item, err := input.NewPiece(text)
		if err != nil {
			return err
		}
		if err := s.add(cmp.Or(item.Kind, strings.TrimSuffix(object.Kind, "List")), item, true); err != nil {
			return err
		}
	}
	return nil
}

func isList(kind string) bool { return strings.HasSuffix(kind, "List") }
