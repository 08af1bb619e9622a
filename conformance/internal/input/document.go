package input

import (
	"encoding/json"
	"fmt"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is one value from a file. A path names a place in it by keys and,
// in lists, by indexes such as "0".
type Document struct {
	name  string
	value any
	// place serves only to find lines. Its merges are resolved, and its mappings are sorted by key.
	place *yaml.Node
	// source is the file's text.
	source string
	// outer turns a line of the string that the document was parsed from into one of the file. It is nil for the file's own documents.
	outer func(line int) int
}

// Source returns the text of the whole file, with its comments.
func (d Document) Source() string { return d.source }

// With returns a document that has another value, and the lines of this one.
func (d Document) With(value map[string]any) Document {
	d.value = value
	return d
}

// Name is that of the file.
func (d Document) Name() string { return d.name }

// JSON returns the document with its aliases and merges expanded.
func (d Document) JSON() []byte {
	data, _ := json.Marshal(d.value) // It came from JSON.
	return data
}

// Text returns the string at path, or "" if there is none.
func (d Document) Text(path ...string) string {
	text, _ := d.At(path...).value.(string)
	return text
}

// At returns the part at path, which is null if there is none.
func (d Document) At(path ...string) Document {
	for _, key := range path {
		var inner any
		switch value := d.value.(type) {
		case map[string]any:
			inner = value[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(value) {
				inner = value[i]
			}
		}
		if _, place := find(d.place, key); place != nil {
			d.place = place
		}
		d.value = inner
	}
	return d
}

// Line returns the line of path, or of as much of it as exists.
func (d Document) Line(path ...string) int {
	place, line := d.place, d.place.Line
	for _, key := range path {
		var start *yaml.Node
		if start, place = find(place, key); place == nil {
			break
		}
		line = start.Line
	}
	return d.inFile(line)
}

func (d Document) inFile(line int) int {
	if d.outer == nil {
		return line
	}
	return d.outer(line)
}

// find returns where an entry starts, which in a mapping is its key, and its value.
func find(n *yaml.Node, key string) (start, value *yaml.Node) {
	if i, err := strconv.Atoi(key); err == nil && n.Kind == yaml.SequenceNode && i >= 0 && i < len(n.Content) {
		return n.Content[i], resolve(n.Content[i])
	}
	if n.Kind != yaml.MappingNode {
		return nil, nil
	}
	if i, found := sort.Find(len(n.Content)/2, func(i int) int { return strings.Compare(key, n.Content[2*i].Value) }); found {
		return n.Content[2*i], resolve(n.Content[2*i+1])
	}
	return nil, nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Errorf is fmt.Errorf behind the file and line of path.
func (d Document) Errorf(path []string, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", d.name, d.Line(path...), fmt.Errorf(format, args...))
}

// ParseText parses text that stands for the string at path, line for line. The documents have the file's name and lines.
// Only a | block keeps its lines, so in any other string all is on the line of path.
func (d Document) ParseText(text string, path ...string) ([]Document, error) {
	outer := func(line int) int {
		if place := d.At(path...).place; place.Style&yaml.LiteralStyle != 0 {
			return d.inFile(place.Line + line)
		}
		return d.Line(path...)
	}
	docs, err := Parse("its text", []byte(text))
	for i := range docs {
		docs[i].name, docs[i].source, docs[i].outer = d.name, d.source, outer
	}
	return docs, err
}

// IsNull reports whether there is no value.
func (d Document) IsNull() bool { return d.value == nil }
