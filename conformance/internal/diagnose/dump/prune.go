package dump

import (
	"bytes"
	"cmp"
	"reflect"
	"strings"
)

// shape holds the keys that are read of a mapping, or of the mappings in a list. The key "" stands for any.
type shape map[string]shape

// wanted is all that is read of any kind.
var wanted = func() shape {
	all := shape{"kind": nil, "items": nil}
	for _, object := range []any{Job{}, Pod{}, PodGroup{}, wireEvent{}, Lease{}} {
		all.add(reflect.TypeOf(object))
	}
	return all
}()

func (s shape) add(t reflect.Type) {
	below := func(key string, t reflect.Type) {
		if s[key] == nil {
			s[key] = shape{}
		}
		s[key].add(t)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		s.add(t.Elem())
	case reflect.Map:
		below("", t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			switch tag := field.Tag.Get("json"); {
			case tag == "-" || !field.IsExported():
			case field.Anonymous:
				s.add(field.Type)
			default:
				below(strings.ToLower(cmp.Or(strings.Split(tag, ",")[0], field.Name)), field.Type)
			}
		}
	}
}

// prune leaves out the keys that nothing reads, with their values. Parsing YAML is nearly all the cost of
// a dump, and most of a pod is of no interest. It goes by indentation, and keeps any line that it does not know.
func prune(text []byte) []byte {
	type level struct {
		column int
		// keys is nil below a key whose value is kept whole.
		keys    shape
		dropped bool
	}
	kept, open := make([]byte, 0, len(text)/2), []level{{column: -1, keys: wanted}}
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		isItem := bytes.HasPrefix(content, []byte("- ")) || string(content) == "-\n"
		// The items of a list may stand in the column of its key.
		for top := open[len(open)-1]; content[0] != '\n' && content[0] != '#' && (indent < top.column || indent == top.column && !isItem); top = open[len(open)-1] {
			open = open[:len(open)-1]
		}
		parent := open[len(open)-1]
		if parent.dropped {
			continue
		}
		content = bytes.TrimPrefix(content, []byte("- "))
		key, value, isKey := bytes.Cut(content, []byte(":"))
		if len(parent.keys) == 0 || !isKey || value[0] != ' ' && value[0] != '\n' || len(key) == 0 || bytes.ContainsAny(key, " \t\"'#{[<&*!") {
			if kept = append(kept, line...); len(parent.keys) > 0 && content[0] != '\n' && content[0] != '#' {
				open = append(open, level{column: indent}) // All that is below it stays too.
			}
			continue
		}
		next := level{column: len(line) - len(content)}
		inner, read := parent.keys[string(bytes.ToLower(key))]
		if !read {
			inner, read = parent.keys[""]
		}
		switch {
		case !read && isItem:
			next.dropped, kept = true, append(append(kept, line[:next.column]...), "_: 0\n"...) // The item needs a first key.
		case !read:
			next.dropped = true
		case value[0] == '\n':
			next.keys, kept = inner, append(kept, line...)
		default:
			kept = append(kept, line...)
		}
		open = append(open, next)
	}
	return kept
}
