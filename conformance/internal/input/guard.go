package input

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kubectl "sigs.k8s.io/yaml"
)

// guard refuses what is past a limit, or would lose a value in silence, before any alias is expanded.
type guard struct {
	anchors  map[*yaml.Node]extent // those of this document that are complete
	expanded int
}

// extent is what a node would cost to write out.
type extent struct{ bytes, height int }

func (g *guard) document(root *yaml.Node) error {
	g.anchors = map[*yaml.Node]extent{}
	_, err := g.measure(root, 0)
	return err
}

func (g *guard) measure(n *yaml.Node, depth int) (extent, error) {
	size := extent{bytes: len(n.Value) + len(`"":`)}
	switch n.Kind {
	case yaml.AliasNode:
		var complete bool
		if size, complete = g.anchors[n.Alias]; !complete {
			return size, errorAt(n.Line, "*%s must come after the end of its anchor, in the same document", n.Value)
		}
		if g.expanded += size.bytes; g.expanded > maxExpanded {
			return size, errorAt(n.Line, "aliases expand past the limit of %d MiB", maxExpanded>>20)
		}
	case yaml.MappingNode, yaml.SequenceNode:
		size.height = 1
	}
	if depth+size.height > maxDepth {
		return size, errorAt(n.Line, tooDeep, maxDepth)
	}
	for _, child := range n.Content {
		inner, err := g.measure(child, depth+1)
		if err != nil {
			return size, err
		}
		size = extent{size.bytes + inner.bytes, max(size.height, inner.height+1)}
	}
	if n.Anchor != "" {
		g.anchors[n] = size
	}
	if n.Kind == yaml.MappingNode {
		return size, flatten(n)
	}
	return size, nil
}

// flatten refuses a key that is set twice, adds what << brings, and sorts the entries for find. The mapping's own come first.
func flatten(n *yaml.Node) error {
	var own, merged []*yaml.Node
	ownLines, lines := map[string]int{}, map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if key.Tag != "!!merge" {
			name := keyName(resolve(key))
			if first, seen := ownLines[name]; seen && resolve(key).Kind == yaml.ScalarNode {
				return errorAt(key.Line, "the key %q is already set on line %d; remove one of them, or put --- between two objects",
					name, first)
			}
			key.Value = name
			ownLines[name], lines[name] = key.Line, key.Line
			own = append(own, key, value)
			continue
		}
		sources, from := []*yaml.Node{value}, len(merged)
		if resolve(value).Kind == yaml.SequenceNode {
			sources = resolve(value).Content
		}
		for _, source := range sources {
			if resolve(source).Kind != yaml.MappingNode {
				return errorAt(key.Line, "<< takes a mapping or a list of mappings")
			}
			merged = append(merged, resolve(source).Content...)
		}
		for j := from; j < len(merged); j += 2 {
			// YAML lets the earlier value stand; kubectl takes the merged one.
			if first, seen := lines[merged[j].Value]; seen {
				return errorAt(key.Line, "<< merges in %q, which line %d has set, and tools disagree on which wins; "+
					"use one << and put it first", merged[j].Value, first)
			}
		}
		for j := from; j < len(merged); j += 2 {
			lines[merged[j].Value] = merged[j].Line
		}
	}
	entries := slices.Collect(slices.Chunk(append(own, merged...), 2))
	slices.SortStableFunc(entries, func(a, b []*yaml.Node) int { return strings.Compare(a[0].Value, b[0].Value) })
	n.Content = slices.Concat(entries...)
	return nil
}

// keyName is the string that kubectl makes of a key: `on:` is "true", and `0x10:` is "16".
func keyName(key *yaml.Node) string {
	if key.Style == 0 && (key.Tag != "!!str" || len(key.Value) <= len("yes")) {
		var one map[string]int
		_ = kubectl.Unmarshal(fmt.Appendf(nil, "%s: 0", key.Value), &one) // Reading the values reports a bad key.
		for name := range one {
			return name
		}
	}
	return key.Value
}
