// Package dialect reads from a CRD how a build spells a TFJob, and translates jobs to and from that spelling.
//
// The standard spelling is Kubeflow's: kubeflow.org/v1, with the run policy under spec.runPolicy.
package dialect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

const (
	kind      = "TFJob"
	runPolicy = "runPolicy"
)

// policyFields are the fields of Kubeflow's run policy.
var policyFields = []string{
	"activeDeadlineSeconds", "backoffLimit", "cleanPodPolicy", "managedBy", "schedulingPolicy", "suspend", "ttlSecondsAfterFinished",
}

// Dialect is one build's spelling of a TFJob. It survives a round trip through JSON.
type Dialect struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Schema  field  `json:"schema"`
}

// Standard returns Kubeflow's spelling, with every field stored. It serves where there is no CRD to read.
func Standard() Dialect {
	spec := field{Open: true, Fields: map[string]field{runPolicy: {Open: true}}}
	root := field{Open: true, Fields: map[string]field{"spec": spec}}
	return Dialect{Group: "kubeflow.org", Version: "v1", Schema: root}
}

// Find reads the dialect from the CRD of TFJobs among objects. Of several, it takes Kubeflow's.
func Find(objects []*unstructured.Unstructured) (Dialect, error) {
	var found []Dialect
	var names []string
	for _, object := range objects {
		defines, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
		if object.GetKind() != "CustomResourceDefinition" || defines != kind {
			continue
		}
		d, err := read(object)
		if err != nil {
			return Dialect{}, fmt.Errorf("the CustomResourceDefinition %s: %w", object.GetName(), err)
		}
		if d.Group == Standard().Group {
			return d, nil
		}
		if !slices.Contains(names, d.CRD()) {
			found, names = append(found, d), append(names, d.CRD())
		}
	}
	switch len(found) {
	case 0:
		return Dialect{}, errors.New("there is no CustomResourceDefinition of the kind TFJob, such as " + Standard().CRD())
	case 1:
		return found[0], nil
	}
	return Dialect{}, fmt.Errorf("%s each define a TFJob; list the operator's under crds in the target file", strings.Join(names, " and "))
}

// Kind identifies a TFJob to the API server.
func (d Dialect) Kind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: d.Group, Version: d.Version, Kind: kind}
}

// APIVersion is what a job's apiVersion must say.
func (d Dialect) APIVersion() string { return d.Kind().GroupVersion().String() }

// CRD is the name of the CustomResourceDefinition.
func (d Dialect) CRD() string { return tfjob.Plural + "." + d.Group }

// RunPolicy says where the run policy stands: "spec.runPolicy", "spec", or "" if the CRD does not tell.
func (d Dialect) RunPolicy() string {
	switch spec := d.spec(); {
	case spec.declares(runPolicy):
		return "spec." + runPolicy
	case slices.ContainsFunc(policyFields, spec.declares):
		return "spec"
	}
	return ""
}

// Path returns where a field stands in this dialect, given its standard path.
func (d Dialect) Path(standard ...string) []string {
	if len(standard) > 2 && standard[0] == "spec" && standard[1] == runPolicy {
		if nested, _ := d.place(standard[2]); !nested {
			return slices.Concat(standard[:1], standard[2:])
		}
	}
	return standard
}

// Has reports whether the API server stores a field, given its standard path. A list's index is left out of the path.
func (d Dialect) Has(standard ...string) bool { return d.Schema.keeps(d.Path(standard...)) }

// Lacks lists the job-wide fields of Kubeflow's last release that the API server would not store.
func (d Dialect) Lacks() []string {
	paths := [][]string{{"spec", "enableDynamicWorker"}, {"spec", "successPolicy"}}
	for _, name := range policyFields {
		paths = append(paths, []string{"spec", runPolicy, name})
	}
	var lacks []string
	for _, path := range paths {
		if !d.Has(path...) {
			lacks = append(lacks, path[len(path)-1])
		}
	}
	slices.Sort(lacks)
	return lacks
}

func (d Dialect) spec() field {
	spec, _ := d.Schema.child("spec")
	return spec
}

// place says whether a field of the run policy is sent under spec.runPolicy, and whether directly under spec.
// A CRD that stores anything and describes neither place leaves no way to tell, so the field is sent in both.
func (d Dialect) place(name string) (nested, flat bool) {
	spec := d.spec()
	switch where := d.RunPolicy(); {
	case spec.Fields[runPolicy].declares(name):
		return true, false
	case where == "spec", spec.declares(name) && slices.Contains(policyFields, name):
		return false, true
	default:
		return true, where == "" && spec.Open
	}
}
