package input

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tfjoblab/tfjoblab/conformance/internal/spelling"
)

// Decode fills what into points to, by its json tags. Unlike encoding/json it
// minds letter case, refuses unknown keys, and gives the line of a mistake.
func (d Document) Decode(into any) error {
	if misfits := d.Misfits(into); len(misfits) > 0 {
		m := misfits[0]
		if last := len(m.Path) - 1; m.Unknown {
			return d.Errorf(m.Path, "unknown key %q in %s; %s", m.Path[last], describe(m.Path[:last]), m.Message)
		}
		return d.Errorf(m.Path, "%s %s", describe(m.Path), m.Message)
	}
	if err := json.Unmarshal(d.JSON(), into); err != nil {
		return d.Errorf(nil, "%w", err)
	}
	return nil
}

// Misfit is a value that its field cannot hold, or a key that is no field.
type Misfit struct {
	Path    []string
	Unknown bool
	// Message follows the field's name. For an unknown key it says what may have been meant.
	Message string
}

// EnoughMisfits is about where Misfits stops looking, since each costs a search for its line.
const EnoughMisfits = 100

// Misfits returns all that keeps the document from being decoded into something of that type, by line.
func (d Document) Misfits(into any) []Misfit {
	misfits := d.misfits(d.value, reflect.TypeOf(into), nil)
	slices.SortStableFunc(misfits, func(a, b Misfit) int { return d.Line(a.Path...) - d.Line(b.Path...) })
	return misfits
}

func (d Document) misfits(value any, t reflect.Type, path []string) (all []Misfit) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	below := func(key string) []string { return append(slices.Clip(path), key) }
	switch want := kindOf(t); {
	case value == nil || t.Kind() == reflect.Interface:
	case want != "" && want != kindOfValue(value):
		return []Misfit{{Path: path, Message: fmt.Sprintf("must be %s, not %s", want, d.At(path...).show(want))}}
	case want == list:
		for i, item := range value.([]any) {
			if len(all) < EnoughMisfits {
				all = append(all, d.misfits(item, t.Elem(), below(strconv.Itoa(i)))...)
			}
		}
	case want == mapping:
		entries := value.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if len(all) >= EnoughMisfits {
				break
			} else if t.Kind() == reflect.Map {
				all = append(all, d.misfits(entries[key], t.Elem(), below(key))...)
			} else if inner, known := fieldsOf(t)[key]; known {
				all = append(all, d.misfits(entries[key], inner, below(key))...)
			} else {
				all = append(all, Misfit{Path: below(key), Unknown: true, Message: suggest(key, fieldsOf(t))})
			}
		}
	default:
		if message := misfit(value, t); message != "" {
			return []Misfit{{Path: path, Message: fmt.Sprintf("is %s, which %s", d.At(path...).show(""), message)}}
		}
	}
	return all
}

// OutOfRange ends the message of a misfit that is a HugeQuantity.
const OutOfRange = "is out of range"

// HugeQuantity matches those, such as 1e-999999999, that take hours to parse.
var HugeQuantity = regexp.MustCompile(`^\s*[+-]?[0-9.]*[eE][+-]?0*[1-9][0-9]{2,}\s*$|[0-9]{1000}`)

// misfit leaves ranges, and types with a syntax of their own, to encoding/json.
func misfit(value any, t reflect.Type) string {
	quantity := t == reflect.TypeFor[resource.Quantity]()
	if text, _ := value.(string); quantity && HugeQuantity.MatchString(text) {
		return OutOfRange
	}
	err := json.Unmarshal(Document{value: value}.JSON(), reflect.New(t).Interface())
	switch mismatch, wrongType := errors.AsType[*json.UnmarshalTypeError](err); {
	case err == nil:
		return ""
	case quantity:
		return "is not a quantity such as 500m, 4 or 16Gi"
	case wrongType:
		return "does not fit the type " + mismatch.Type.Kind().String()
	}
	return "cannot be read: " + err.Error()
}

// kind is a JSON type, worded for messages.
type kind string

const (
	boolean kind = "true or false"
	number  kind = "a number"
	str     kind = "a string"
	list    kind = "a list"
	mapping kind = "a mapping"
)

func kindOfValue(value any) kind {
	if value == nil {
		return "nothing"
	}
	return kindOf(reflect.TypeOf(value))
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

func (d Document) show(want kind) string {
	written := cmp.Or(d.place.Value, string(d.JSON()))
	switch got := kindOfValue(d.value); {
	case got == list || got == mapping:
		return string(got)
	case want == list || want == mapping: // Such a string is a command line or NAME=VALUE, which may hold a secret.
		return string(cmp.Or(got, number))
	case got == str:
		return fmt.Sprintf("the string %.40q", d.value)
	case want == str:
		return written + "; put it in quotes"
	}
	return written
}

func suggest(key string, fields map[string]reflect.Type) string {
	names := slices.Sorted(maps.Keys(fields))
	if len(names) == 0 {
		return "it takes none"
	}
	if nearest, edits := spelling.Nearest(key, names); edits <= max(2, len(nearest)/2) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the keys are " + strings.Join(names, ", ")
}
