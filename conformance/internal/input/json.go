package input

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// JSON has a parser of its own because it is not quite YAML: it has surrogate
// escapes and \/, and jq prints one value after another with no separator.
var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[)`)

type jsonParser struct {
	text    string
	decoder *json.Decoder
	counted int // the offset that line is for
	line    int
}

func parseJSON(text string) ([]*node, *mistake) {
	p := &jsonParser{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	p.decoder.UseNumber()
	var roots []*node
	for strings.TrimLeft(text[p.counted:], " \t\n") != "" {
		root, problem := p.value(1)
		if problem != nil {
			return nil, problem
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (p *jsonParser) next() (json.Token, *mistake) {
	token, err := p.decoder.Token()
	offset := int(p.decoder.InputOffset())
	p.line += strings.Count(p.text[p.counted:offset], "\n")
	p.counted = offset
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, &mistake{line: p.line, message: "not valid JSON: " + err.Error(), syntax: true}
	}
	return token, nil
}

func (p *jsonParser) value(depth int) (*node, *mistake) {
	token, problem := p.next()
	if problem != nil {
		return nil, problem
	}
	switch token := token.(type) {
	case json.Delim:
		return p.collection(token, depth)
	case string:
		return &node{kind: str, line: p.line, text: token}, nil
	case bool:
		return &node{kind: boolean, line: p.line, text: strconv.FormatBool(token)}, nil
	case json.Number:
		text, ok := readNumber(token.String())
		if !ok {
			return nil, mistakef(p.line, "the number %s is too large", token)
		}
		return &node{kind: number, line: p.line, text: text}, nil
	}
	return &node{kind: null, line: p.line, text: "null"}, nil
}

func (p *jsonParser) collection(opening json.Delim, depth int) (*node, *mistake) {
	if depth > maxDepth {
		return nil, tooDeep(p.line)
	}
	n := &node{kind: list, line: p.line}
	if opening == '{' {
		n.kind = mapping
	}
	lines := map[string]int{}
	for p.decoder.More() {
		e := entry{key: strconv.Itoa(len(n.entries))}
		if n.kind == mapping {
			token, problem := p.next()
			if problem != nil {
				return nil, problem
			}
			e.key, _ = token.(string) // the decoder allows nothing else here
			if first, seen := lines[e.key]; seen {
				return nil, duplicateKey(e.key, p.line, first)
			}
			e.line, lines[e.key] = p.line, p.line
		}
		var problem *mistake
		if e.value, problem = p.value(depth + 1); problem != nil {
			return nil, problem
		}
		if n.kind == list {
			e.line = e.value.line
		}
		n.entries = append(n.entries, e)
	}
	_, problem := p.next()
	return n, problem
}
