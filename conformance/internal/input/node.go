package input

import (
	"encoding/json"
	"slices"
	"strconv"
)

// kind is a JSON type, worded for messages.
type kind string

const (
	null    kind = "nothing"
	boolean kind = "true or false"
	number  kind = "a number"
	str     kind = "a string"
	list    kind = "a list"
	mapping kind = "a mapping"
)

// node is a JSON value that knows its line. Aliases share nodes, so none is changed once built.
type node struct {
	kind kind
	line int
	// text is a string's content, or any other scalar as JSON.
	text string
	// written is a YAML scalar as the user typed it.
	written string
	// entries are a mapping's or a list's; a list's keys are its indexes.
	entries []entry
}

type entry struct {
	key   string
	line  int
	value *node
}

func (n *node) find(key string) (entry, bool) {
	if n.kind == list {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.entries) {
			return n.entries[i], true
		}
		return entry{}, false
	}
	for _, e := range n.entries {
		if e.key == key {
			return e, true
		}
	}
	return entry{}, false
}

// get returns a null where the path leads nowhere.
func (n *node) get(path ...string) *node {
	for _, key := range path {
		e, found := n.find(key)
		if !found {
			return &node{kind: null, text: "null"}
		}
		n = e.value
	}
	return n
}

func (n *node) stringAt(path ...string) string {
	if n = n.get(path...); n.kind == str {
		return n.text
	}
	return ""
}

// without returns a copy that lacks what is at path, where "*" is any key.
func (n *node) without(path ...string) *node {
	if n.kind != mapping {
		return n
	}
	copied := *n
	copied.entries = nil
	for _, e := range n.entries {
		if e.key == path[0] || path[0] == "*" {
			if len(path) == 1 {
				continue
			}
			e.value = e.value.without(path[1:]...)
		}
		copied.entries = append(copied.entries, e)
	}
	return &copied
}

// withDefault returns a mapping in which key is set.
func (n *node) withDefault(key, value string) *node {
	if _, found := n.find(key); found || n.kind != mapping {
		return n
	}
	copied := *n
	copied.entries = append(slices.Clip(n.entries), entry{key, n.line, &node{kind: str, line: n.line, text: value}})
	return &copied
}

func (n *node) appendJSON(out []byte) []byte {
	brackets := "[]"
	switch n.kind {
	case str:
		return appendQuoted(out, n.text)
	case mapping:
		brackets = "{}"
	case null, boolean, number:
		return append(out, n.text...)
	}
	out = append(out, brackets[0])
	for i, e := range n.entries {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == mapping {
			out = append(appendQuoted(out, e.key), ':')
		}
		out = e.value.appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always encodes
	return append(out, quoted...)
}
