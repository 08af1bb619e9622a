package diagnose

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// mostNamed bounds the lines of evidence, since a job may have thousands of pods.
const mostNamed = 4

func title(namespace, name string) string { return strings.TrimPrefix(namespace+"/"+name, "/") }

func few(lines []string) []string {
	if more := len(lines) - mostNamed; more > 0 {
		return append(lines[:mostNamed:mostNamed], fmt.Sprintf("The same goes for %d more.", more))
	}
	return lines
}

// each words one line of evidence for each of the first few pods.
func each(pods []*dump.Pod, line func(*dump.Pod) string) []string {
	lines := make([]string, len(pods))
	for i, p := range pods[:min(len(pods), mostNamed)] {
		lines[i] = p.Name + " " + line(p)
	}
	return few(lines)
}

func (e *exam) ago(t time.Time) string {
	if t.IsZero() {
		return "at an unknown time"
	}
	if e.Undated {
		return "at " + t.UTC().Format(time.RFC3339)
	}
	return duration.HumanDuration(e.age(t)) + " before the dump"
}

func (e *exam) began(since time.Time) string {
	if e.age(since) == 0 {
		return "The input does not show for how long."
	}
	return "That began " + e.ago(since) + "."
}

func (e *exam) describeEvent(event *dump.Event) string {
	return fmt.Sprintf("Event %s, %s, last %s: %s",
		event.Reason, printable.Count(event.Count, "time"), e.ago(event.Last), clip(event.Message))
}

func quote(c *dump.Condition) string {
	return strings.TrimSuffix(fmt.Sprintf("The status says %s (%s): %s", c.Type, c.Reason, message(c)), " (): ")
}

var appendix = regexp.MustCompile(`(?s)\s(Ledger|Attempts) \(\w*\): .*`)

// message leaves out the ledger and the totals of the attempts, which may follow in it.
func message(c *dump.Condition) string { return clip(appendix.ReplaceAllString(c.Message, "")) }

func describeExit(exit *dump.Exit) string {
	switch {
	case exit.Reason == "OOMKilled":
		return "ran out of memory (OOMKilled)"
	case exit.ExitCode == dump.UnknownCode && exit.Reason == "":
		return "exited"
	case exit.ExitCode == dump.UnknownCode:
		return "failed"
	case exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun":
		return "could not start its command (" + exit.Reason + ")"
	}
	return fmt.Sprint("exited ", exit.ExitCode)
}

// logOfContainer returns nil if the input does not have it.
func (e *exam) logOfContainer(p *dump.Pod, container string) *dump.Log {
	for _, log := range e.Logs[p.Name] {
		if log.Container == container || log.Container == "" && container == p.Trainer {
			return log
		}
	}
	return nil
}

// sighting is a line with a sign. Its pod is "" if the text does not say whose it is.
type sighting struct {
	pod string
	dump.Line
	log *dump.Log
}

func (s sighting) String() string {
	if s.pod == "" {
		return "A log has: " + s.Text
	}
	return fmt.Sprintf("The log of %s has: %s", s.pod, s.Text)
}

// sightings leaves out the sidecars of the pods that are known.
func (e *exam) sightings(sign dump.Sign) (all []sighting) {
	if len(e.Logs) == 0 {
		return nil
	}
	for _, pod := range slices.Sorted(maps.Keys(e.Logs)) {
		for _, log := range e.Logs[pod] {
			if line := log.Signs[sign]; line.Text != "" && !e.isSidecar(pod, log.Container) {
				all = append(all, sighting{pod, line, log})
			}
		}
	}
	return all
}

func (e *exam) isSidecar(pod, container string) bool {
	p := e.podNamed(pod)
	return p != nil && slices.ContainsFunc(p.Containers, func(c dump.Container) bool {
		return c.Name == container && c.Name != p.Trainer && (!c.Init || p.Phase != "Pending")
	})
}

func quoteAll(all []sighting) (lines []string) {
	for _, s := range all {
		lines = append(lines, s.String())
	}
	return few(lines)
}

// logExcerpt quotes the error in a container's log, or else its end.
func (e *exam) logExcerpt(p *dump.Pod, container string) []string {
	log := e.logOfContainer(p, container)
	switch {
	case log != nil && log.Signs[dump.Crash].Text != "":
		return []string{sighting{pod: p.Name, Line: log.Signs[dump.Crash]}.String()}
	case log != nil && log.Last.Text != "":
		return []string{fmt.Sprintf("The log of %s ends with: %s", p.Name, log.Last.Text)}
	}
	unowned := slices.DeleteFunc(e.sightings(dump.Crash), func(s sighting) bool { return s.pod != "" })
	return append(quoteAll(unowned), e.attemptLogExcerpt(p.Name)...)
}

func clip(text string) string { return printable.Clip(strings.TrimSpace(text), 400) }
