package input

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Decode fills what into points to, by its json tags. Unlike encoding/json it
// minds letter case, refuses unknown keys, and gives the line of a mistake.
func (d Document) Decode(into any) error {
	if t := reflect.TypeOf(into); t != nil {
		if err := d.check(d.root, t, nil); err != nil {
			return err
		}
	}
	if err := json.Unmarshal(d.JSON(), into); err != nil {
		return d.Errorf(nil, "%w", err)
	}
	return nil
}

func (d Document) check(n *node, t reflect.Type, path []string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	want := kindOf(t)
	switch {
	case n.kind == null || t.Kind() == reflect.Interface:
		return nil
	case want != "" && want != n.kind:
		return d.Errorf(path, "%s must be %s, not %s", describe(path), want, show(n, want))
	case want != mapping && want != list:
		return d.checkValue(n, t, path)
	}
	var fields map[string]reflect.Type
	if t.Kind() == reflect.Struct {
		fields = fieldsOf(t)
	}
	for _, e := range n.entries {
		at := append(slices.Clip(path), e.key)
		inner, known := fields[e.key]
		if fields == nil {
			inner = t.Elem()
		} else if !known {
			return d.Errorf(at, "unknown key %q in %s%s", e.key, describe(path), suggest(e.key, fields))
		}
		if err := d.check(e.value, inner, at); err != nil {
			return err
		}
	}
	return nil
}

// checkValue leaves ranges, and types with a syntax of their own, to encoding/json.
func (d Document) checkValue(n *node, t reflect.Type, path []string) error {
	err := json.Unmarshal(n.appendJSON(nil), reflect.New(t).Interface())
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if kindOf(mismatch.Type) == number && n.kind == number {
			return d.Errorf(path, "%s is %s, which does not fit the type %s", describe(path), n.text, mismatch.Type.Kind())
		}
		return d.Errorf(path, "%s cannot be %s", describe(path), show(n, kindOf(mismatch.Type)))
	}
	if err != nil {
		return d.Errorf(path, "%s: %w", describe(path), err)
	}
	return nil
}

// kindOf is "" for a type that decides for itself.
func kindOf(t reflect.Type) kind {
	switch p := reflect.PointerTo(t); {
	case p.Implements(reflect.TypeFor[json.Unmarshaler]()), t == reflect.TypeFor[json.Number]():
		return ""
	case p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()), t == reflect.TypeFor[[]byte]():
		return str
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return mapping
	case reflect.Slice, reflect.Array:
		return list
	case reflect.String:
		return str
	case reflect.Bool:
		return boolean
	}
	return number
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	promoted, own := map[string]reflect.Type{}, map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case name == "-":
		case name == "" && field.Anonymous && inner.Kind() == reflect.Struct:
			maps.Copy(promoted, fieldsOf(inner))
		case field.IsExported():
			own[cmp.Or(name, field.Name)] = field.Type
		}
	}
	maps.Copy(promoted, own)
	return promoted
}

func describe(path []string) string {
	return cmp.Or(strings.Join(path, "."), "the document")
}

func show(n *node, want kind) string {
	switch {
	case n.kind == list || n.kind == mapping:
		return string(n.kind)
	case n.kind == str:
		return fmt.Sprintf("the string %.40q", n.text)
	case want == str:
		return cmp.Or(n.written, n.text) + "; put it in quotes"
	}
	return cmp.Or(n.written, n.text)
}

func suggest(key string, fields map[string]reflect.Type) string {
	const longestTypo = 100
	names := slices.Sorted(maps.Keys(fields))
	if len(names) == 0 {
		return ""
	}
	if len(key) <= longestTypo {
		distance := func(name string) int { return levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(name)) }
		nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
		if distance(nearest) <= max(2, len(nearest)/2) {
			return fmt.Sprintf("; did you mean %q?", nearest)
		}
	}
	return "; the keys are " + strings.Join(names, ", ")
}
