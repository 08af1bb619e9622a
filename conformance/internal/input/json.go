package input

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// JSON is not quite YAML: it has surrogate escapes, and jq prints one value after another with no separator.
var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[)`)

func parseJSON(text string) (docs []Document, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	line, offset := 1, 0
	for strings.TrimSpace(text[offset:]) != "" {
		// The tokens are read only for their lines.
		start, open := offset, []*yaml.Node{{}}
		for len(open) > 1 || len(open[0].Content) == 0 {
			token, err := decoder.Token()
			line += strings.Count(text[offset:decoder.InputOffset()], "\n")
			offset = int(decoder.InputOffset())
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			if err != nil {
				return nil, syntaxError{line, "not valid JSON: " + err.Error()}
			}
			if token == json.Delim('}') || token == json.Delim(']') {
				open = open[:len(open)-1]
				continue
			}
			n, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Style: yaml.DoubleQuotedStyle}, open[len(open)-1]
			n.Value, _ = token.(string)
			parent.Content = append(parent.Content, n)
			switch token {
			case json.Delim('{'):
				n.Kind, open = yaml.MappingNode, append(open, n)
			case json.Delim('['):
				n.Kind, open = yaml.SequenceNode, append(open, n)
			}
		}
		d := Document{place: open[0].Content[0]}
		if err := new(guard).document(d.place); err != nil {
			return nil, err
		}
		if err := kjson.Unmarshal([]byte(text[start:offset]), &d.value); err != nil {
			return nil, errorAt(line, "%v", err)
		}
		docs = append(docs, d)
	}
	return docs, nil
}
