package target

import (
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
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
		if _, ok := e.values[name]; !ok && strings.HasPrefix(name, "port:") {
			port, claim, err := reservePort()
			if err != nil {
				e.err = err
				return ""
			}
			e.values[name], e.claims = port, append(e.claims, claim)
		}
		return e.values[name]
	})
}

func (e *expander) release() {
	for _, claim := range e.claims {
		_ = claim.Close()
	}
}

// reservePort finds a TCP port that stays free until the operator binds it. It lies below the range
// that the kernel hands out, and holding its UDP twin keeps other copies of tfjoblab off it.
func reservePort() (string, io.Closer, error) {
	const first, count = 20000, 10000
	for range 200 {
		port := strconv.Itoa(first + rand.IntN(count))
		claim, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		if probe, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && probe.Close() == nil {
			return port, claim, nil
		}
		_ = claim.Close()
	}
	return "", nil, errors.New("no loopback port between 20000 and 29999 is free")
}
