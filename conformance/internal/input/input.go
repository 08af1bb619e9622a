// Package input is the one reader of users' files: YAML or JSON, in whatever
// form an editor, a shell or kubectl saved it. Errors start with file:line.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// Limits, which docs/formats.md states.
const (
	MaxBytes    = 8 << 20
	maxDepth    = 100
	maxExpanded = 8 << 20 // what the aliases of one file may add, as JSON
	maxEntries  = 1_000_000

	tooDeep = "nested deeper than the limit of %d levels"
)

// ErrEmpty is wrapped by the error for a file with nothing but comments and separators.
var ErrEmpty = errors.New("holds no YAML or JSON document")

// ErrTemplate is wrapped by the error for a file that cannot be parsed and has {{ in it.
var ErrTemplate = errors.New("if this is a {{ template }}, render it first")

// Open opens a file, or stdin if path is "-". The name is for messages.
func Open(path string, stdin io.Reader) (name string, source io.ReadCloser, err error) {
	switch info, err := os.Stat(path); {
	case path == "-" && stdin == nil:
		return "", nil, errors.New("standard input cannot be used here; name a file")
	case path == "-":
		return "<stdin>", io.NopCloser(stdin), nil
	case err == nil && info.IsDir():
		return "", nil, fmt.Errorf("%s is a folder; name a file in it", path)
	}
	source, err = os.Open(path)
	return path, source, err
}

// Read parses what Open opens.
func Read(path string, stdin io.Reader) ([]Document, error) {
	name, source, err := Open(path, stdin)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return Parse(name, data)
}

// ErrTooLarge is wrapped by ReadAtMost's error for a file past its limit.
var ErrTooLarge = errors.New("is larger than the limit")

// ReadAtMost is os.ReadFile for a file that may have no end.
func ReadAtMost(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s %w of %d MiB", path, ErrTooLarge, limit>>20)
	}
	return data, err
}

// Parse returns the documents that are not empty, of which there is at least one.
func Parse(name string, data []byte) ([]Document, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split it", name, MaxBytes>>20)
	}
	var docs []Document
	text, err := toText(data)
	if err == nil {
		docs, err = parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	if docs = slices.DeleteFunc(docs, func(d Document) bool { return d.value == nil }); len(docs) == 0 {
		return nil, fmt.Errorf("%s %w", name, ErrEmpty)
	}
	for i := range docs {
		docs[i].name, docs[i].source = name, text
	}
	return docs, nil
}

func parse(text string) (docs []Document, err error) {
	if err := refuseDescribe(text); err != nil {
		return nil, err
	}
	if isDense([]byte(text), maxEntries) {
		return nil, errorAt(1, "the file is past the limit of %d entries, %s; split it", maxEntries, howEntriesCount)
	}
	var syntax syntaxError
	if jsonStart.MatchString(text) {
		if docs, err = parseJSON(text); !errors.As(err, &syntax) {
			return docs, err
		}
	}
	// It may be YAML that only starts like JSON. If it is neither, JSON's message fits better.
	docs, err = parseYAML(text)
	if other, ok := errors.AsType[syntaxError](err); ok {
		return nil, blamePaste(text, cmp.Or(syntax, other))
	}
	return docs, err
}

// One returns the only document of a file that must not have several.
func One(docs []Document) (Document, error) {
	switch len(docs) {
	case 0:
		return Document{}, fmt.Errorf("the input %w", ErrEmpty)
	case 1:
		return docs[0], nil
	}
	return Document{}, docs[1].Errorf(nil, "a second document starts here, but this file must hold only one")
}

// LineError is wrapped by the errors of Parse that have a line. It lacks only the file's name.
type LineError struct {
	Line int
	Err  error
}

func (e LineError) Error() string { return fmt.Sprintf("%d: %v", e.Line, e.Err) }

func (e LineError) Unwrap() error { return e.Err }

func errorAt(line int, format string, args ...any) error {
	return LineError{line, fmt.Errorf(format, args...)}
}

// syntaxError is a parser's, which blamePaste turns into a LineError.
type syntaxError struct {
	line    int
	message string
}

func (e syntaxError) Error() string { return e.message }
