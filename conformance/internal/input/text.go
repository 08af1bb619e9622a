package input

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const bom = "\uFEFF"

// toText returns UTF-8 with Unix line ends and no byte order mark.
func toText(data []byte) (string, *mistake) {
	if wide, unit := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		if err != nil || len(data)%unit != 0 {
			return "", mistakef(1, "this looks like UTF-%d but is cut short or not text; save it as UTF-8", unit*8)
		}
		data = decoded
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	// Joining files with cat leaves their marks at the starts of lines.
	text = strings.ReplaceAll(strings.TrimPrefix(text, bom), "\n"+bom, "\n")
	for at, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			return "", mistakef(lineAt(text, at), "byte %#x is not UTF-8; save the file as UTF-8", text[at])
		}
		if r < ' ' && r != '\n' && r != '\t' {
			return "", mistakef(lineAt(text, at), "the control character %U is not allowed; remove it", r)
		}
	}
	return text, nil
}

// wideEncoding goes by the byte order mark, or by the zeros of a first character in ASCII.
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

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

var describedName = regexp.MustCompile(`^Name: +(\S+) *\n(?:Namespace: +(\S+) *\n)?Labels: `)

// refuseDescribe comes before parsing, because such a dump is seldom valid YAML.
func refuseDescribe(text string) *mistake {
	offset := 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "Name: ") {
			if found := describedName.FindStringSubmatch(text[offset:]); found != nil {
				object := found[1]
				if found[2] != "" {
					object += " -n " + found[2]
				}
				return mistakef(lineAt(text, offset),
					"this is the output of `kubectl describe`, which is not a manifest; save `kubectl get tfjob %s -o yaml` instead", object)
			}
		}
		offset += len(line)
	}
	return nil
}
