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
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

const rolesKey = "tfReplicaSpecs"

func (l Linter) job(d input.Document, form form) []Finding {
	var written map[string]any
	_ = kjson.Unmarshal(d.JSON(), &written) // It is a mapping, or it would have no kind.

	// What cannot be read is taken out, so that one wrong type hides no other mistake.
	var findings []Finding
	var unread [][]string
	unknown := map[string]input.Misfit{}
	if form != whole {
		walk(written, nil, func(path []string, value any) bool {
			if text, _ := value.(string); placeholder.MatchString(text) {
				unread = append(unread, path)
			}
			return true
		})
	}
	misfits := d.Misfits(&tfjob.Manifest{})
	for _, m := range misfits {
		if m.Unknown {
			unknown[fieldAt(m.Path)] = m
			continue
		}
		if form == whole || !placeholder.MatchString(d.Text(m.Path...)) {
			findings = append(findings, Finding{Invalid: true, Field: fieldAt(m.Path), Message: m.Message})
		}
		put(written, m.Path, nil)
		unread = append(unread, m.Path)
	}
	if form != whole && d.Text("metadata", "name")+d.Text("metadata", "generateName") == "" {
		_ = unstructured.SetNestedField(written, "j", "metadata", "name") // Metadata of a wrong type is gone by now.
	}

	standard := written
	if l.Dialect != nil {
		standard = l.Dialect.Standardize(written)
	}
	data, _ := json.Marshal(standard) // It came from JSON.
	rest := l.Check(data)
	// Past the last misfit that was looked for, there may be a quantity that takes hours to parse.
	var job tfjob.Manifest
	if len(misfits) < input.EnoughMisfits && kjson.Unmarshal(data, &job) == nil {
		rest = slices.Concat(rest, refusals(&job), l.knownFaults(&job, rest))
	}
	for _, f := range slices.Concat(rest, l.misspelt(d, written), l.pruned(written, unknown)) {
		keys := Keys(f.Field)
		m, isUnknown := unknown[fieldAt(keys)]
		switch {
		case slices.ContainsFunc(unread, func(path []string) bool { return follows(f, keys, path) }):
			continue
		case form == patch && (isDirective(keys) || !isUnknown && !strings.HasPrefix(f.Message, "Unsupported value")):
			continue // The rest of the job may put it right.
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
// it is about that value or a part of it, or misses an item of a list where that value is an item or its name.
func follows(f Finding, at, unread []string) bool {
	shared := min(len(at), len(unread))
	below := unread[shared:]
	missing := f.Invalid && strings.HasPrefix(f.Message, "Required") && (len(below) <= 1 || len(below) == 2 && below[1] == "name")
	return slices.Equal(at[:shared], unread[:shared]) && (len(at) >= len(unread) || missing)
}

// declares reports whether the target's CRD has a field by name, and not merely by keeping whatever it is sent.
func (l Linter) declares(keys []string) bool {
	keys = withoutIndexes(keys)
	return l.Dialect != nil && len(keys) > 0 && l.Dialect.Has(keys...) && !l.Dialect.Has(append(keys[:len(keys)-1], "no such field")...)
}

func withoutIndexes(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { _, err := strconv.Atoi(key); return err == nil })
}

// pruned names the fields of the pod templates that Kubernetes has, and that the target's CRD is too old for.
func (l Linter) pruned(job map[string]any, unknown map[string]input.Misfit) (findings []Finding) {
	if l.Dialect == nil {
		return nil
	}
	roles, _, _ := unstructured.NestedFieldNoCopy(job, "spec", rolesKey)
	walk(roles, []string{"spec", rolesKey}, func(path []string, value any) bool {
		if !slices.Contains(path, "template") || value == nil || l.Dialect.Has(withoutIndexes(path)...) {
			return true
		}
		if _, isUnknown := unknown[fieldAt(path)]; !isUnknown {
			findings = append(findings, Finding{Field: fieldAt(path),
				Message: fmt.Sprintf("is not in the CRD of %s, so it never reaches the pods", l.Target)})
		}
		return false
	})
	return findings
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

// put replaces a value. Nil removes it, but leaves a null in a list, so that the other items keep their indexes.
func put(into any, path []string, value any) {
	switch into := into.(type) {
	case map[string]any:
		if len(path) > 1 {
			put(into[path[0]], path[1:], value)
		} else if value == nil {
			delete(into, path[0])
		} else {
			into[path[0]] = value
		}
	case []any:
		if i, _ := strconv.Atoi(path[0]); len(path) > 1 {
			put(into[i], path[1:], value)
		} else {
			into[i] = value
		}
	}
}
