package lint

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

var (
	// expression is what Argo, Katib or envsubst fill in later.
	// In a string that holds a manifest it is swapped for a word that YAML can read.
	expression  = regexp.MustCompile(`\{\{[^\n]*?\}\}|\$\{[^{}\n]*\}`)
	placeholder = regexp.MustCompile(expression.String() + `|tpl[0-9a-f]{4}x`)

	jobKind = regexp.MustCompile(`\bkind\\?"?\s*:\s*\\?["']?TFJob\b`)
)

// form says how much of a job a document must have.
type form int

const (
	whole form = iota
	// A template gets its name and some of its values from another controller.
	template
	// A patch is merged into a job that stands elsewhere.
	patch
)

// inner is a job inside another object.
type inner struct {
	input.Document
	form form
}

// withWords gives equal expressions equal words, so that a mount still finds its volume.
func withWords(text string) string {
	return expression.ReplaceAllStringFunc(text, func(e string) string {
		return fmt.Sprintf("tpl%04xx", crc32.ChecksumIEEE([]byte(e))&0xffff)
	})
}

// embedded finds the jobs inside another object: as values, which is Katib's way, or as text, which is Argo's and a ConfigMap's.
// It warns of those that it cannot read.
func (l Linter) embedded(holder input.Document, outer form) (jobs []inner, unread []Located) {
	data := holder.JSON()
	if !strings.Contains(string(data), "TFJob") {
		return nil, nil
	}
	var object any
	_ = kjson.Unmarshal(data, &object) // It came from JSON.
	walk(object, nil, func(path []string, value any) bool {
		var err error
		switch value := value.(type) {
		case map[string]any:
			// A reference to a job has the kind too, but no spec.
			if value["kind"] != "TFJob" || value["spec"] == nil {
				return true
			}
			var found []input.Document
			if found, _, err = l.Split([]input.Document{holder.At(path...)}); err == nil {
				jobs = append(jobs, inner{found[0], max(outer, formAt(holder, path))})
			}
		case string:
			if !strings.Contains(value, "TFJob") || !jobKind.MatchString(value) || !strings.Contains(value, "spec") {
				return false
			}
			var documents []input.Document
			// The text may be a whole workflow, whose jobs are text in turn.
			documents, err = holder.ParseText(withWords(value), path...)
			for _, d := range documents {
				if d.Text() != "" {
					err = errors.New("its text is no manifest")
					break
				}
				more, warnings := l.embedded(d, max(outer, formAt(holder, path)))
				jobs, unread = append(jobs, more...), append(unread, warnings...)
			}
		default:
			return true
		}
		if err != nil {
			message := fmt.Sprintf("there is a TFJob here that was not checked (%v)", err)
			unread = append(unread, locate(holder, []Finding{{Field: fieldAt(path), Message: message}})...)
		}
		return false
	})
	return jobs, unread
}

// formAt knows the patches of Kustomize and of what is built on it, and those of an Argo step.
func formAt(holder input.Document, path []string) form {
	action := holder.At(path[:max(0, len(path)-1)]...).Text("action")
	if slices.ContainsFunc(path, func(key string) bool { return key == "patches" || key == "patchesStrategicMerge" }) ||
		slices.Contains([]string{"patch", "get", "delete"}, action) {
		return patch
	}
	return template
}

// Playable is Split, with the jobs inside other objects made whole. standIns say what was made up for them.
func (l Linter) Playable(documents []input.Document) (jobs, others []input.Document, standIns []string, err error) {
	jobs, others, err = l.Split(documents)
	if err != nil && !errors.Is(err, input.ErrNoTFJob) {
		return nil, nil, nil, err
	}
	taken := map[string]bool{}
	for _, job := range jobs {
		taken[job.Text("metadata", "name")] = true
	}
	for _, other := range others {
		inside, unread := l.embedded(other, template)
		if len(unread) > 0 && len(jobs) == 0 {
			err = fmt.Errorf("%s:%d: %s", unread[0].File, unread[0].Line, unread[0].Message)
		}
		for _, job := range slices.DeleteFunc(inside, func(job inner) bool { return job.form == patch }) {
			jobs = append(jobs, l.fill(job.Document, taken))
			standIns = append(standIns, fmt.Sprintf("run itself for the %s that would fill in and submit the TFJob at %s:%d",
				other.Text("kind"), job.Name(), job.Line()))
		}
	}
	if len(jobs) > 0 {
		err = nil
	}
	return jobs, others, standIns, err
}

// fill puts a word for each placeholder, leaves out those that take no word, and names the job.
func (l Linter) fill(d input.Document, taken map[string]bool) input.Document {
	var job map[string]any
	_ = kjson.Unmarshal(d.JSON(), &job) // It is a mapping, or it would have no kind.
	var open [][]string
	walk(job, nil, func(path []string, value any) bool {
		if text, _ := value.(string); placeholder.MatchString(text) {
			open = append(open, path)
			put(job, path, withWords(text))
		}
		return true
	})
	name := d.Text("metadata", "name")
	if given := name + d.Text("metadata", "generateName"); given == "" || placeholder.MatchString(given) || name != "" && taken[name] {
		name = "job"
		for n := 2; taken[name]; n++ {
			name = fmt.Sprint("job-", n)
		}
		_ = unstructured.SetNestedField(job, name, "metadata", "name") // Lint reports metadata of a wrong type.
	}
	taken[name] = true
	for _, f := range l.job(d.With(job), whole) {
		if keys := Keys(f.Field); f.Invalid && slices.ContainsFunc(open, func(path []string) bool { return slices.Equal(path, keys) }) {
			put(job, keys, nil)
		}
	}
	return d.With(job)
}
