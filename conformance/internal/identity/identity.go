// Package identity says which build a report is about: its program, its CRD, its RBAC and how it was started.
package identity

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// Of identifies as much of a target as has been found. It also returns what the target's own manifests allow it.
func Of(t target.Target, builtIn fs.FS) (id report.Target, allowed target.Permissions, err error) {
	id = report.Target{Name: t.Name, Features: t.Features, Args: slices.Concat(t.Entrypoint, t.Args)}
	id.Env = slices.Collect(maps.Keys(t.Env))
	for name, mode := range t.Modes {
		id.Modes, id.Env = with(id.Modes, name, mode.Args), slices.AppendSeq(id.Env, maps.Keys(mode.Env))
	}
	slices.Sort(id.Env)
	id.Env = slices.Compact(id.Env)
	for path, text := range t.Files {
		id.Files = with(id.Files, path, digest([]byte(text)))
	}
	if t.Image != nil {
		id.ImageID = t.Image.ID
	}
	if t.Image != nil || len(t.Command) > 0 {
		id.Digest, err = t.Digest()
	}
	if err != nil || len(t.Sources) == 0 && !t.BuiltIn {
		return id, nil, err
	}

	plan, err := site.NewPlan(t, builtIn)
	if err != nil {
		return id, nil, err
	}
	shipped := slices.DeleteFunc(plan.Objects, func(o *unstructured.Unstructured) bool { return o.GetName() == site.GrantsRole })
	allowed = target.ReadRBAC(shipped).Of(plan.Account)
	id.RBAC = ofPermissions(allowed, plan.Account.Namespace)
	id.CRD, err = ofCRD(plan.CRD())
	return id, allowed, err
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// ofCRD fills in the defaults, so that a CRD has the same digest in a file and in a cluster.
func ofCRD(crd *unstructured.Unstructured) (string, error) {
	fields := crd.Object
	if crd.GroupVersionKind().Version == "v1" {
		var typed apiextensionsv1.CustomResourceDefinition
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed)
		if err == nil {
			apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&typed)
			fields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
		}
		if err != nil {
			return "", fmt.Errorf("the CustomResourceDefinition %s: %w", crd.GetName(), err)
		}
	}
	spec, err := json.Marshal(fields["spec"])
	return digest(spec), err
}

// ofPermissions covers each request that is allowed, and where. The names and the order of roles and rules make no difference.
func ofPermissions(allowed target.Permissions, home string) string {
	var lines []string
	for _, p := range allowed {
		where := cmp.Or(p.Namespace, "*")
		if where == home {
			where = "${home}"
		}
		if len(p.Rules) == 0 {
			lines = append(lines, fmt.Sprintln(where, p.RoleRef.Kind, p.RoleRef.Name))
		}
		for _, rule := range p.Rules {
			for _, one := range validation.BreakdownRule(rule) {
				lines = append(lines, fmt.Sprintln(where, one.Verbs, one.APIGroups, one.Resources, one.ResourceNames, one.NonResourceURLs))
			}
		}
	}
	slices.Sort(lines)
	return digest(fmt.Append(nil, slices.Compact(lines)))
}

// Differences says how the selected build differs from the one that was tested, in the parts that the selection names.
// Same lists the parts that match.
func Differences(tested report.Target, selection target.Selection, builtIn fs.FS) (same, different []string, err error) {
	ownTarget := selection.Target != ""
	if !ownTarget && slices.Contains(target.Presets(), tested.Name) {
		selection.Target = tested.Name // It knows which kustomization and CRD to take.
	}
	t, err := target.Describe(selection)
	if err == nil {
		err = t.FindProgram(selection)
	}
	if err != nil {
		return nil, nil, err
	}
	t.BuiltIn = t.BuiltIn && t.Name == tested.Name && len(t.Sources) > 0
	given, _, err := Of(t, builtIn)
	if err != nil {
		return nil, nil, err
	}
	compare := func(part string, named bool, was, is string) {
		switch {
		case !named:
		case was == is:
			same = append(same, part)
		default:
			text := fmt.Sprintf("the run tested another %s: it had %s, and this is %s", part, cmp.Or(was, "none on record"), is)
			different = append(different, text)
		}
	}
	compare("binary", given.Digest != "" && given.ImageID == "", tested.Digest, given.Digest)
	compare("image", given.ImageID != "", cmp.Or(tested.ImageID, tested.Digest), given.ImageID)
	compare("CRD", given.CRD != "", tested.CRD, given.CRD)
	compare("RBAC", given.RBAC != "", tested.RBAC, given.RBAC)
	compare("list of arguments", ownTarget, fmt.Sprintf("%q %q", tested.Args, tested.Modes), fmt.Sprintf("%q %q", given.Args, given.Modes))
	compare("set of variables and files", ownTarget, fmt.Sprint(tested.Env, tested.Files), fmt.Sprint(given.Env, given.Files))
	return same, different, nil
}
