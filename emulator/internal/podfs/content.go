package podfs

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
)

// projections restates a volume whose files come from the API as a projected one.
func projections(v corev1.Volume) ([]corev1.VolumeProjection, bool) {
	switch {
	case v.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.ConfigMap.LocalObjectReference, Items: v.ConfigMap.Items, Optional: v.ConfigMap.Optional,
		}}}, true
	case v.Secret != nil:
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.Secret.SecretName},
			Items:                v.Secret.Items, Optional: v.Secret.Optional,
		}}}, true
	case v.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}}}, true
	case v.Projected != nil:
		return v.Projected.Sources, true
	}
	return nil, false
}

// render returns file contents by relative path.
func render(ctx context.Context, source podenv.Source, pod podenv.Pod, parts []corev1.VolumeProjection) (map[string]string, error) {
	files := map[string]string{}
	add := func(ref podenv.Ref, optional *bool, items []corev1.KeyToPath) error {
		var keys []string
		for _, item := range items {
			keys = append(keys, item.Key)
		}
		data, err := source.Read(ctx, ref, optional, keys...)
		if len(items) == 0 {
			maps.Copy(files, data)
		}
		for _, item := range items {
			if value, ok := data[item.Key]; ok {
				files[item.Path] = value
			}
		}
		return err
	}
	for _, part := range parts {
		var err error
		switch {
		case part.ConfigMap != nil:
			err = add(podenv.Ref{Kind: podenv.ConfigMap, Name: part.ConfigMap.Name}, part.ConfigMap.Optional, part.ConfigMap.Items)
		case part.Secret != nil:
			err = add(podenv.Ref{Kind: podenv.Secret, Name: part.Secret.Name}, part.Secret.Optional, part.Secret.Items)
		case part.DownwardAPI != nil:
			for _, item := range part.DownwardAPI.Items {
				if item.FieldRef != nil {
					files[item.Path] = pod.Field(item.FieldRef.FieldPath)
				} else if item.ResourceFieldRef != nil {
					files[item.Path] = pod.Resource(item.ResourceFieldRef, "")
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// publish writes a new folder and swings the volume's link to it, so that a reader sees the
// old files or the new ones and never a mix. Old folders stay, for subPath mounts.
func (v *volume) publish(files map[string]string) error {
	if v.files != nil && maps.Equal(v.files, files) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(v.path), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(v.path), filepath.Base(v.path)+".")
	if err != nil {
		return err
	}
	for name, content := range files {
		path := Below(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	if err := errors.Join(os.Symlink(dir, dir+".link"), os.Rename(dir+".link", v.path)); err != nil {
		return err
	}
	v.files, v.snapshot = files, dir
	return nil
}
