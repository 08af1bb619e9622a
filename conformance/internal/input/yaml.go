package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kubectl "sigs.k8s.io/yaml"
)

// parseYAML takes the lines from yaml.v3, and the values from kubectl's library, so that a manifest means here what it means to a cluster.
func parseYAML(text string) ([]Document, error) {
	roots, err := places(text)
	if err != nil {
		return nil, explain(text, 1, err, places)
	}
	var docs []Document
	var g guard
	rest, line := text, 1
	for i, root := range roots {
		if err := g.document(root.Content[0]); err != nil {
			return nil, err
		}
		// That library reads one document at a time.
		source, first := rest, line
		for ; i+1 < len(roots) && line < roots[i+1].Line; line++ {
			rest = rest[lineEnd.FindStringIndex(rest)[1]:]
		}
		if i+1 < len(roots) {
			source = source[:len(source)-len(rest)]
		}
		value, err := values(source)
		if err != nil {
			return nil, explain(source, first, err, values)
		}
		docs = append(docs, Document{value: value, place: root.Content[0]})
	}
	return docs, nil
}

var lineEnd = regexp.MustCompile("[\n\u0085\u2028\u2029]|$")

func places(text string) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, &root)
	}
}

func values(text string) (value any, err error) {
	data, err := kubectl.YAMLToJSON([]byte(text))
	if err == nil {
		err = kjson.Unmarshal(data, &value)
	}
	return value, err
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// cures complete the libraries' messages, which they match.
var cures = []struct{ cause, message string }{
	{"exceeded max depth", fmt.Sprintf(tooDeep, maxDepth)},
	{"invalid map key", "a key must not be a list or a mapping"},
	{"unsupported map key", "a key must not be empty, null or so large a number; put it in quotes"},
	{"unsupported value", ".inf and .nan are no numbers that Kubernetes can store; put the value in quotes"},
	{"excessive aliasing", "nearly all of this document comes from aliases, which kubectl refuses too"},
	{"unknown anchor", "not valid YAML: $0; define it first, or put a value that starts with * in quotes"},
	{"tab character|cannot start any token",
		"not valid YAML: $0; indent with spaces, not tabs, and put a value that starts with @, ` or % in quotes"},
	{"mapping values are not allowed", `not valid YAML: $0; check the indentation, and put a value that holds ": " in quotes`},
	{"did not find expected", "not valid YAML: $0; check the indentation, brackets and quotes"},
	{"", "not valid YAML: $0"},
}

// explain gives the line and the cure of a failure to read text, which starts on the line first.
func explain[T any](text string, first int, failure error, read func(string) (T, error)) error {
	parts := yamlError.FindStringSubmatch(failure.Error())
	line, _ := strconv.Atoi(parts[1])
	// The libraries give no line for a value, and for "did not find" that of the enclosing block, which may be far off.
	if affordable := len(text) < 1<<20; affordable && (line == 0 || strings.HasPrefix(parts[2], "did not find expected")) {
		lines := strings.SplitAfter(text, "\n")
		line = 1 + sort.Search(len(lines)-1, func(last int) bool {
			_, err := read(strings.Join(lines[:last+1], ""))
			return err != nil && err.Error() == failure.Error()
		})
	}
	for _, cure := range cures {
		if regexp.MustCompile(cure.cause).MatchString(parts[2]) {
			parts[2] = strings.Replace(cure.message, "$0", parts[2], 1)
			break
		}
	}
	return syntaxError{first + max(line, 1) - 1, parts[2]}
}
