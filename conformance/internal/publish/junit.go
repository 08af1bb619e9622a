package publish

import (
	"encoding/xml"
	"io"
	"strconv"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name      string     `xml:"name,attr"`
	Classname string     `xml:"classname,attr"`
	Time      string     `xml:"time,attr"`
	Failure   *junitNote `xml:"failure"`
	Error     *junitNote `xml:"error"`
	Skipped   *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// writeJUnit is red exactly when the exit code is not 0. A failure that does not fail the run shows as skipped.
func (b brief) writeJUnit(w io.Writer) error {
	suite := junitSuite{
		Name:        printable.Line("TFJob conformance " + b.Target.Name),
		junitCounts: junitCounts{Time: junitSeconds(b.Finished.Sub(b.Started).Seconds())},
		Timestamp:   b.Started.UTC().Format("2006-01-02T15:04:05"),
		Properties: []junitProperty{
			{"digest", printable.Line(b.Target.Digest)},
			{"suiteVersion", printable.Line(b.SuiteVersion)},
			{"kubernetesVersion", printable.Line(b.KubernetesVersion)},
			{"seed", strconv.FormatInt(b.Seed, 10)},
			{"partial", strconv.FormatBool(b.Partial)},
			{"certified", strconv.FormatBool(b.Certified)},
			{"hardened", strconv.FormatBool(b.Hardened)},
		},
	}
	if b.Error != "" {
		suite.add(junitCase{Name: "the run", Classname: "tfjoblab", Time: junitSeconds(0), Error: newJUnitNote(b.Error, b.Error)})
	}
	for _, result := range b.Results {
		suite.add(b.junitCase(result))
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(junitSuites{junitCounts: suite.junitCounts, Suite: suite}); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func (b brief) junitCase(result report.Result) junitCase {
	c := junitCase{Name: result.ID, Classname: "tfjoblab." + string(result.Profile), Time: junitSeconds(result.Seconds)}
	details := []string{Explain(result)}
	for _, source := range result.Sources {
		details = append(details, "source: "+source)
	}
	if command := repeat(b.Report, result); command != "" {
		details = append(details, "repeat: "+command)
	}
	body := strings.Join(details, "\n")

	switch {
	case result.Outcome == report.Passed:
	case result.Outcome == report.Error:
		c.Error = newJUnitNote(result.Message, body)
	case b.FailsRun(result):
		c.Failure = newJUnitNote(result.Message, body)
	case result.Outcome == report.Blocked:
		c.Skipped = newJUnitNote(Explain(result), body)
	case result.Outcome == report.Failed && result.Level.Denies():
		c.Skipped = newJUnitNote("failed, as the baseline says: "+result.Message, body)
	case result.Outcome == report.Failed:
		c.Skipped = newJUnitNote("failed, but is only recommended: "+result.Message, body)
	default:
		c.Skipped = newJUnitNote(string(result.Outcome)+": "+result.Message, "")
	}
	return c
}

func (s *junitSuite) add(c junitCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func newJUnitNote(message, body string) *junitNote {
	return &junitNote{Message: printable.Line(message), Body: printable.Text(body)}
}

func junitSeconds(seconds float64) string { return strconv.FormatFloat(seconds, 'f', 3, 64) }
