package input

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const bom = "\uFEFF"

// UTF8 reads text in any of the encodings that docs/formats.md promises. Line ends and byte order marks are left as they are.
func UTF8(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(4) // Reading on gives the error again.
	if wide, _ := wideEncoding(start); wide != nil {
		return wide.NewDecoder().Reader(buffered)
	}
	return buffered
}

// wideEncoding follows YAML's own rule: the byte order mark, or the zeros of a first character in ASCII.
func wideEncoding(data []byte) (wide encoding.Encoding, unit int) {
	has := func(at int, s string) bool { return len(data) > at && bytes.HasPrefix(data[at:], []byte(s)) }
	switch {
	case has(0, "\xff\xfe\x00\x00"), has(1, "\x00\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case has(0, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case has(0, "\xff\xfe"), has(1, "\x00"):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case has(0, "\xfe\xff"), has(0, "\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	}
	return nil, 1
}

// toText returns UTF-8 with Unix line ends and no byte order mark.
func toText(data []byte) (string, error) {
	decoded, err := io.ReadAll(UTF8(bytes.NewReader(data)))
	if _, unit := wideEncoding(data); err != nil || len(data)%unit != 0 {
		return "", errorAt(1, "this looks like UTF-%d but is cut short or not text; save it as UTF-8", unit*8)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	// Joining files with cat leaves their marks at the starts of lines.
	text = strings.ReplaceAll(strings.TrimPrefix(text, bom), "\n"+bom, "\n")
	for at, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			return "", errorAt(lineAt(text, at), "byte %#x is not UTF-8; save the file as UTF-8", text[at])
		}
		if r < ' ' && r != '\n' && r != '\t' {
			return "", errorAt(lineAt(text, at), "the control character %U is not allowed; remove it", r)
		}
	}
	return text, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

const howEntriesCount = "counted by its commas, brackets, colons and dashes"

// isDense is asked before parsing, because the parsers spend hundreds of bytes on each entry, and cannot be stopped.
func isDense(text []byte, limit int) bool {
	if len(text) <= limit {
		return false
	}
	entries := 0
	for _, mark := range []string{",", "[", "{", "- ", "-\n", ": ", ":\n", "? "} {
		entries += bytes.Count(text, []byte(mark))
	}
	return entries > limit
}

var described = regexp.MustCompile(`(?:^|\n)(Name:) +(\S+) *\n(?:Namespace: +(\S+) *\n)?Labels: `)

// refuseDescribe comes before parsing, because such a dump is seldom valid YAML.
func refuseDescribe(text string) error {
	if !strings.Contains(text, "\nLabels: ") {
		return nil
	}
	at := described.FindStringSubmatchIndex(text)
	if at == nil {
		return nil
	}
	object := strings.TrimSuffix(string(described.ExpandString(nil, "$2 -n $3", text, at)), " -n ")
	return errorAt(lineAt(text, at[2]), "this is the output of `kubectl describe`, which is not a manifest; "+
		"save `kubectl get tfjob %s -o yaml` instead", object)
}

// blamePaste looks at the top, and at and just before a syntax error, for what a web page, a chat or a chart leaves in text.
func blamePaste(text string, problem syntaxError) error {
	lines := strings.SplitN(text, "\n", problem.line+1)
	for _, n := range []int{1, problem.line - 1, problem.line} {
		if n < 1 || n > len(lines) {
			continue
		}
		switch line := strings.TrimLeft(lines[n-1], " \t"); {
		case strings.HasPrefix(line, "```"):
			return errorAt(n, "this is the fence of a Markdown code block; remove the lines with ```")
		case strings.HasPrefix(line, "//"):
			return errorAt(n, "// starts no comment in JSON or YAML; remove the line, or use #")
		case strings.HasPrefix(line, "\u00a0"), strings.Contains(line, ":\u00a0"):
			return errorAt(n, "this line has a no-break space (U+00A0), which is no space to YAML or JSON; type a plain one")
		}
	}
	if strings.Contains(text, "{{") {
		return errorAt(problem.line, "%s; %w", problem.message, ErrTemplate)
	}
	return errorAt(problem.line, "%s", problem.message)
}
