package diagnose

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// mostNamed bounds the pods in a command and the lines of evidence, since a job may have thousands.
const mostNamed = 4

// each words one line of evidence for each of the first few pods.
func each(pods []*dump.Pod, line func(*dump.Pod) string) (lines []string) {
	for _, p := range pods[:min(len(pods), mostNamed)] {
		lines = append(lines, p.Metadata.Name+" "+line(p))
	}
	if more := len(pods) - mostNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("The same goes for %s more.", printable.Count(more, "pod")))
	}
	return lines
}

func (e *exam) ago(t time.Time) string {
	if t.IsZero() {
		return "at an unknown time"
	}
	return duration.HumanDuration(e.age(t)) + " before the dump"
}

func (e *exam) describeEvent(event *dump.Event) string {
	return fmt.Sprintf("Event %s, %s, last %s: %s", event.Reason, printable.Count(event.Count, "time"), e.ago(event.Last), clip(event.Message))
}

func describeExit(exit *dump.Exit) string {
	if exit.Reason == "OOMKilled" {
		return "ran out of memory (OOMKilled)"
	}
	return fmt.Sprint("exited ", exit.ExitCode)
}

// lastLine quotes a container's log, if the user gave it.
func (e *exam) lastLine(p *dump.Pod, container string) []string {
	if log := e.Logs[p.Metadata.Name]; log != nil && log.Last[container].Text != "" {
		return []string{fmt.Sprintf("The log of %s ends with: %s", p.Metadata.Name, log.Last[container].Text)}
	}
	return nil
}

func clip(text string) string { return printable.Clip(strings.TrimSpace(text), 400) }
