package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// No YAML library streams the items of a list, and kubectl prints a whole cluster as one.
// So the text is cut at the items' dashes, and each piece is parsed alone.

// piece is YAML text with the line on which it starts.
type piece struct {
	text []byte
	line int
}

func (p *piece) add(line []byte, number int) {
	p.text, p.line = append(append(p.text, line...), '\n'), cmp.Or(p.line, number)
}

// document is the one that is being read.
type document struct {
	// head is all but the items.
	head, item piece
	keys       []string
	kind       string
	// listed is true from the key items on, and inList until the next key.
	listed, inList bool
	// dash is what starts an item, with its indentation.
	dash []byte
	// stray is the line that broke into the items, if one did.
	stray int
}

type lineReading struct {
	*reading
	document
	number int
	// found is true once there was an object or a line of a log.
	found, logs bool
}

var topKey = regexp.MustCompile(`^["']?(apiVersion|kind|items|metadata)["']?:(?:[ \t]+["']?([^\s"'#]*)|$)`)

func (r *reading) readLines() {
	l := &lineReading{reading: r}
	lines := bufio.NewScanner(r.text)
	lines.Buffer(nil, 2*maxObjectBytes) // The meter is the limit.
	lines.Split(scanLines)
	for lines.Scan() && (l.number%64 != 0 || !r.failed()) {
		l.number++
		l.take(bytes.TrimPrefix(lines.Bytes(), []byte(bom)))
	}
	if err := lines.Err(); err != nil || r.failed() {
		r.fail(max(1, cmp.Or(l.item.line, l.head.line, l.number)), err)
		return
	}
	if l.end(true); !l.found {
		r.fail(1, fmt.Errorf("the file is empty; write it with `%s`", Command))
	}
}

// scanLines also ends a line at a lone carriage return, as YAML does. A log keeps those of its progress bars.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if cr := bytes.IndexAny(data, "\r\n"); cr >= 0 && cr+1 < len(data) && data[cr] == '\r' && data[cr+1] != '\n' && !bytes.HasPrefix(data, []byte(logPrefix)) {
		return cr + 1, data[:cr], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *lineReading) take(line []byte) {
	content := bytes.TrimLeft(line, " \t")
	switch {
	case bytes.HasPrefix(line, []byte(logPrefix)):
		l.addLog(line)
		l.found, l.logs = true, true
		l.meter.endObject()
		return
	case len(content) == 0 || line[0] == '#':
	case (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) && (len(line) == 3 || line[3] == ' '):
		l.end(false)
		return
	case l.inList && content[0] == '-' && (len(content) == 1 || content[1] == ' ') && (l.dash == nil || bytes.HasPrefix(line, l.dash)):
		l.endItem()
		l.dash = bytes.Clone(line[:len(line)-len(content)+1])
		line[len(l.dash)-1] = ' ' // What is left is the item itself.
	case len(content) == len(line):
		if l.takeKey(line) {
			return
		}
	}
	if l.inList && l.dash != nil {
		l.item.add(line, l.number)
	} else if l.head.line > 0 || len(content) > 0 && content[0] != '#' {
		l.head.add(line, l.number)
	}
}

// takeKey notes a line with no indentation, and reports whether it opens the items.
func (l *lineReading) takeKey(line []byte) bool {
	match := topKey.FindSubmatch(line)
	if match == nil {
		// It may be the start of a key that was cut off, which only the end will tell.
		if l.inList {
			l.inList, l.stray = false, l.number
		}
		return false
	}
	l.endItem()
	name, value := string(match[1]), string(match[2])
	if slices.Contains(l.keys, name) { // The output of two commands was appended to one file.
		l.end(false)
	}
	l.keys, l.inList = append(l.keys, name), name == "items" && value == ""
	if name == "kind" {
		l.kind = value
	}
	l.listed = l.listed || l.inList
	return l.inList
}

func (l *lineReading) endItem() {
	if l.item.line > 0 {
		l.decode(l.item, strings.TrimSuffix(l.kind, "List"), nil)
	}
	l.item = piece{}
}

func (l *lineReading) end(last bool) {
	var blame error
	if last && len(l.keys) > 0 {
		blame = errCutOff
	}
	switch {
	// kubectl writes the kind of a list after its items.
	case l.listed && !strings.HasSuffix(l.kind, "List"):
		l.fail(l.number, errCutOff)
	case l.stray > 0:
		l.fail(l.stray, errors.New("this line is neither an item nor a key of the list; it may have been wrapped, or pasted in"))
	case l.item.line > 0:
		l.decode(l.item, strings.TrimSuffix(l.kind, "List"), blame)
	case l.listed || l.head.line == 0:
	case len(l.keys) == 0 && l.logs: // kubectl's own remarks stand between the lines of a log.
	default:
		l.decode(l.head, "", blame)
	}
	l.found = l.found || l.listed || l.head.line > 0
	l.document = document{}
	l.meter.endObject()
}

// decode parses a piece. If it is sound but for its last line, the error is blame, where there is one.
func (l *lineReading) decode(p piece, itemKind string, blame error) {
	l.meter.endObject()
	l.decoders.Go(func() error {
		data, err := toJSON(prune(p.text))
		if err != nil { // An anchor may have gone with what was pruned.
			data, err = toJSON(p.text)
		}
		if err != nil {
			line, err := explain(p, blame)
			l.fail(line, err)
		} else if strings.HasSuffix(kindOf(data), "List") { // Its items are in brackets, or it is itself an item.
			_, err = l.read("this list", bytes.NewReader(data))
			l.fail(p.line, err)
		} else if err = l.add(data, itemKind); errors.Is(err, errNoObject) {
			l.fail(p.line, cmp.Or(blame, errNoDump))
		} else {
			l.fail(p.line, err)
		}
		return nil
	})
}

func toJSON(text []byte) ([]byte, error) {
	// An alias may expand without bound. kubectl writes none, so the reader that guards against that is seldom needed.
	if bytes.IndexByte(text, '*') < 0 || bytes.IndexByte(text, '&') < 0 {
		return yaml.YAMLToJSON(text)
	}
	documents, err := input.Parse("", text)
	if err != nil {
		return nil, err
	}
	return documents[0].JSON(), nil
}

// explain has the reader of manifests word the mistake.
func explain(p piece, blame error) (int, error) {
	lines := bytes.Count(p.text, []byte("\n"))
	if _, err := toJSON(p.text[:bytes.LastIndexByte(p.text[:len(p.text)-1], '\n')+1]); blame != nil && err == nil {
		return p.line + lines - 1, blame
	}
	if !bytes.Contains(p.text, []byte("kind")) || bytes.Contains(p.text, []byte("\nLabels: ")) {
		return p.line, errNoDump
	}
	line := 1
	_, err := input.Parse("", p.text)
	_, _ = fmt.Sscanf(fmt.Sprint(err), ":%d:", &line) // An error with no line is about the whole piece.
	_, message, _ := strings.Cut(fmt.Sprint(err), ": ")
	if blame != nil && strings.Contains(message, "end of stream") {
		return p.line + lines - 1, blame
	}
	return p.line + line - 1, errors.New(cmp.Or(message, "not valid YAML"))
}
