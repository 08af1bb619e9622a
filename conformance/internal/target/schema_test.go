package target_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/fixtures"
)

const docs = "../../../docs/"

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(docs + "target.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, text []byte) error {
	t.Helper()
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

func TestTheSchemaAgreesWithTheType(t *testing.T) {
	agree(t, "target", compileSchema(t), reflect.TypeFor[target.File]())
}

func agree(t *testing.T, at string, schema *jsonschema.Schema, goType reflect.Type) {
	for schema != nil && schema.Ref != nil {
		schema = schema.Ref
	}
	want := map[reflect.Kind]string{
		reflect.Struct: "object", reflect.Map: "object", reflect.Slice: "array", reflect.String: "string", reflect.Int: "integer", reflect.Bool: "boolean",
	}[goType.Kind()]
	if schema == nil || schema.Types == nil || !slices.Equal(schema.Types.ToStrings(), []string{want}) {
		t.Errorf("%s: the schema does not say %s", at, want)
		return
	}
	claimable := slices.DeleteFunc(slices.Clone(requirement.Profiles), func(p requirement.Profile) bool { return p == requirement.Upgrade })
	if goType == reflect.TypeFor[requirement.Profile]() && (schema.Enum == nil || fmt.Sprint(schema.Enum.Values) != fmt.Sprint(claimable)) {
		t.Errorf("%s: the schema does not list %v", at, claimable)
	}
	switch goType.Kind() {
	case reflect.Slice:
		items, _ := schema.Items.(*jsonschema.Schema)
		agree(t, at+"[]", items, goType.Elem())
	case reflect.Map:
		values, _ := schema.AdditionalProperties.(*jsonschema.Schema)
		agree(t, at+".*", values, goType.Elem())
		if goType.Key() != reflect.TypeFor[string]() {
			agree(t, at+" keys", schema.PropertyNames, goType.Key())
		}
	case reflect.Struct:
		unmatched := maps.Clone(schema.Properties)
		for field := range goType.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			agree(t, at+"."+name, schema.Properties[name], field.Type)
			if required := options != "omitempty"; required != slices.Contains(schema.Required, name) {
				t.Errorf("%s.%s: required should be %t", at, name, required)
			}
			delete(unmatched, name)
		}
		if len(unmatched) > 0 || schema.AdditionalProperties != false {
			t.Errorf("%s: the schema allows keys that the type lacks: %v", at, slices.Collect(maps.Keys(unmatched)))
		}
	}
}

func TestTheSchemaAcceptsEveryPreset(t *testing.T) {
	schema := compileSchema(t)
	for _, name := range target.Presets() {
		data, err := fs.ReadFile(fixtures.FS, "targets/"+name+".yaml")
		if err != nil {
			t.Fatal(err)
		}
		if err := validate(t, schema, data); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, mistake := range []string{"{version: 2, name: a}", "{version: 1, name: a, features: [suspnd]}", "{version: 1, name: a, kubernetesVersion: 1.30}"} {
		if validate(t, schema, []byte(mistake)) == nil {
			t.Errorf("the schema accepts %s", mistake)
		}
	}
}

func TestTheTargetsInTheDocsAreValid(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range []string{"formats.md"} {
		data, err := os.ReadFile(docs + page)
		if err != nil {
			t.Fatal(err)
		}
		example := regexp.MustCompile("(?s)```yaml\n(version: 1\nname:.*?)```").FindSubmatch(data)
		if example == nil {
			t.Fatalf("%s has no target", page)
		}
		if err := validate(t, compileSchema(t), example[1]); err != nil {
			t.Errorf("%s: %v", page, err)
		}
		if _, err := target.Resolve(target.Selection{Target: "-", Stdin: bytes.NewReader(example[1]), Binary: self}); err != nil {
			t.Errorf("%s: %v", page, err)
		}
	}
}
