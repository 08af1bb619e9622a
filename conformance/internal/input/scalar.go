package input

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The parser follows YAML 1.2, but kubectl reads YAML 1.1. A manifest must
// mean here what it means to a cluster, so scalars are resolved here.

var (
	words = map[string]node{}
	// Neither has a form in JSON.
	notFinite = regexp.MustCompile(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	decimal   = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
)

func init() {
	for spellings, meaning := range map[string]node{
		"y,Y,yes,Yes,YES,true,True,TRUE,on,On,ON":    {kind: boolean, text: "true"},
		"n,N,no,No,NO,false,False,FALSE,off,Off,OFF": {kind: boolean, text: "false"},
		",~,null,Null,NULL":                          {kind: null, text: "null"},
	} {
		for word := range strings.SplitSeq(spellings, ",") {
			words[word] = meaning
		}
	}
}

var taggedKinds = map[string]kind{"!!bool": boolean, "!!int": number, "!!float": number, "!!null": null}

func readScalar(y *yaml.Node) (*node, *mistake) {
	n := &node{kind: str, line: y.Line, text: y.Value, written: y.Value}
	tagged := y.Style&yaml.TaggedStyle != 0
	want, resolvable := taggedKinds[y.Tag]
	if tagged && y.Tag == "!!binary" {
		decoded, err := base64.StdEncoding.DecodeString(y.Value)
		if err != nil {
			return nil, mistakef(y.Line, "a !!binary value must be base64")
		}
		n.text = string([]rune(string(decoded))) // as JSON will have it
		return n, nil
	}
	if tagged && !resolvable || !tagged && y.Style != 0 {
		return n, nil
	}
	if notFinite.MatchString(y.Value) {
		return nil, mistakef(y.Line, "%s is not a number that Kubernetes can store; put it in quotes", y.Value)
	}
	if word, known := words[y.Value]; known {
		n.kind, n.text = word.kind, word.text
	} else if text, ok := readNumber(y.Value); ok {
		n.kind, n.text = number, text
	}
	if tagged && n.kind != want {
		return nil, mistakef(y.Line, "%q is not a %s", y.Value, y.Tag)
	}
	return n, nil
}

// readNumber returns the JSON for 0755, 0x1f, 1_000, 1e3 and the like.
func readNumber(written string) (string, bool) {
	if written == "" || !strings.ContainsRune("+-.0123456789", rune(written[0])) {
		return "", false
	}
	plain := strings.ReplaceAll(written, "_", "")
	if i, err := strconv.ParseInt(plain, 0, 64); err == nil {
		return strconv.FormatInt(i, 10), true
	}
	if u, err := strconv.ParseUint(plain, 0, 64); err == nil {
		return strconv.FormatUint(u, 10), true
	}
	if !decimal.MatchString(plain) {
		return "", false
	}
	if written[0] == '.' {
		plain = written // kubectl keeps these underscores, and then only Go's rule for them applies
	}
	f, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return "", false
	}
	if f == 0 {
		return "0", true // never -0
	}
	text, _ := json.Marshal(f) // it is finite
	return string(text), true
}

// asKey is the string that kubectl makes of a key: `on:` is "true", and `0x10:` is "16".
func asKey(n *node) (string, *mistake) {
	switch n.kind {
	case null:
		return "", mistakef(n.line, "a key must not be empty or null; put it in quotes")
	case list, mapping:
		return "", mistakef(n.line, "a key must not be %s; if this is a {{ template }}, render it first", n.kind)
	case number:
		if _, err := strconv.ParseInt(strings.ReplaceAll(n.written, "_", ""), 0, 64); err != nil {
			f, _ := strconv.ParseFloat(n.text, 64)
			return strconv.FormatFloat(f, 'g', -1, 32), nil
		}
	}
	return n.text, nil
}
