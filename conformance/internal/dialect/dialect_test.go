package dialect

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func crd(t *testing.T, apiVersion, group, rest string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: parse(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/%s, kind: CustomResourceDefinition,
		metadata: {name: tfjobs.%s}, spec: {group: %[2]s, names: {kind: TFJob, plural: tfjobs}, %s}}`, apiVersion, group, rest))}
}

func withSpec(t *testing.T, group, spec string) *unstructured.Unstructured {
	return crd(t, "v1", group, `versions: [{name: v1, served: true, schema: {openAPIV3Schema: {properties: {spec: `+spec+`}}}}]`)
}

// find passes the dialect through JSON, as on its way to another process.
func find(t *testing.T, crds ...*unstructured.Unstructured) (d Dialect) {
	t.Helper()
	found, err := Find(crds)
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(found)
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestThePolicyGoesWhereTheCRDHasIt(t *testing.T) {
	const standard = `{apiVersion: kubeflow.org/v1, spec: {runPolicy: {backoffLimit: 1, suspend: true}}}`
	const both = `{apiVersion: kubeflow.org/v1, spec: {backoffLimit: 1, suspend: true, runPolicy: {backoffLimit: 1, suspend: true}}}`
	for name, c := range map[string]struct {
		crd          *unstructured.Unstructured
		where, spelt string
		hasSuspend   bool
	}{
		"nested": {withSpec(t, "kubeflow.org", `{properties: {runPolicy: {properties: {backoffLimit: {}}}}}`), "spec.runPolicy", standard, false},
		"flat": {
			withSpec(t, "example.com", `{properties: {backoffLimit: {}}}`),
			"spec", `{apiVersion: example.com/v1, spec: {backoffLimit: 1, suspend: true}}`, false,
		},
		"mixed": {
			withSpec(t, "kubeflow.org", `{properties: {suspend: {}, backoffLimit: {}, runPolicy: {properties: {backoffLimit: {}}}}}`),
			"spec.runPolicy", `{apiVersion: kubeflow.org/v1, spec: {suspend: true, runPolicy: {backoffLimit: 1}}}`, true,
		},
		"no policy": {withSpec(t, "kubeflow.org", `{properties: {tfReplicaSpecs: {}}}`), "", standard, false},
		"open":      {withSpec(t, "kubeflow.org", `{x-kubernetes-preserve-unknown-fields: true}`), "", both, true},
		"v1beta1":   {crd(t, "v1beta1", "kubeflow.org", `version: v1, validation: {openAPIV3Schema: {properties: {spec: {}}}}`), "", both, true},
	} {
		t.Run(name, func(t *testing.T) {
			d, job := find(t, c.crd), parse(t, standard)
			spelt := d.Spell(job)
			if !reflect.DeepEqual(spelt, parse(t, c.spelt)) {
				t.Errorf("spelt as %v", spelt)
			}
			if back := d.Standardize(spelt); !reflect.DeepEqual(back, job) || !reflect.DeepEqual(job, parse(t, standard)) {
				t.Errorf("%v came back as %v", job, back)
			}
			if d.RunPolicy() != c.where || d.Has("spec", "runPolicy", "suspend") != c.hasSuspend || slices.Contains(d.Lacks(), "suspend") == c.hasSuspend {
				t.Errorf("the policy is under %q, and the CRD lacks %v", d.RunPolicy(), d.Lacks())
			}
		})
	}
}

func TestAPatchRemovesAFlatPolicy(t *testing.T) {
	d := find(t, withSpec(t, "example.com", `{properties: {backoffLimit: {}}}`))
	for _, patch := range []string{`{spec: {runPolicy: null}}`, `{spec: {runPolicy: {backoffLimit: null}}}`} {
		spelt := d.Spell(parse(t, patch))
		if value, found, _ := unstructured.NestedFieldNoCopy(spelt, "spec", "backoffLimit"); !found || value != nil || spelt["apiVersion"] != nil {
			t.Errorf("%s became %v", patch, spelt)
		}
	}
}

func TestHasLooksThroughMapsAndLists(t *testing.T) {
	d := find(t, withSpec(t, "kubeflow.org", `{properties: {tfReplicaSpecs: {additionalProperties: {properties: {
		metadata: {type: object}, containers: {items: {properties: {name: {}}}}}}}}}`))
	for path, want := range map[string]bool{
		"metadata.labels.team":                     true,
		"spec.tfReplicaSpecs.PS.containers.name":   true,
		"spec.tfReplicaSpecs.PS.containers.resize": false,
		"spec.tfReplicaSpecs.PS.metadata.labels":   false,
	} {
		if d.Has(strings.Split(path, ".")...) != want {
			t.Errorf("%s is stored: %t", path, !want)
		}
	}
}

func TestWhichCRDAndVersionAreRead(t *testing.T) {
	versions := func(group, list string) *unstructured.Unstructured {
		return crd(t, "v1beta1", group, "versions: "+list)
	}
	a, b := versions("a.example", `[{name: v2, served: true}, {name: v3, served: true, storage: true}, {name: v1}]`), withSpec(t, "b.example", "{}")
	kubeflow := versions("kubeflow.org", `[{name: v1beta2, served: true, storage: true}, {name: v1, served: true}]`)
	renamed := b.DeepCopy()
	_ = unstructured.SetNestedField(renamed.Object, "trainings", "spec", "names", "plural") // The path is there.
	for want, crds := range map[string][]*unstructured.Unstructured{
		`its plural is "trainings"`:             {renamed},
		"a.example/v3":                          {a, a},
		"kubeflow.org/v1":                       {a, kubeflow},
		"tfjobs.a.example and tfjobs.b.example": {a, b},
		"serves no version":                     {versions("a.example", `[{name: v1}]`)},
		"no CustomResourceDefinition":           nil,
	} {
		if d, err := Find(crds); !strings.Contains(fmt.Sprint(d.APIVersion(), err), want) {
			t.Errorf("got %s and %v, want %s", d.APIVersion(), err, want)
		}
	}
}

func TestDroppedNamesWhatWasSetAndNotStored(t *testing.T) {
	sent := parse(t, `{spec: {runPolicy: {suspend: false, backoffLimit: null}, empty: {}, ports: [1], containers: [{name: a, resize: b}]}}`)
	stored := parse(t, `{spec: {containers: [{name: a, defaulted: c}]}}`)
	if got := Dropped(sent, stored); !slices.Equal(got, []string{"spec.containers[0].resize", "spec.ports", "spec.runPolicy.suspend"}) {
		t.Errorf("got %v", got)
	}
}
