package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// checkTemplate names the field in which a pod departs from its template, and never its value, which may be a secret.
func checkTemplate(m *tfjob.Manifest, role tfjob.Role, pod *corev1.Pod) (faults []fault) {
	template, expected := role.Template, "to hold all of its role's template"
	if path := lacks(reflect.ValueOf(pod.Spec), reflect.ValueOf(template.Spec), "spec"); path != "" {
		faults = append(faults, fault{"template-reaches-pods", expected, path + " is missing or changed"})
	}
	for _, part := range []struct {
		name      string
		got, want map[string]string
	}{{"label", pod.Labels, template.Labels}, {"annotation", pod.Annotations, template.Annotations}} {
		for _, key := range slices.Sorted(maps.Keys(part.want)) {
			if value, has := part.got[key]; (!has || value != part.want[key]) && !isOperators(key) {
				seen := fmt.Sprintf("the %s %s is missing or changed", part.name, key)
				faults = append(faults, fault{"template-metadata-dropped", expected, seen})
			}
		}
	}
	for _, finalizer := range template.Finalizers {
		if !slices.Contains(pod.Finalizers, finalizer) {
			faults = append(faults, fault{"template-metadata-dropped", expected, "the finalizer " + finalizer + " is missing"})
		}
	}
	own, got := marksOf(template), marksOf(corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
	for _, key := range slices.Sorted(maps.Keys(m.Spec.Roles)) {
		for _, mark := range marksOf(m.Spec.Roles[key].Template) {
			if !slices.Contains(own, mark) && slices.Contains(got, mark) {
				seen := "it has the " + mark + " of " + key
				return append(faults, fault{"template-reaches-pods", "to have nothing of another role's template", seen})
			}
		}
	}
	return faults
}

// isOperators holds for the labels and annotations that an operator may overwrite.
func isOperators(key string) bool {
	return slices.Contains([]string{
		"group-name", "job-name", "job-role", "replica-type", "replica-index",
		tfjob.VolcanoAnnotation, volcanoTask, tfjob.CoschedulingLabel,
	}, key) || strings.HasPrefix(key, labelPrefix)
}

// marksOf lists parts of a template that no cluster would add to a pod by itself.
func marksOf(t corev1.PodTemplateSpec) (marks []string) {
	add := func(what, name string) {
		clusters := strings.Contains(name, "kubernetes.io/") || strings.HasPrefix(name, "nvidia.com/")
		if !isOperators(name) && name != tfjob.ConfigVariable && !clusters {
			marks = append(marks, what+" "+name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		add("label", key)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Spec.NodeSelector)) {
		add("node selector", key)
	}
	for _, toleration := range t.Spec.Tolerations {
		add("toleration", toleration.Key)
	}
	for _, c := range slices.Concat(t.Spec.InitContainers, t.Spec.Containers) {
		add("container", c.Name)
		for _, variable := range c.Env {
			add("variable", c.Name+"/"+variable.Name)
		}
	}
	return slices.DeleteFunc(marks, func(mark string) bool { return strings.HasSuffix(mark, "/"+tfjob.ConfigVariable) })
}

// unchecked holds the fields that the contract lets an operator change, and those that an API server drops behind a feature gate.
var unchecked = []string{
	"PodSpec.RestartPolicy", "PodSpec.Resources", "PodSpec.HostUsers", "PodSpec.HostnameOverride", "PodSpec.ResourceClaims",
	"Container.RestartPolicyRules", "Container.ResizePolicy", "Lifecycle.StopSignal", "ResourceRequirements.Claims",
}

// lacks returns the path of something that want sets and got does not have. Got may have more, as defaults and admission add.
func lacks(got, want reflect.Value, path string) string {
	switch typed := want.Interface().(type) {
	case resource.Quantity:
		if other := got.Interface().(resource.Quantity); other.MilliValue() != typed.MilliValue() {
			return path
		}
		return ""
	case []string:
		if !slices.Equal(got.Interface().([]string), typed) {
			return path
		}
		return ""
	}
	switch want.Kind() {
	case reflect.Pointer:
		if got.IsNil() {
			return path
		}
		return lacks(got.Elem(), want.Elem(), path)
	case reflect.Struct:
		return lacksField(got, want, path)
	case reflect.Slice:
		return lacksItem(got, want, path)
	case reflect.Map:
		for _, key := range slices.SortedFunc(want.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			at := path + "." + key.String()
			if value := got.MapIndex(key); !value.IsValid() || lacks(value, want.MapIndex(key), at) != "" {
				return at
			}
		}
		return ""
	}
	if !got.Equal(want) {
		return path
	}
	return ""
}

func lacksField(got, want reflect.Value, path string) string {
	for field, value := range want.Fields() {
		if !field.IsExported() || value.IsZero() || slices.Contains(unchecked, want.Type().Name()+"."+field.Name) {
			continue
		}
		at := path
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			at += "." + key
		}
		if found := lacks(got.FieldByIndex(field.Index), value, at); found != "" {
			return found
		}
	}
	return ""
}

// lacksItem minds the order of variables, which may refer to earlier ones, and of init containers.
func lacksItem(got, want reflect.Value, path string) string {
	_, variables := want.Interface().([]corev1.EnvVar)
	ordered, from := variables || strings.HasSuffix(path, ".initContainers"), 0
	for i, item := range want.Seq2() {
		name := nameOf(item)
		if variables && name == tfjob.ConfigVariable {
			continue
		}
		at := fmt.Sprintf("%s[%d]", path, i.Int())
		if name != "" {
			at = path + "[" + name + "]"
		}
		found := at
		for k := from; k < got.Len() && found != ""; k++ {
			if nameOf(got.Index(k)) != name && name != "" {
				continue
			}
			if inner := lacks(got.Index(k), item, at); inner == "" || name != "" {
				found = inner
			}
			if found == "" && ordered {
				from = k + 1
			}
		}
		if found != "" {
			return found
		}
	}
	if variables {
		return overridden(got.Interface().([]corev1.EnvVar), want.Interface().([]corev1.EnvVar), path)
	}
	return ""
}

// overridden finds a variable that a later one of its name takes the place of.
func overridden(got, want []corev1.EnvVar, path string) string {
	last := func(variables []corev1.EnvVar) map[string]string {
		values := map[string]string{}
		for _, v := range variables {
			values[v.Name] = v.Value
		}
		return values
	}
	gotValues, wantValues := last(got), last(want)
	for _, v := range want {
		if v.Name != tfjob.ConfigVariable && gotValues[v.Name] != wantValues[v.Name] {
			return path + "[" + v.Name + "]"
		}
	}
	return ""
}

func nameOf(item reflect.Value) string {
	if item.Kind() == reflect.Struct {
		if name := item.FieldByName("Name"); name.Kind() == reflect.String {
			return name.String()
		}
	}
	return ""
}
