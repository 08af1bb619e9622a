package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

// installPlan is the part of a target's manifests that an operator outside the cluster needs.
type installPlan struct {
	crds    []*unstructured.Unstructured
	objects []*unstructured.Unstructured
	account types.NamespacedName
	grants  []rbacv1.PolicyRule
}

// Workloads are left out, since the harness runs the operator itself.
var installedKinds = []string{
	"Namespace", "ServiceAccount", "Secret", "ConfigMap", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding",
	"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
}

const tfJobCRD = "tfjobs.kubeflow.org"

// CheckManifests reports what Start would find wrong with a target's manifests before it starts anything.
func CheckManifests(t target.Target, builtIn fs.FS) error {
	_, err := readPlan(t, builtIn)
	return err
}

func readPlan(t target.Target, builtIn fs.FS) (installPlan, error) {
	objects, err := t.Objects(builtIn)
	if err != nil {
		return installPlan{}, err
	}
	plan, err := planInstall(t, objects)
	if err != nil {
		return plan, fmt.Errorf("the manifests of %s: %w", t.Name, err)
	}
	return plan, nil
}

func planInstall(t target.Target, objects []*unstructured.Unstructured) (installPlan, error) {
	var plan installPlan
	for _, o := range objects {
		isCRD := o.GetKind() == "CustomResourceDefinition"
		switch {
		case isCRD && (len(t.CRDs) == 0 || slices.Contains(t.CRDs, o.GetName())):
			plan.crds = append(plan.crds, o)
		case slices.Contains(installedKinds, o.GetKind()):
			plan.objects = append(plan.objects, o)
		}
	}
	if !slices.ContainsFunc(plan.crds, func(o *unstructured.Unstructured) bool { return o.GetName() == tfJobCRD }) {
		return plan, errors.New("there is no CustomResourceDefinition " + tfJobCRD)
	}
	for _, mode := range t.Modes {
		plan.grants = append(plan.grants, mode.Grants...)
	}
	var err error
	plan.account, err = findAccount(t.ServiceAccount, objects)
	return plan, err
}

// findAccount picks the operator's identity: the one named, else the one that a Deployment uses, else the only one.
func findAccount(wanted string, objects []*unstructured.Unstructured) (types.NamespacedName, error) {
	var declared, used []types.NamespacedName
	for _, o := range objects {
		namespace := cmp.Or(o.GetNamespace(), "default")
		if o.GetKind() == "ServiceAccount" {
			declared = append(declared, types.NamespacedName{Namespace: namespace, Name: o.GetName()})
		}
		if name, _, _ := unstructured.NestedString(o.Object, "spec", "template", "spec", "serviceAccountName"); name != "" && o.GetKind() == "Deployment" {
			used = append(used, types.NamespacedName{Namespace: namespace, Name: name})
		}
	}
	if wanted != "" {
		if i := slices.IndexFunc(declared, func(a types.NamespacedName) bool { return a.Name == wanted }); i >= 0 {
			return declared[i], nil
		}
		return types.NamespacedName{}, fmt.Errorf("there is no ServiceAccount %s, only %v", wanted, declared)
	}
	switch {
	case len(used) == 1 && slices.Contains(declared, used[0]):
		return used[0], nil
	case len(declared) == 1:
		return declared[0], nil
	case len(declared) == 0:
		return types.NamespacedName{}, errors.New("there is no ServiceAccount; the operator runs under its own RBAC, so the manifests must hold it")
	}
	return types.NamespacedName{}, fmt.Errorf("the operator could be any of %v; name one as serviceAccount in the target file", declared)
}
