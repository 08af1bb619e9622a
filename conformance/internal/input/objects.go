package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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
		if d.root.kind != mapping {
			return nil, d.Errorf(nil, "expected a Kubernetes object, with apiVersion and kind, but this is %s", d.root.kind)
		}
		for _, key := range []string{"apiVersion", "kind"} {
			if d.Text(key) == "" {
				return nil, d.Errorf([]string{key}, "a Kubernetes object needs %s, as a string", key)
			}
		}
		itemKind, named := strings.CutSuffix(d.Text("kind"), "List")
		items, listed := d.root.find("items")
		if !named || !listed && itemKind != "" && itemKind != jobKind {
			objects = append(objects, d)
			continue
		}
		if !listed || items.value.kind == null {
			continue
		}
		if items.value.kind != list {
			return nil, d.Errorf([]string{"items"}, "items must be a list, not %s", items.value.kind)
		}
		var inner []Document
		for _, e := range items.value.entries {
			item := e.value
			if itemKind != "" { // the API server may leave these out of a typed list
				item = item.withDefault("apiVersion", d.Text("apiVersion")).withDefault("kind", itemKind)
			}
			inner = append(inner, Document{name: d.name, root: item})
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
func TFJobs(docs []Document) (jobs, others []Document, err error) {
	objects, err := Objects(docs)
	if err != nil {
		return nil, nil, err
	}
	var kinds []string
	named := map[[2]string]Document{}
	for _, d := range objects {
		d.root = withoutLeftovers(d.root)
		if !strings.EqualFold(d.Text("kind"), jobKind) {
			// Taken for another kind, a job would be passed over in silence.
			if _, hasRoles := d.root.get("spec").find("tfReplicaSpecs"); hasRoles {
				return nil, nil, d.Errorf([]string{"kind"}, "the kind %q has no tfReplicaSpecs; write `kind: %s`", d.Text("kind"), jobKind)
			}
			others, kinds = append(others, d), append(kinds, d.Text("kind"))
			continue
		}
		if err := checkVersion(d); err != nil {
			return nil, nil, err
		}
		id := [2]string{d.Text("metadata", "namespace"), d.Text("metadata", "name")}
		if first, seen := named[id]; seen && id[1] != "" {
			return nil, nil, d.Errorf([]string{"metadata", "name"}, "the TFJob %q is already defined at %s:%d; rename or remove one of them",
				id[1], first.name, first.Line())
		}
		named[id], jobs = d, append(jobs, d)
	}
	switch slices.Sort(kinds); {
	case len(jobs) > 0:
		return jobs, others, nil
	case len(docs) == 0:
		return nil, nil, ErrNoTFJob
	case len(kinds) == 0:
		return nil, nil, docs[0].Errorf(nil, "%w: the list is empty", ErrNoTFJob)
	}
	return nil, nil, docs[0].Errorf(nil, "%w, only %s", ErrNoTFJob, strings.Join(slices.Compact(kinds), ", "))
}

func checkVersion(d Document) error {
	at, version := []string{"apiVersion"}, d.Text("apiVersion")
	cure := fmt.Sprintf("write `apiVersion: %s`", jobVersion)
	switch version {
	case jobVersion:
		if d.Text("kind") != jobKind {
			return d.Errorf([]string{"kind"}, "kinds are case-sensitive; write `kind: %s`", jobKind)
		}
		return nil
	case "tensorflow.org/v1alpha1", "kubeflow.org/v1alpha1":
		cure += fmt.Sprintf(" and `kind: %s`, and turn the list spec.replicaSpecs into the mapping spec.tfReplicaSpecs, keyed by role", jobKind)
	case "kubeflow.org/v1alpha2", "kubeflow.org/v1beta1", "kubeflow.org/v1beta2":
		cure += ", and move any cleanPodPolicy, ttlSecondsAfterFinished, activeDeadlineSeconds and backoffLimit under spec.runPolicy"
	default:
		return d.Errorf(at, "%q is not an API version of TFJob; %s", version, cure)
	}
	return d.Errorf(at, "%s is outdated and no longer served; %s", version, cure)
}

func withoutLeftovers(object *node) *node {
	// A finalizer on a saved object awaits a controller of the cluster that it came from.
	if object.stringAt("metadata", "uid") != "" {
		object = object.without("metadata", "finalizers")
	}
	for _, key := range []string{
		"uid", "resourceVersion", "generation", "selfLink", "managedFields", "ownerReferences",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		object = object.without("metadata", key)
	}
	object = object.without("status").
		without("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration").
		without("spec", "tfReplicaSpecs", "*", "template", "metadata", "creationTimestamp")
	if annotations := object.get("metadata", "annotations"); annotations.kind == mapping && len(annotations.entries) == 0 {
		object = object.without("metadata", "annotations")
	}
	return object
}
