package dump

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

// lines is a source as lines, with one of them to look ahead.
type lines struct {
	scanner *bufio.Scanner
	// line is valid until the next one is read.
	line   []byte
	number int
	// cut says that the line goes on in the next, and overwrites that the one before ended in a lone carriage return.
	cut, overwrites bool
	held, loneCR    bool
	total           int64
	err             error
}

var bom = []byte("\uFEFF")

func newLines(source io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(source)}
	l.scanner.Buffer(make([]byte, 64<<10), 2*maxObjectBytes)
	l.scanner.Split(l.split)
	return l
}

// split also ends a line at a lone carriage return, as YAML does. JSON may be one line of any length, so that comes in parts.
func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := len(data)
	if lf := bytes.IndexByte(data, '\n'); lf >= 0 {
		end = lf
	}
	cr := bytes.IndexByte(data[:end], '\r')
	l.loneCR, l.cut = cr >= 0 && cr+1 < end, false
	switch {
	case l.loneCR:
		return cr + 1, data[:cr], nil
	case end == len(data) && end >= maxObjectBytes:
		l.cut = true
		return end, data, nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *lines) next() bool {
	if l.held {
		l.held = false
		return true
	}
	continues := l.cut
	l.overwrites = l.loneCR
	if l.err != nil || !l.scanner.Scan() {
		if l.err == nil {
			l.err = l.scanner.Err()
		}
		return false
	}
	l.line = bytes.TrimPrefix(l.scanner.Bytes(), bom)
	if !continues {
		l.number++
	}
	if l.total += int64(len(l.line)) + 1; l.total > maxFileBytes {
		l.err = errTooLarge
	}
	return l.err == nil
}

// back makes next give the same line again.
func (l *lines) back() { l.held = true }

var (
	noBreakSpace = []byte("\u00a0")
	colour       = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")
)

// unwrap takes off what an issue, a mail or a terminal has put round a line: quote marks, colours, and the sides of a box.
func unwrap(line []byte) (text []byte, wrapped bool) {
	text = line
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = colour.ReplaceAll(text, nil)
	}
	if bytes.Contains(text, noBreakSpace) {
		text = bytes.ReplaceAll(text, noBreakSpace, []byte(" "))
	}
	for {
		content := bytes.TrimLeft(text, " ")
		if rest, quoted := bytes.CutPrefix(content, []byte(">")); quoted {
			text = bytes.TrimPrefix(rest, []byte(" "))
		} else if side, size := utf8.DecodeRune(content); strings.ContainsRune("│┃║", side) {
			text = bytes.TrimRight(bytes.TrimSuffix(bytes.TrimRight(content[size:], " "), content[:size]), " ")
		} else {
			text = withoutMarkdown(text)
			return text, len(text) != len(line)
		}
	}
}

var (
	markdownStart = regexp.MustCompile("^( *)(?:\\*\\*|`|```|<pre>|<code>)+(\\w+[:\\s-])")
	markdownEnd   = regexp.MustCompile("([^`*])(?:\\*\\*|`|</pre>|</code>)+ *$")
)

// withoutMarkdown is for marks that stand on the first or last line of some output, and not on lines of their own.
func withoutMarkdown(text []byte) []byte {
	content := bytes.TrimSpace(text)
	if len(content) > 0 && strings.IndexByte("*`<", content[0]) >= 0 {
		text = markdownStart.ReplaceAll(text, []byte("$1$2"))
	}
	if len(content) > 0 && strings.IndexByte("*`>", content[len(content)-1]) >= 0 {
		text = markdownEnd.ReplaceAll(text, []byte("$1"))
	}
	return text
}

func indentOf(line []byte) (n int) {
	for n < len(line) && (line[n] == ' ' || line[n] == '\t') {
		n++
	}
	return n
}
