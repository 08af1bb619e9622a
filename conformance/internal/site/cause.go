package site

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

var (
	// A Go program dies with one of the first two, and klog's Fatal writes the third.
	lastWords = regexp.MustCompile(`(?m)^(panic: |fatal error: |F\d{4} \d\d:).*`)
	// A client that finds no API in discovery sends no request, so only its log tells.
	unknownKind = regexp.MustCompile(`no matches for kind \\?"(\w+)\\?" in version \\?"([\w./-]+)`)
	// client-go and controller-runtime both log these words, and then the stack, as lines or within one JSON string.
	recovered = regexp.MustCompile(`Observed a panic(?:.*?"?panic"?[:=] ?"([^"]*)"|[^:\n]*: ([^\t\n]*))?`)
	stackLine = regexp.MustCompile(`(?:\t|\\t)([\w./@+!-]+\.go:\d+)`)
)

// LastWords returns the line with which a program says why it dies, or "".
func LastWords(log []byte) string { return clip(string(lastWords.Find(log))) }

// RecoveredPanic returns the first panic that a log says was recovered, with the line that raised it, or "".
func RecoveredPanic(log []byte) string {
	at := recovered.FindSubmatchIndex(log)
	if at == nil {
		return ""
	}
	text := clip(cmp.Or(string(recovered.Expand(nil, []byte("$1$2"), log, at)), "a panic"))
	raised := false
	for _, frame := range stackLine.FindAllSubmatch(log[at[0]:], 50) {
		line := string(frame[1])
		if raised && path.Base(path.Dir(line)) != "runtime" {
			return text + ", at " + line
		}
		raised = raised || strings.Contains(line, "runtime/panic.go")
	}
	return text
}

func clip(line string) string { return strings.ToValidUTF8(line[:min(len(line), 400)], "") }

// LogTail returns the end of an operator's log under a heading. It stops short of most of a stack trace.
func LogTail(file string) string {
	const lines = 15
	data, err := os.ReadFile(file)
	text := strings.TrimSpace(string(data))
	if err != nil || text == "" {
		return "The operator's log is empty."
	}
	all := strings.Split(text, "\n")
	from := max(0, len(all)-lines)
	if died := slices.IndexFunc(all, lastWords.MatchString); died >= 0 {
		from = min(from, died)
	}
	tail := "The end of the operator's log (" + file + "):"
	for _, line := range all[from:min(len(all), from+lines)] {
		tail += "\n  " + clip(line)
	}
	return tail
}

// IsDenial reports whether the API server forbade a request, or has no API for it.
func IsDenial(r history.Request) bool {
	return !r.Injected && (r.Code == http.StatusForbidden || r.Code == http.StatusNotFound && (r.Verb == "list" || r.Verb == "watch"))
}

// Hindrance says what the cluster has denied an operator, going by its requests and its log. It is "" if nothing.
func Hindrance(h history.History, logPath string) string {
	var denials []string
	add := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(denials, text) {
			denials = append(denials, text)
		}
	}
	for _, record := range h {
		if record.Request == nil || !IsDenial(*record.Request) {
			continue
		}
		r := *record.Request
		if r.Name = ""; r.Code == http.StatusForbidden {
			add("the API server forbade it to %s (403)", r)
		} else {
			add("the cluster has no API for it to %s (404)", r)
		}
	}
	log, _ := os.ReadFile(logPath) // Some sites have none.
	for _, found := range unknownKind.FindAllSubmatch(log, -1) {
		add("the cluster has no API for the kind %s in %s", found[1], found[2])
	}
	return strings.Join(denials[:min(len(denials), 5)], ", and ")
}
