package input

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

const (
	jobKind    = "TFJob"
	jobVersion = "kubeflow.org/v1"
)

// ErrNoTFJob is wrapped by the error for input that is valid but holds no TFJob.
var ErrNoTFJob = errors.New("no TFJob found")

// Objects checks that the documents are Kubernetes objects, and replaces each List by its items.
func Objects(docs []Document) ([]Document, error) {
	var objects []Document
	for _, d := range docs {
		object, ok := d.value.(map[string]any)
		if !ok {
			return nil, d.Errorf(nil, "expected a Kubernetes object, with apiVersion and kind, but this is %s", kindOfValue(d.value))
		}
		for _, key := range []string{"apiVersion", "kind"} {
			if d.Text(key) == "" {
				return nil, d.Errorf([]string{key}, "a Kubernetes object needs %s, as a string", key)
			}
		}
		itemKind, named := strings.CutSuffix(d.Text("kind"), "List")
		items, listed := object["items"]
		if !named || !listed && itemKind != "" && itemKind != jobKind {
			objects = append(objects, d)
			continue
		}
		entries, ok := items.([]any)
		if !ok && items != nil {
			return nil, d.Errorf([]string{"items"}, "items must be a list, not %s", kindOfValue(items))
		}
		var inner []Document
		for i := range entries {
			item := d.At("items", strconv.Itoa(i))
			if own, ok := item.value.(map[string]any); ok && itemKind != "" { // The API server may leave these out of a typed list.
				typed := map[string]any{"apiVersion": d.Text("apiVersion"), "kind": itemKind}
				maps.Copy(typed, own)
				item.value = typed
			}
			inner = append(inner, item)
		}
		flat, err := Objects(inner)
		if err != nil {
			return nil, err
		}
		objects = append(objects, flat...)
	}
	return objects, nil
}

// TFJobs sorts the Objects of docs into at least one job and the rest, all
// without what a cluster added to them, so that they can be created afresh.
// A job has the apiVersion kubeflow.org/v1, or one of those that are also served. The rest come with ErrNoTFJob too.
func TFJobs(docs []Document, alsoServed ...string) (jobs, others []Document, err error) {
	objects, err := Objects(docs)
	if err != nil {
		return nil, nil, err
	}
	var kinds []string
	named := map[[2]string]Document{}
	for _, d := range objects {
		d = withoutLeftovers(d)
		if !strings.EqualFold(d.Text("kind"), jobKind) {
			// Taken for another kind, a job would be passed over in silence.
			if d.At("spec", "tfReplicaSpecs").value != nil {
				return nil, nil, d.Errorf([]string{"kind"}, "the kind %q has no tfReplicaSpecs; write `kind: %s`", d.Text("kind"), jobKind)
			}
			others, kinds = append(others, d), append(kinds, d.Text("kind"))
			continue
		}
		if err := checkVersion(d, alsoServed); err != nil {
			return nil, nil, err
		}
		id := [2]string{d.Text("metadata", "namespace"), d.Text("metadata", "name")}
		if first, seen := named[id]; seen && id[1] != "" {
			return nil, nil, d.Errorf([]string{"metadata", "name"},
				"the TFJob %q is already defined at %s:%d; rename or remove one of them", id[1], first.name, first.Line())
		}
		named[id], jobs = d, append(jobs, d)
	}
	slices.Sort(kinds)
	switch {
	case len(jobs) > 0:
		return jobs, others, nil
	case len(docs) == 0:
		return nil, nil, ErrNoTFJob
	case len(kinds) == 0:
		return nil, nil, docs[0].Errorf(nil, "%w: the list is empty", ErrNoTFJob)
	}
	return nil, others, docs[0].Errorf(nil, "%w, only %s", ErrNoTFJob, strings.Join(slices.Compact(kinds), ", "))
}

func checkVersion(d Document, alsoServed []string) error {
	at, version := []string{"apiVersion"}, d.Text("apiVersion")
	cure := fmt.Sprintf("write `apiVersion: %s`", jobVersion)
	if version == jobVersion || slices.Contains(alsoServed, version) {
		if d.Text("kind") != jobKind {
			return d.Errorf([]string{"kind"}, "kinds are case-sensitive; write `kind: %s`", jobKind)
		}
		return nil
	}
	switch version {
	case "tensorflow.org/v1alpha1", "kubeflow.org/v1alpha1":
		cure += fmt.Sprintf(" and `kind: %s`, ", jobKind) +
			"and turn the list spec.replicaSpecs into the mapping spec.tfReplicaSpecs, keyed by role"
	case "kubeflow.org/v1alpha2", "kubeflow.org/v1beta1", "kubeflow.org/v1beta2":
		cure += ", and move any cleanPodPolicy, ttlSecondsAfterFinished, activeDeadlineSeconds and backoffLimit under spec.runPolicy"
	default:
		return d.Errorf(at, "%q is not an API version of TFJob; %s", version, cure)
	}
	return d.Errorf(at, "%s is outdated and no longer served; %s", version, cure)
}

func withoutLeftovers(d Document) Document {
	d.value = runtime.DeepCopyJSONValue(d.value)
	metadata := mappingAt(d.value, "metadata")
	// A finalizer on a saved object awaits a controller of the cluster that it came from.
	if d.Text("metadata", "uid") != "" {
		delete(metadata, "finalizers")
	}
	for _, key := range []string{
		"uid", "resourceVersion", "generation", "selfLink", "managedFields", "ownerReferences",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		delete(metadata, key)
	}
	delete(mappingAt(d.value), "status")
	for _, role := range mappingAt(d.value, "spec", "tfReplicaSpecs") {
		delete(mappingAt(role, "template", "metadata"), "creationTimestamp")
	}
	annotations := mappingAt(metadata, "annotations")
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	if annotations != nil && len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return d
}

func mappingAt(value any, path ...string) map[string]any {
	m, _ := value.(map[string]any)
	for _, key := range path {
		m, _ = m[key].(map[string]any)
	}
	return m
}
