package input

import "fmt"

// Document is one value from a file. A path names a place in it by keys and,
// in lists, by indexes such as "0".
type Document struct {
	name string
	root *node
}

// Name is that of the file.
func (d Document) Name() string { return d.name }

// JSON returns the document with its aliases and merges expanded.
func (d Document) JSON() []byte { return d.root.appendJSON(nil) }

// Text returns the string at path, or "" if there is none.
func (d Document) Text(path ...string) string { return d.root.stringAt(path...) }

// Line returns the line of path, or of as much of it as exists.
func (d Document) Line(path ...string) int {
	n, line := d.root, d.root.line
	for _, key := range path {
		e, found := n.find(key)
		if !found {
			break
		}
		n, line = e.value, e.line
	}
	return line
}

// Errorf is fmt.Errorf behind the file and line of path.
func (d Document) Errorf(path []string, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", d.name, d.Line(path...), fmt.Errorf(format, args...))
}
