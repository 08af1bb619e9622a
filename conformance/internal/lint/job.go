package lint

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
)

const rolesKey = "tfReplicaSpecs"

// job checks one TFJob. One that is a template gets its name and some of its values from another controller.
func (l Linter) job(d input.Document, template bool) []Finding {
	var written map[string]any
	_ = kjson.Unmarshal(d.JSON(), &written) // It is a mapping, or it would have no kind.

	// What cannot be read is taken out, so that one wrong type hides no other mistake.
	var findings []Finding
	var unread [][]string
	unknown := map[string]input.Misfit{}
	if template {
		walk(written, nil, func(path []string, value any) bool {
			if text, _ := value.(string); placeholder.MatchString(text) {
				unread = append(unread, path)
			}
			return true
		})
	}
	misfits := d.Misfits(&model.Manifest{})
	for _, m := range misfits {
		if m.Unknown {
			unknown[fieldAt(m.Path)] = m
			continue
		}
		if !template || !placeholder.MatchString(d.Text(m.Path...)) {
			findings = append(findings, Finding{Invalid: true, Field: fieldAt(m.Path), Message: m.Message})
		}
		remove(written, m.Path)
		unread = append(unread, m.Path)
	}
	if template && d.Text("metadata", "name")+d.Text("metadata", "generateName") == "" {
		_ = unstructured.SetNestedField(written, "j", "metadata", "name") // Metadata of a wrong type is gone by now.
	}

	standard := written
	if l.Dialect != nil {
		standard = l.Dialect.Standardize(written)
	}
	data, _ := json.Marshal(standard) // It came from JSON.
	rest := l.Check(data)
	// Past the last misfit that was looked for, there may be a quantity that takes hours to parse.
	var job model.Manifest
	if len(misfits) < input.EnoughMisfits && kjson.Unmarshal(data, &job) == nil {
		rest = slices.Concat(rest, refusals(&job), l.knownFaults(&job, rest))
	}
	for _, f := range append(rest, l.misspelt(d, written)...) {
		keys := Keys(f.Field)
		m, isUnknown := unknown[fieldAt(keys)]
		switch {
		case slices.ContainsFunc(unread, func(path []string) bool { return follows(f, keys, path) }):
			continue
		case isUnknown && !f.Invalid && l.declares(keys):
			continue
		case isUnknown && f.Requirement == "":
			f.Message = withGuess(f.Message, m)
		case len(keys) > 2 && keys[1] == "runPolicy" && d.At(keys[:3]...).IsNull():
			f.Field = fieldAt(l.Spelling().Path(keys...))
		}
		findings = append(findings, f)
	}
	return findings
}

// follows reports whether a finding may be no more than the effect of a value that was not read:
// it is about that value or a part of it, or misses something that is named just below it.
func follows(f Finding, at, unread []string) bool {
	shared := min(len(at), len(unread))
	missing := f.Invalid && strings.HasPrefix(f.Message, "Required") && len(unread)-len(at) <= 2
	return slices.Equal(at[:shared], unread[:shared]) && (len(at) >= len(unread) || missing)
}

// declares reports whether the target's CRD has a field by name, and not merely by keeping whatever it is sent.
func (l Linter) declares(keys []string) bool {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { _, err := strconv.Atoi(key); return err == nil })
	return l.Dialect != nil && len(keys) > 0 && l.Dialect.Has(keys...) && !l.Dialect.Has(append(keys[:len(keys)-1], "no such field")...)
}

// misspelt names what is right for Kubeflow and wrong under the target's CRD.
func (l Linter) misspelt(d input.Document, job map[string]any) (findings []Finding) {
	if l.Dialect == nil {
		return nil
	}
	warn := func(keys []string, format string, args ...any) {
		findings = append(findings, Finding{Field: fieldAt(keys), Message: fmt.Sprintf(format, args...)})
	}
	if version := l.Dialect.APIVersion(); d.Text("apiVersion") != version {
		warn([]string{"apiVersion"}, "is not served by %s: write %s", l.Target, version)
	}
	check := func(keys ...string) {
		switch theirs := l.Dialect.Path(keys...); {
		case d.At(keys...).IsNull():
		case !l.Dialect.Has(keys...):
			warn(keys, "is not in the CRD of %s, so it has no effect there", l.Target)
		case !slices.Equal(theirs, keys):
			warn(keys, "has no effect here under the CRD of %s: move it to %s", l.Target, fieldAt(theirs))
		}
	}
	check("spec", "successPolicy")
	check("spec", "enableDynamicWorker")
	policy, _, _ := unstructured.NestedMap(job, "spec", "runPolicy")
	for _, name := range slices.Sorted(maps.Keys(policy)) {
		check("spec", "runPolicy", name)
	}
	return findings
}

// walk visits every value, parents first, and those below a value only if visit returns true.
func walk(value any, path []string, visit func(path []string, value any) bool) {
	if !visit(path, value) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(value[key], append(slices.Clip(path), key), visit)
		}
	case []any:
		for i, item := range value {
			walk(item, append(slices.Clip(path), strconv.Itoa(i)), visit)
		}
	}
}

// remove leaves a null in a list, so that the other items keep their indexes.
func remove(value any, path []string) {
	switch value := value.(type) {
	case map[string]any:
		if len(path) == 1 {
			delete(value, path[0])
		} else {
			remove(value[path[0]], path[1:])
		}
	case []any:
		if i, _ := strconv.Atoi(path[0]); len(path) == 1 {
			value[i] = nil
		} else {
			remove(value[i], path[1:])
		}
	}
}
