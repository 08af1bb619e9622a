package input

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// measured is a node with what it would cost to write out.
type measured struct {
	*node
	bytes, height int
}

type yamlReader struct {
	anchors  map[*yaml.Node]measured // those of this document that are complete
	expanded int
}

func parseYAML(text string) ([]*node, *mistake) {
	var roots []*node
	var r yamlReader
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, explainYAML(text, err)
		}
		r.anchors = map[*yaml.Node]measured{}
		for _, content := range document.Content {
			root, problem := r.read(content, 1)
			if problem != nil {
				return nil, problem
			}
			roots = append(roots, root.node)
		}
	}
}

func (r *yamlReader) read(y *yaml.Node, depth int) (m measured, problem *mistake) {
	switch {
	case y.Kind == yaml.AliasNode:
		return r.alias(y, depth)
	case y.Kind == yaml.ScalarNode:
		m.node, problem = readScalar(y)
		m.bytes = len(y.Value) + len(`"":`)
	case depth > maxDepth:
		problem = tooDeep(y.Line)
	default:
		m, problem = r.collection(y, depth)
	}
	if y.Anchor != "" {
		r.anchors[y] = m
	}
	return m, problem
}

func (r *yamlReader) alias(y *yaml.Node, depth int) (measured, *mistake) {
	m, complete := r.anchors[y.Alias]
	r.expanded += m.bytes
	switch {
	case !complete:
		return m, mistakef(y.Line, "*%s must come after the end of its anchor, in the same document", y.Value)
	case r.expanded > maxExpanded:
		return m, mistakef(y.Line, "aliases expand past the limit of %d MiB", maxExpanded>>20)
	case depth+m.height-1 > maxDepth:
		return m, tooDeep(y.Line)
	}
	return m, nil
}

func (r *yamlReader) collection(y *yaml.Node, depth int) (measured, *mistake) {
	m := measured{node: &node{kind: list, line: y.Line}, bytes: len("[],"), height: 1}
	children := make([]*node, len(y.Content))
	for i, content := range y.Content {
		child, problem := r.read(content, depth+1)
		if problem != nil {
			return m, problem
		}
		children[i], m.bytes, m.height = child.node, m.bytes+child.bytes, max(m.height, child.height+1)
	}
	if y.Kind == yaml.MappingNode {
		m.kind = mapping
		return m, fillMapping(m.node, y, children)
	}
	for i, child := range children {
		m.entries = append(m.entries, entry{strconv.Itoa(i), y.Content[i].Line, child})
	}
	return m, nil
}

func fillMapping(n *node, y *yaml.Node, children []*node) *mistake {
	own, position := map[string]int{}, map[string]int{}
	for i := 0; i < len(children); i += 2 {
		line, value := y.Content[i].Line, children[i+1]
		if y.Content[i].Tag == "!!merge" {
			merged, problem := mergedEntries(value, line)
			if problem != nil {
				return problem
			}
			for _, e := range merged {
				// YAML lets the earlier value stand; kubectl takes the merged one.
				if at, seen := position[e.key]; seen {
					return mistakef(line, "<< merges in %q, which line %d has set, and tools disagree on which wins; use one << and put it first",
						e.key, n.entries[at].line)
				}
				position[e.key], n.entries = len(n.entries), append(n.entries, e)
			}
			continue
		}
		key, problem := asKey(children[i])
		if problem != nil {
			return problem
		}
		if first, seen := own[key]; seen {
			return duplicateKey(key, line, first)
		}
		own[key] = line
		if at, merged := position[key]; merged {
			n.entries[at] = entry{key, line, value}
		} else {
			position[key], n.entries = len(n.entries), append(n.entries, entry{key, line, value})
		}
	}
	return nil
}

// mergedEntries lets the first of several mappings win.
func mergedEntries(value *node, line int) ([]entry, *mistake) {
	sources := []entry{{value: value}}
	if value.kind == list {
		sources = value.entries
	}
	var merged []entry
	seen := map[string]bool{}
	for _, source := range sources {
		if source.value.kind != mapping {
			return nil, mistakef(line, "<< takes a mapping or a list of mappings, not %s", source.value.kind)
		}
		for _, e := range source.value.entries {
			if !seen[e.key] {
				seen[e.key], merged = true, append(merged, e)
			}
		}
	}
	return merged, nil
}

var (
	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// explainYAML adds the cure where the library's wording hides it.
func explainYAML(text string, err error) *mistake {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // it leaves out line 1
	line, cause := max(line, 1), parts[2]
	switch anchor := unknownAnchor.FindStringSubmatch(cause); {
	case strings.HasPrefix(cause, "exceeded max depth"):
		return tooDeep(line)
	case anchor != nil:
		line = lineAt(text, max(strings.Index(text, "*"+anchor[1]), 0))
		cause += "; define it first, or put a value that starts with * in quotes"
	case strings.Contains(cause, "tab character"), strings.Contains(cause, "cannot start any token"):
		cause += "; indent with spaces, not tabs, and put a value that starts with @, ` or % in quotes"
	case strings.HasPrefix(cause, "mapping values are not allowed"):
		cause += `; check the indentation, and put a value that holds ": " in quotes`
	case strings.HasPrefix(cause, "did not find expected"):
		line = firstBadLine(text, err, line)
		cause += "; check the indentation, brackets and quotes"
	}
	return &mistake{line: line, message: "not valid YAML: " + cause, syntax: true}
}

// firstBadLine finds where the text starts to fail in this way. For such
// errors the library names the line before the enclosing block, which may be far off.
func firstBadLine(text string, failure error, reported int) int {
	const affordable = 1 << 20
	if len(text) > affordable {
		return reported
	}
	lines := strings.SplitAfter(text, "\n")
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:last+1], "")))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == failure.Error()
			}
		}
	})
}
