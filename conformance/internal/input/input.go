// Package input is the one reader of users' files: YAML or JSON, in whatever
// form an editor, a shell or kubectl saved it. Errors start with file:line.
package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Limits, which docs/input.md states.
const (
	maxBytes    = 8 << 20
	maxDepth    = 100
	maxExpanded = 8 << 20 // what the aliases of one file may add, as JSON
)

// ErrEmpty is wrapped by the error for a file with nothing but comments and separators.
var ErrEmpty = errors.New("holds no YAML or JSON document")

// Read parses a file, or stdin if path is "-".
func Read(path string, stdin io.Reader) ([]Document, error) {
	name, source := "<stdin>", stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name a file in it", path)
		}
		name, source = path, file
	} else if stdin == nil {
		return nil, errors.New("standard input cannot be used here; name a file")
	}
	data, err := io.ReadAll(io.LimitReader(source, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return Parse(name, data)
}

// Parse returns the documents that are not empty, of which there is at least one.
func Parse(name string, data []byte) ([]Document, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split it", name, maxBytes>>20)
	}
	roots, problem := parse(data)
	if problem != nil {
		return nil, fmt.Errorf("%s:%w", name, problem)
	}
	var docs []Document
	for _, root := range roots {
		if root.kind != null {
			docs = append(docs, Document{name: name, root: root})
		}
	}
	if len(docs) == 0 {
		return nil, fmt.Errorf("%s %w", name, ErrEmpty)
	}
	return docs, nil
}

func parse(data []byte) ([]*node, *mistake) {
	text, problem := toText(data)
	if problem != nil {
		return nil, problem
	}
	if problem := refuseDescribe(text); problem != nil {
		return nil, problem
	}
	roots, problem := parseText(text)
	if problem != nil && problem.syntax {
		problem = blamePaste(text, problem)
	}
	return roots, problem
}

func parseText(text string) ([]*node, *mistake) {
	if !jsonStart.MatchString(text) {
		return parseYAML(text)
	}
	roots, problem := parseJSON(text)
	if problem != nil && problem.syntax {
		// It may be YAML that only starts like JSON. If it is neither, JSON's message fits better.
		if roots, other := parseYAML(text); other == nil || !other.syntax {
			return roots, other
		}
	}
	return roots, problem
}

// blamePaste looks at the top, and at and just before a syntax error, for what a web page or a chat leaves in text.
func blamePaste(text string, problem *mistake) *mistake {
	lines := strings.Split(text, "\n")
	for _, n := range []int{1, problem.line - 1, problem.line} {
		if n < 1 || n > len(lines) {
			continue
		}
		switch line := strings.TrimLeft(lines[n-1], " \t"); {
		case strings.HasPrefix(line, "```"):
			return mistakef(n, "this is the fence of a Markdown code block; remove the lines with ```")
		case strings.HasPrefix(line, "//"):
			return mistakef(n, "// starts no comment in JSON or YAML; remove the line, or use #")
		case strings.HasPrefix(line, "\u00a0"), strings.Contains(line, ":\u00a0"):
			return mistakef(n, "this line has a no-break space (U+00A0), which is no space to YAML or JSON; type a plain one")
		}
	}
	return problem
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

// mistake is an error that lacks only the file's name.
type mistake struct {
	line    int
	message string
	syntax  bool
}

func mistakef(line int, format string, args ...any) *mistake {
	return &mistake{line: line, message: fmt.Sprintf(format, args...)}
}

func (m *mistake) Error() string { return fmt.Sprintf("%d: %s", m.line, m.message) }

func tooDeep(line int) *mistake {
	return mistakef(line, "nested deeper than the limit of %d levels", maxDepth)
}

func duplicateKey(key string, line, first int) *mistake {
	return mistakef(line, "the key %q is already set on line %d; remove one of them, or put --- between two objects", key, first)
}
