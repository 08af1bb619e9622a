package dump

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// No YAML library streams the items of a list, and kubectl prints a whole cluster as one.
// So the text is cut at the items' dashes, and each piece is parsed alone.

var (
	firstKey = regexp.MustCompile(`^(- +)?["']?(apiVersion|kind)["']?:(\s|$)|^["']?(items|metadata|spec|status)["']?:\s*($|[#{\[&])`)
	topKey   = regexp.MustCompile(`^["']?([a-z]\w*)["']?:(?:[ \t]+["']?([^\s"'#]*)|$)`)

	errStray = errors.New("this line is neither an item nor a key of the list; it may have been wrapped, or pasted in")
)

func startsYAML(content []byte) bool {
	return len(content) > 0 && strings.IndexByte(`-"'akims`, content[0]) >= 0 && firstKey.Match(content)
}

func (p *piece) add(line []byte, number int) {
	if p.line == 0 {
		p.line, p.text = number, make([]byte, 0, 1024)
	}
	p.text = append(append(p.text, line...), '\n')
}

// document is the one that is being read.
type document struct {
	*reading
	// head is all but the items.
	head, item piece
	keys       []string
	kind       string
	// listed is true from the key items on, and inList until the next key.
	listed, inList bool
	// dash is the column of an item's dash, or -1 before the first.
	dash int
	// pasted says that people's text came before, so that the YAML may have been cut or edited.
	pasted bool
}

// readYAML reads one document, whose lines have the margin of the first.
func (r *reading) readYAML(wrapped bool, margin int) {
	d := &document{reading: r, dash: -1, pasted: r.paste.begun || wrapped || margin > 0}
	r.found = true
	more := true
	for ; more; more = (r.number%64 != 0 || !r.failed()) && r.next() {
		line := r.line
		if wrapped || bytes.HasPrefix(line, noBreakSpace) {
			line, _ = unwrap(line)
		}
		if r.cut || len(d.head.text) > maxObjectBytes || len(d.item.text) > maxObjectBytes {
			r.fail(cmp.Or(d.item.line, d.head.line, r.number), errNoEnd)
			break
		}
		if indent := indentOf(line); indent < margin && indent < len(line) || !d.take(line[min(margin, indent):]) {
			r.back()
			break
		}
	}
	if r.err == nil && !r.failed() {
		d.end(more)
	}
	_ = r.decoders.Wait() // They report to fail.
}

// take reports whether the line belongs to the document.
func (d *document) take(line []byte) bool {
	indent := indentOf(line)
	switch content := line[indent:]; {
	case len(content) == 0 || line[0] == '#':
	case input.IsItem(content) && (d.inList && (d.dash < 0 || d.dash == indent) || d.head.line == 0 && !d.listed):
		d.endItem()
		d.inList, d.dash, d.pasted = true, indent, d.pasted || !d.listed
		d.item.add(line, d.number)
		d.item.text[indent] = ' ' // What is left is the item itself.
		return true
	case indent == 0 && !input.IsItem(content):
		match := topKey.FindSubmatch(line)
		// A key comes again where the output of two commands was appended to one file.
		if match == nil || slices.Contains(d.keys, string(match[1])) {
			return false
		}
		d.endItem()
		name, value := string(match[1]), string(match[2])
		d.keys, d.inList = append(d.keys, name), name == "items" && value == ""
		if name == "kind" {
			d.kind = value
		}
		d.listed = d.listed || d.inList
		if d.inList {
			return true
		}
	}
	if d.item.line > 0 {
		d.item.add(line, d.number)
	} else {
		d.head.add(line, d.number)
	}
	return true
}

func (d *document) endItem() {
	if d.item.line > 0 {
		d.takeItem(d.item, d.kind, d.pasted)
	}
	d.item = piece{}
}

func (d *document) end(more bool) {
	switch line := d.number; {
	case d.listed && !d.pasted && !isList(d.kind): // kubectl writes the kind of a list after its items.
		d.held = false
		if more && d.next() {
			d.fail(line, errStray)
		} else {
			d.fail(line, errCutOff)
		}
	case d.listed || d.dash >= 0:
		d.endItem()
		d.paste.told = true
	case d.pasted || d.kind == "":
		d.takeLeniently(d.head)
	default:
		d.failAt(d.head, d.decodePiece(d.head.text, "", false))
	}
}
