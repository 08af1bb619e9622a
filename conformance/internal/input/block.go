package input

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A YAML parser is nearly all the cost of a large dump, and most of a pod is of no interest. So the plain block style that kubectl writes
// goes straight to JSON, without the keys that nothing reads. Any entry in another style is left to the library.

// shape holds the keys that are read of a mapping, or of the mappings in a list. The key "" stands for any, and nil for all that is below.
type shape map[string]shape

// shapes holds the shape of each type that has been decoded.
var shapes sync.Map

func shapeFor(t reflect.Type) shape {
	known, ok := shapes.Load(t)
	if !ok {
		known, _ = shapes.LoadOrStore(t, shapeOf(t))
	}
	return known.(shape)
}

func shapeOf(t reflect.Type) shape {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return shapeOf(t.Elem())
	case reflect.Map:
		return shape{"": shapeOf(t.Elem())}
	case reflect.Struct:
		keys := shape{}
		for _, field := range reflect.VisibleFields(t) {
			hidden := t.Field(field.Index[0]).Tag.Get("json") == "-"
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && !field.Anonymous && !hidden {
				keys[strings.ToLower(cmp.Or(name, field.Name))] = shapeOf(field.Type)
			}
		}
		return keys
	}
	return nil
}

func (s shape) below(key []byte) (inner shape, read bool) {
	if inner, read = s[""]; read || s == nil {
		return inner, true
	}
	var buffer [64]byte
	lower := append(buffer[:0], key...)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	inner, read = s[string(lower)]
	return inner, read
}

// block is a cursor on the lines that are neither blank nor comments.
type block struct {
	text, out []byte
	// content starts at column and at the offset start, and the next line at end. column is -1 after the last line.
	content            []byte
	column, start, end int
}

func (b *block) advance() {
	for b.end < len(b.text) {
		line, _, _ := bytes.Cut(b.text[b.end:], []byte("\n"))
		b.column = 0
		for b.column < len(line) && line[b.column] == ' ' {
			b.column++
		}
		b.content, b.start, b.end = line[b.column:], b.end+b.column, b.end+len(line)+1
		if len(b.content) > 0 && b.content[0] != '#' {
			return
		}
	}
	b.content, b.column, b.start = nil, -1, len(b.text)
}

// IsItem reports whether a line, without its indentation, starts an item of a list.
func IsItem(content []byte) bool {
	return len(content) > 0 && content[0] == '-' && (len(content) == 1 || content[1] == ' ')
}

// blockKind returns the kind of an object in block style, or "".
func blockKind(text []byte) string {
	b := &block{text: text}
	b.advance()
	for top := b.column; b.column >= 0; b.advance() {
		if kind, ok := bytes.CutPrefix(b.content, []byte("kind: ")); ok && b.column == top && isPlainKey(kind) {
			return string(kind)
		}
	}
	return ""
}

// blockToJSON reports false for text that only the library can read, or find the mistake in.
func blockToJSON(text []byte, keys shape) ([]byte, bool) {
	b := &block{text: text, out: make([]byte, 0, len(text)/2)}
	b.advance()
	ok := b.mapping(keys, 0) && b.column < 0
	return b.out, ok
}

func (b *block) mapping(keys shape, depth int) bool {
	const deepest = 100
	b.out = append(b.out, '{')
	for column := b.column; b.column == column && column >= 0; {
		key, value, isKey := bytes.Cut(b.content, []byte(": "))
		if !isKey {
			key, isKey = bytes.CutSuffix(b.content, []byte(":"))
		}
		if !isKey || IsItem(b.content) || depth > deepest {
			return false
		}
		start, plain := b.start, isPlainKey(key)
		inner, read := keys.below(key)
		b.advance()
		continues := func() bool { return b.column > column || b.column == column && IsItem(b.content) }
		mark := len(b.out)
		if plain && read {
			b.out = append(append(append(b.out, '"'), key...), '"', ':')
			if len(value) == 0 && continues() {
				if !b.collection(inner, depth+1) {
					return false
				}
				b.out = append(b.out, ',')
				continue
			}
			if !continues() && b.scalar(value) {
				b.out = append(b.out, ',')
				continue
			}
		}
		for continues() {
			b.advance()
		}
		b.out = b.out[:mark]
		if (read || !plain) && !b.delegate(column, start, '{') {
			return false
		}
	}
	b.out = append(bytes.TrimSuffix(b.out, []byte(",")), '}')
	return true
}

func (b *block) collection(keys shape, depth int) bool {
	if !IsItem(b.content) {
		return b.mapping(keys, depth)
	}
	b.out = append(b.out, '[')
	for column := b.column; b.column == column && IsItem(b.content); {
		start, item := b.start, bytes.TrimPrefix(b.content, []byte("- "))
		key, value, isKey := bytes.Cut(item, []byte(":"))
		if isKey && isPlainKey(key) && (len(value) == 0 || value[0] == ' ') {
			b.content, b.column, b.start = item, column+2, start+2
			if !b.mapping(keys, depth) {
				return false
			}
			b.out = append(b.out, ',')
			continue
		}
		b.advance()
		if b.column <= column && b.scalar(item) {
			b.out = append(b.out, ',')
			continue
		}
		for b.column > column {
			b.advance()
		}
		if !b.delegate(column, start, '[') {
			return false
		}
	}
	b.out = append(bytes.TrimSuffix(b.out, []byte(",")), ']')
	return true
}

// delegate has the library read the entry or item that the cursor has just passed.
func (b *block) delegate(column, start int, bracket byte) bool {
	text := bytes.TrimRight(b.text[start:b.start], " ")
	data, err := toJSON(append(bytes.Repeat([]byte(" "), column), text...))
	if err != nil || len(data) <= len("{}") || data[0] != bracket {
		return false
	}
	b.out = append(append(b.out, data[1:len(data)-1]...), ',')
	return true
}

// scalar writes a value that fits on its line, if there is no doubt about what YAML makes of it.
func (b *block) scalar(value []byte) bool {
	if len(value) == 0 || slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c > '~' || c == '\\' }) {
		return false
	}
	first, last, inside := value[0], value[len(value)-1], value[min(1, len(value)-1):len(value)-1]
	switch text := string(value); {
	case text == "true", text == "false", text == "null", text == "{}", text == "[]", isDecimal(value),
		first == '"' && last == '"' && len(value) > 1 && bytes.IndexByte(inside, '"') < 0:
		b.out = append(b.out, value...)
		return true
	case first == '\'' && last == '\'' && len(value) > 1 && bytes.IndexByte(inside, '\'') < 0:
		value = inside
	case last == ':', last == ' ', strings.Contains(text, ": "), strings.Contains(text, " #"), !isString(value):
		return false
	}
	b.out = append(append(append(b.out, '"'), bytes.ReplaceAll(value, []byte(`"`), []byte(`\"`))...), '"')
	return true
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isDecimal(value []byte) bool {
	return len(value) < 16 && (value[0] != '0' || len(value) == 1) && !slices.ContainsFunc(value, func(c byte) bool { return !isDigit(c) })
}

var keywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// isString holds for a word that YAML 1.1 takes for no number, time or keyword: names, paths, UIDs, and quantities with a unit.
func isString(word []byte) bool {
	if isDigit(word[0]) {
		return len(word) == 36 && bytes.Count(word, []byte("-")) == 4 || bytes.ContainsAny(word, "mGMKk")
	}
	isKeyword := func(k string) bool { return strings.EqualFold(k, string(word)) }
	return word[0] == '/' || isLetter(word[0]) && (len(word) > len("false") || !slices.ContainsFunc(keywords, isKeyword))
}

func isPlainKey(key []byte) bool {
	odd := func(c byte) bool { return !isLetter(c) && !isDigit(c) && c != '.' && c != '/' && c != '-' && c != '_' }
	return len(key) > 0 && isLetter(key[0]) && isString(key) && !slices.ContainsFunc(key, odd)
}
