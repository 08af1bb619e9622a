// Package lint finds the line of each thing that is wrong in a user's manifest.
package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// Finding is one thing wrong with an object.
type Finding struct {
	// Invalid is true if the object is refused, and false if it works, though probably not as meant.
	Invalid bool
	// Field is a path such as spec.tfReplicaSpecs[Worker].replicas; it is empty for the object as a whole.
	Field, Message string
	// Requirement, if set, is the ID of the requirement that tells more.
	Requirement string
}

// Checker checks one TFJob, given as JSON.
type Checker func(job []byte) []Finding

// Located is a Finding with its place in a file.
type Located struct {
	Finding
	File string
	Line int
}

// String has the form that editors know from compilers.
func (l Located) String() string {
	text := "warning: "
	if l.Invalid {
		text = "error: "
	}
	if l.Field != "" {
		text += l.Field + ": "
	}
	text += l.Message
	if l.Requirement != "" {
		text += " [" + l.Requirement + "]"
	}
	return printable.Line(fmt.Sprintf("%s:%d: %s", l.File, l.Line, text))
}

// Linter checks manifests for one target.
type Linter struct {
	Check Checker
	// Target names the build in messages.
	Target string
	// Dialect is nil if the target's CRD is not at hand, and jobs are then read in Kubeflow's spelling.
	Dialect *dialect.Dialect
	// Faults holds, by requirement, the words for what the target is known to do, as in "a known fault of kubeflow-v1.8.0".
	Faults map[string]string
}

// Split is input.TFJobs, for jobs in Kubeflow's spelling or the target's.
func (l Linter) Split(documents []input.Document) (jobs, others []input.Document, err error) {
	return input.TFJobs(documents, l.Spelling().APIVersion())
}

// Spelling is the target's dialect, or else Kubeflow's.
func (l Linter) Spelling() dialect.Dialect { return ptr.Deref(l.Dialect, dialect.Standard()) }

// File returns the findings on the jobs of one file and on the objects beside them, by line. It does not look inside those.
func (l Linter) File(jobs, others []input.Document) []Located {
	var all []inner
	for _, job := range jobs {
		all = append(all, inner{job, whole})
	}
	return l.check(all, others, nil)
}

func (l Linter) check(jobs []inner, others []input.Document, all []Located) []Located {
	source := ""
	for _, job := range jobs {
		all, source = append(all, locate(job.Document, l.job(job.Document, job.form))...), job.Source()
	}
	for _, other := range others {
		all, source = append(all, locate(other, checkOther(other))...), other.Source()
	}
	slices.SortStableFunc(all, func(a, b Located) int { return cmp.Compare(a.Line, b.Line) })
	return silence(all, source)
}

// Errors returns why a job, given as JSON, or its pods would be refused. It takes a job of any API version for one of today's.
func (l Linter) Errors(job []byte) (messages []string) {
	documents, err := input.Parse("the job", job)
	var object map[string]any
	if err != nil || kjson.Unmarshal(job, &object) != nil {
		return nil
	}
	object["apiVersion"], object["kind"] = l.Spelling().APIVersion(), "TFJob"
	jobs, _, _ := l.Split([]input.Document{documents[0].With(object)}) // It is one job of a version that is served.
	for _, d := range jobs {
		for _, f := range l.job(d, template) {
			if f = redact(f); f.Invalid {
				messages = append(messages, strings.TrimPrefix(f.Field+": "+f.Message, ": "))
			}
		}
	}
	return messages
}

func locate(d input.Document, findings []Finding) []Located {
	located := make([]Located, len(findings))
	for i, f := range findings {
		located[i] = Located{Finding: redact(f), File: d.Name(), Line: d.Line(Keys(f.Field)...)}
	}
	return located
}

var (
	assignment = regexp.MustCompile(`=.*`)
	quotedPair = regexp.MustCompile(`"([^"=]*=)(?:[^"\\]|\\.)*"`)
	shownValue = regexp.MustCompile(`, not [^;]*; put`)
)

// redact keeps the value of a variable out of a finding, wherever a mistake has put it.
func redact(f Finding) Finding {
	if slices.Contains(Keys(f.Field), "env") {
		f.Field, f.Message = assignment.ReplaceAllString(f.Field, "=…"), quotedPair.ReplaceAllString(f.Message, `"$1…"`)
		f.Message = shownValue.ReplaceAllString(f.Message, "; put")
	}
	return f
}

// checkOther holds an object of one of Kubernetes' own kinds to its type.
func checkOther(d input.Document) (findings []Finding) {
	kind := d.Text("kind")
	object, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(d.Text("apiVersion"), kind))
	if err != nil {
		return nil // Nothing is known of other kinds.
	}
	for _, m := range d.Misfits(object) {
		finding := Finding{Invalid: !m.Unknown, Field: fieldAt(m.Path), Message: m.Message}
		if m.Unknown && isDirective(m.Path) {
			continue
		} else if m.Unknown {
			finding.Message = withGuess("is not a field of "+kind+", so kubectl apply refuses the file, "+
				"and for other clients the API server drops it", m)
		} else if kind == "Secret" && len(m.Path) == 2 && m.Path[0] != "metadata" {
			finding.Message = "must be a string, which under data is in base64" // The value is not for a log.
		}
		findings = append(findings, finding)
	}
	return findings
}

// isDirective holds for a key of a strategic merge patch, such as $patch.
func isDirective(path []string) bool {
	return len(path) > 0 && strings.HasPrefix(path[len(path)-1], "$")
}

// withGuess adds the key that was probably meant. A list of all the keys would drown the message.
func withGuess(message string, m input.Misfit) string {
	if strings.HasSuffix(m.Message, "?") {
		return message + "; " + m.Message
	}
	return message
}

var plainKey = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// fieldAt is the reverse of Keys. Roles are in brackets, as in the operator's findings.
func fieldAt(keys []string) string {
	var field strings.Builder
	for i, key := range keys {
		if plainKey.MatchString(key) && (i == 0 || keys[i-1] != rolesKey) {
			field.WriteString("." + key)
		} else {
			field.WriteString("[" + key + "]")
		}
	}
	return strings.TrimPrefix(field.String(), ".")
}

var pathKey = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// Keys splits the path of a field, as in a.b[0].c[key.with.dots].
func Keys(field string) []string {
	var keys []string
	for _, match := range pathKey.FindAllStringSubmatch(field, -1) {
		keys = append(keys, match[1]+match[2])
	}
	return keys
}
