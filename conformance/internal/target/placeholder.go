package target

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/port"
)

// The ports that the suite itself calls.
const (
	MetricsPort = "metrics"
	WebhookPort = "webhook"
)

var (
	placeholder      = regexp.MustCompile(`\$\{[^}]*\}`)
	knownPlaceholder = regexp.MustCompile(`^\$\{(namespace|home|dir|tmp|kubeconfig|port:[a-z0-9-]+)\}$`)
)

func unknownPlaceholder(text string) string {
	for _, found := range placeholder.FindAllString(text, -1) {
		if !knownPlaceholder.MatchString(found) {
			return found
		}
	}
	return ""
}

func (f File) uses(placeholder string) bool {
	texts := slices.AppendSeq(slices.Clone(f.Args), maps.Values(f.Env))
	for _, mode := range f.Modes {
		texts = slices.AppendSeq(append(texts, mode.Args...), maps.Values(mode.Env))
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, placeholder) })
}

// expander fills placeholders, reserving a port for each name that it meets.
type expander struct {
	values map[string]string
	claims []io.Closer
	err    error
}

func (e *expander) expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		name := found[2 : len(found)-1]
		if unknownPlaceholder(found) != "" {
			return found // An image's own variable may look like one.
		}
		if _, ok := e.values[name]; !ok && strings.HasPrefix(name, "port:") {
			number, claim, err := port.Reserve()
			if err != nil {
				e.err = err
				return ""
			}
			e.values[name], e.claims = number, append(e.claims, claim)
		}
		return e.values[name]
	})
}
