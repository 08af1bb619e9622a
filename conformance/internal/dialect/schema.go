package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// field is what a schema says of pruning, and nothing else.
type field struct {
	Fields map[string]field `json:"fields,omitempty"`
	// Values describes every value of a map.
	Values *field `json:"values,omitempty"`
	// Open keeps the fields that are not described.
	Open bool `json:"open,omitempty"`
}

func (f field) declares(name string) bool {
	_, ok := f.Fields[name]
	return ok
}

func (f field) child(name string) (child field, kept bool) {
	switch {
	case f.declares(name):
		return f.Fields[name], true
	case f.Values != nil:
		return *f.Values, true
	}
	return field{Open: f.Open}, f.Open
}

func (f field) keeps(path []string) bool {
	if len(path) == 0 {
		return true
	}
	child, kept := f.child(path[0])
	return kept && child.keeps(path[1:])
}

// definition is the spec of a CRD in apiextensions.k8s.io/v1 or v1beta1.
type definition struct {
	Group string `json:"group"`
	Names struct {
		Plural string `json:"plural"`
	} `json:"names"`
	Versions []apiextensionsv1.CustomResourceDefinitionVersion `json:"versions"`

	// Only v1beta1 has these.
	Version               string                                    `json:"version"`
	Validation            *apiextensionsv1.CustomResourceValidation `json:"validation"`
	PreserveUnknownFields *bool                                     `json:"preserveUnknownFields"`
}

func read(crd *unstructured.Unstructured) (Dialect, error) {
	var whole struct {
		Spec definition `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(crd.Object, &whole); err != nil {
		return Dialect{}, err
	}
	spec := whole.Spec
	version, ok := spec.servedVersion()
	if !ok {
		return Dialect{}, errors.New("it serves no version")
	}
	if spec.Names.Plural != tfjob.Plural {
		return Dialect{}, fmt.Errorf("its plural is %q, and the suite can follow only requests for %q", spec.Names.Plural, tfjob.Plural)
	}
	keepsAll := crd.GroupVersionKind().Version == "v1beta1"
	if spec.PreserveUnknownFields != nil {
		keepsAll = *spec.PreserveUnknownFields
	}
	d := Dialect{Group: spec.Group, Version: version.Name, Schema: field{Open: true}}
	if validation := cmp.Or(version.Schema, spec.Validation); validation != nil && validation.OpenAPIV3Schema != nil {
		root := *validation.OpenAPIV3Schema
		root.XEmbeddedResource = true
		d.Schema = reduce(root, keepsAll)
	}
	return d, nil
}

// servedVersion prefers v1, then the version that is stored, which is the one that an operator is built for.
func (d definition) servedVersion() (version apiextensionsv1.CustomResourceDefinitionVersion, ok bool) {
	if len(d.Versions) == 0 {
		return apiextensionsv1.CustomResourceDefinitionVersion{Name: d.Version}, d.Version != ""
	}
	for _, v := range slices.Backward(d.Versions) {
		if v.Served && (!ok || v.Name == "v1" || version.Name != "v1" && !version.Storage) {
			version, ok = v, true
		}
	}
	return version, ok
}

func reduce(s apiextensionsv1.JSONSchemaProps, keepsAll bool) field {
	if s.Items != nil && s.Items.Schema != nil {
		return reduce(*s.Items.Schema, keepsAll)
	}
	f := field{Fields: map[string]field{}, Open: keepsAll || s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields}
	for name, property := range s.Properties {
		f.Fields[name] = reduce(property, keepsAll)
	}
	if more := s.AdditionalProperties; more != nil && more.Schema != nil {
		f.Values = new(reduce(*more.Schema, keepsAll))
	} else if more != nil && more.Allows {
		f.Values = &field{Open: keepsAll}
	}
	if s.XEmbeddedResource {
		f.Fields["apiVersion"], f.Fields["kind"], f.Fields["metadata"] = field{}, field{}, field{Open: true}
	}
	return f
}
