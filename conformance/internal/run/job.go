package run

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// object is one of the file's objects, as it will be sent.
type object struct {
	*unstructured.Unstructured
	source input.Document
}

func newObject(source input.Document) (object, error) {
	o := object{&unstructured.Unstructured{}, source}
	if err := o.UnmarshalJSON(source.JSON()); err != nil {
		return o, source.Errorf(nil, "%v", err)
	}
	// The accessors would read metadata of a wrong type as missing.
	var typed struct{ Metadata metav1.ObjectMeta }
	if err := json.Unmarshal(source.JSON(), &typed); err != nil {
		return o, source.Errorf([]string{"metadata"}, "%v", err)
	}
	o.SetNamespace(cmp.Or(o.GetNamespace(), metav1.NamespaceDefault))
	return o, nil
}

func (o object) String() string { return o.GetKind() + " " + cmp.Or(o.GetName(), o.GetGenerateName()) }

// job is a TFJob to play.
type job struct {
	object
	roles []role
}

// role is a typed copy of one entry of tfReplicaSpecs.
type role struct {
	name     string
	replicas int
	template corev1.PodTemplateSpec
}

// newJob returns a job in Kubeflow's spelling, whichever it was written in.
func newJob(source input.Document, spelling dialect.Dialect) (job, error) {
	o, err := newObject(source)
	if err != nil {
		return job{}, err
	}
	o.Object = spelling.Standardize(o.Object)
	var typed tfjob.Manifest
	_ = kjson.Unmarshal(source.JSON(), &typed) // What cannot be read is left empty, and is for the target to refuse.
	j := job{object: o}
	for _, name := range slices.Sorted(maps.Keys(typed.Spec.Roles)) {
		spec := typed.Spec.Roles[name]
		j.roles = append(j.roles, role{name: name, replicas: spec.Size(), template: spec.Template})
	}
	return j, nil
}

// trainer is the index of the container in which the node trains, or -1 if there is none at all.
func (r role) trainer() int { return trainerOf(r.template.Spec.Containers) }

func trainerOf(containers []corev1.Container) int {
	if len(containers) == 0 {
		return -1
	}
	return max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == tfjob.MainContainer }))
}

func (r role) grace() time.Duration {
	seconds := ptr.Deref(r.template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(seconds) * time.Second
}

// path leads from the job to something in the role.
func (r role) path(keys ...string) []string {
	return append([]string{"spec", "tfReplicaSpecs", r.name}, keys...)
}
