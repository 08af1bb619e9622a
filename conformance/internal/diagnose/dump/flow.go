package dump

import (
	"bytes"
	"errors"
	"regexp"
)

// JSON and KYAML are both YAML's flow style. No library streams the items of a list in it, so they are cut out by their brackets.

var (
	objectKey = regexp.MustCompile(`^[\[{][\s{]*($|#)|\b(kind|apiVersion|items)["']?\s*:`)
	itemsKey  = regexp.MustCompile(`\bitems["']?\s*:\s*$`)
	listKind  = regexp.MustCompile(`\bkind["']?\s*:\s*["']?(\w+)`)
)

// startsFlow tells an object from a line of a log that is written as JSON, or that starts with a bracket.
func startsFlow(content []byte) bool {
	if rest, isList := bytes.CutPrefix(content, []byte("[")); isList {
		content = bytes.TrimSpace(rest)
		if len(content) == 0 {
			return true
		}
	}
	if len(content) == 0 || content[0] != '{' {
		return false
	}
	start := content[:min(len(content), 4096)]
	return !bytes.Contains(start, []byte(`"msg":`)) && (objectKey.Match(start) || bytes.Contains(content, []byte(`"kind":`)))
}

// flow is one value that is being read.
type flow struct {
	// head is all but the items.
	head, item piece
	listed     bool
	kind       string
	// itemDepth is the depth of the list that is open, or 0.
	depth, itemDepth int
	quote, previous  byte
	escaped          bool
	// pasted says that people's text came before, so that the value may be any JSON, whole or not.
	pasted bool
	// size is that of the text since the last item.
	size int
}

func (r *reading) readFlow(wrapped bool) {
	f := &flow{head: piece{line: r.number}, pasted: r.paste.begun}
	r.found = true
	defer r.decoders.Wait() //nolint:errcheck // They report to fail.
	for more := true; more; more = !r.failed() && r.next() {
		line := r.line
		if wrapped {
			line, _ = unwrap(line)
		}
		rest, done := r.scanFlow(f, line)
		if done {
			r.line = rest
			if len(bytes.TrimSpace(rest)) > 0 {
				r.back()
			}
			r.endFlow(f)
			return
		}
		if f.size++; f.size > maxObjectBytes {
			r.fail(max(f.head.line, f.item.line), errNoEnd)
		}
	}
	if f.pasted && !r.failed() {
		r.takeAsText(f.head)
	} else if r.err == nil {
		r.fail(r.number, errCutOff)
	}
}

func (r *reading) endFlow(f *flow) {
	if f.listed {
		r.paste.told = r.paste.told || !f.pasted // A list may be empty.
		return
	}
	// What has no kind may be a part of an object, or any JSON in a log.
	if err := r.decodeExcerpt(f.head.text, f.pasted); errors.Is(err, errNoObject) || err != nil && f.pasted {
		r.takeAsText(f.head)
	} else {
		r.failAt(f.head, err)
	}
}

// scanFlow reads one line, or as much of it as belongs to the value.
func (r *reading) scanFlow(f *flow, line []byte) (rest []byte, done bool) {
	from := 0
	if f.quote == 0 {
		from = max(0, indentOf(line)-1)
		f.size += from
	}
	// flush gives the text so far to the item that is open, or else to the head. What stands between items is dropped.
	flush := func(to int) {
		if f.item.line > 0 {
			f.item.text = append(f.item.text, line[from:to]...)
		} else if f.itemDepth == 0 {
			f.head.text = append(f.head.text, line[from:to]...)
		}
		from, f.size = to, f.size+to-from
	}
	for i := from; i < len(line); i++ {
		c, between := line[i], f.itemDepth > 0 && f.depth == f.itemDepth
		switch {
		case f.quote != 0:
			if c == f.quote && !f.escaped {
				f.quote, f.previous = 0, ':' // In single quotes, a second one opens the string again.
			}
			f.escaped = c == '\\' && f.quote == '"' && !f.escaped
			continue
		case c == ' ' || c == '\t':
			continue
		case c == '#' && (i == 0 || line[i-1] == ' '):
			line = line[:i]
			continue
		case between && c == '{':
			flush(i)
			f.item, f.depth = piece{make([]byte, 0, 2048), r.number}, f.depth+1
		case between && c != ']' && c != ',':
			if !f.pasted {
				r.fail(r.number, errNoObject)
			}
			return nil, true
		case (c == '"' || c == '\'') && bytes.IndexByte([]byte("{[,:"), f.previous) >= 0:
			f.quote = c
		case c == '[' && f.depth <= 1 && f.itemDepth == 0:
			flush(i)
			f.depth++
			if f.depth == 1 || itemsKey.Match(f.head.text[max(0, len(f.head.text)-32):]) {
				f.listed, f.itemDepth = true, f.depth
				if m := listKind.FindSubmatch(f.head.text); m != nil {
					f.kind = string(m[1])
				}
			}
		case c == '{' || c == '[':
			f.depth++
		case c == '}' || c == ']':
			f.depth--
			if between {
				flush(i + 1)
				f.itemDepth = 0
			} else if f.itemDepth > 0 && f.depth == f.itemDepth {
				flush(i + 1)
				r.takeItem(f.item, f.kind, f.pasted)
				f.item, f.size = piece{}, 0
				if r.failed() {
					return nil, false
				}
			}
			if f.depth == 0 {
				flush(i + 1)
				return line[i+1:], true
			}
		}
		f.previous = c
	}
	flush(len(line))
	if !r.cut {
		line, from, f.escaped = []byte("\n"), 0, false
		flush(1)
	}
	return nil, false
}
