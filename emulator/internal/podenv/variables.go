package podenv

import (
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

// Variables returns a container's environment: envFrom, then env, the later entry winning.
func Variables(ctx context.Context, source Source, pod Pod, c *corev1.Container) (map[string]string, error) {
	vars := map[string]string{}
	for _, from := range c.EnvFrom {
		var data map[string]string
		var err error
		if ref := from.ConfigMapRef; ref != nil {
			data, err = source.Read(ctx, Ref{ConfigMap, ref.Name}, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = source.Read(ctx, Ref{Secret, ref.Name}, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			vars[from.Prefix+key] = value
		}
	}
	for _, v := range c.Env {
		var picked map[string]string
		var err error
		switch from := v.ValueFrom; {
		case from == nil:
			vars[v.Name] = Expand(v.Value, vars)
		case from.FieldRef != nil:
			vars[v.Name] = pod.Field(from.FieldRef.FieldPath)
		case from.ResourceFieldRef != nil:
			vars[v.Name] = pod.Resource(from.ResourceFieldRef, c.Name)
		case from.ConfigMapKeyRef != nil:
			ref := from.ConfigMapKeyRef
			picked, err = source.Read(ctx, Ref{ConfigMap, ref.Name}, ref.Optional, ref.Key)
		case from.SecretKeyRef != nil:
			ref := from.SecretKeyRef
			picked, err = source.Read(ctx, Ref{Secret, ref.Name}, ref.Optional, ref.Key)
		}
		if err != nil {
			return nil, err
		}
		for _, value := range picked {
			vars[v.Name] = value
		}
	}
	return vars, nil
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces $(NAME) if NAME is known, and $$ with $.
func Expand(text string, vars map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := vars[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}
