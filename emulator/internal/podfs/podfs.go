// Package podfs is a pod's file system: its volumes are folders below the node's own,
// and each container's root is a folder with links to them.
package podfs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
)

// sharedVolume is no valid volume name, so no pod can have one like it.
const sharedVolume = "/shared"

type volume struct {
	path string
	// Only emptyDir may hold the link of a nested mount: in others it would leak to other pods, or vanish.
	private bool

	projected bool
	parts     []corev1.VolumeProjection
	files     map[string]string
	snapshot  string // the folder that path links to
}

// FS belongs to one pod.
type FS struct {
	dir     string
	volumes map[string]*volume
	shared  []corev1.VolumeMount
}

// New lays out a pod's volumes below nodeDir and touches no file. If sharedPath is not
// empty, all containers of the namespace see one folder there.
func New(nodeDir string, pod *corev1.Pod, sharedPath string) *FS {
	fs := &FS{dir: filepath.Join(nodeDir, "pods", string(pod.UID)), volumes: map[string]*volume{}}
	common := func(kind string, identity ...string) *volume {
		sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
		return &volume{path: filepath.Join(nodeDir, "volumes", fmt.Sprintf("%s-%x", kind, sum[:8]))}
	}
	for _, v := range pod.Spec.Volumes {
		own := filepath.Join(fs.dir, "volumes", v.Name)
		switch parts, projected := projections(v); {
		case !mounted(pod, v.Name):
			// A kubelet ignores it, though its source be missing.
		case projected && strings.HasPrefix(v.Name, "kube-api-access-"):
			// Every pod is given this token, and faketf never calls the API.
		case projected:
			fs.volumes[v.Name] = &volume{path: own, projected: true, parts: parts}
		case v.EmptyDir != nil, v.Ephemeral != nil:
			fs.volumes[v.Name] = &volume{path: own, private: true}
		case v.PersistentVolumeClaim != nil:
			fs.volumes[v.Name] = common("claim", pod.Namespace, v.PersistentVolumeClaim.ClaimName)
		case v.HostPath != nil:
			fs.volumes[v.Name] = common("host", filepath.Clean(v.HostPath.Path))
		default:
			fs.volumes[v.Name] = common("other", v.VolumeSource.String())
		}
	}
	if sharedPath != "" {
		fs.volumes[sharedVolume] = common("shared", pod.Namespace)
		fs.shared = []corev1.VolumeMount{{Name: sharedVolume, MountPath: sharedPath}}
	}
	return fs
}

func mounted(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == name })
	})
}

// Check returns what would keep a pod's volumes from being mounted, and touches no file.
func Check(ctx context.Context, source podenv.Source, pod podenv.Pod) error {
	return New("", pod.Pod, "").each(func(v *volume) error {
		_, err := render(ctx, source, pod, v.parts)
		return err
	})
}

// Sync creates the volumes or brings them up to date. One that fails keeps its content.
func (fs *FS) Sync(ctx context.Context, source podenv.Source, pod podenv.Pod) error {
	return fs.each(func(v *volume) error {
		if !v.projected {
			return os.MkdirAll(v.path, 0o700)
		}
		files, err := render(ctx, source, pod, v.parts)
		if err != nil {
			return err
		}
		return v.publish(files)
	})
}

// each goes by name, since the error goes into the pod's status, which another order would rewrite at each try.
func (fs *FS) each(visit func(*volume) error) (errs error) {
	for _, name := range slices.Sorted(maps.Keys(fs.volumes)) {
		errs = errors.Join(errs, visit(fs.volumes[name]))
	}
	return errs
}

// Root makes the folder that stands for a container's "/", after Sync. vars serve subPathExpr.
func (fs *FS) Root(c *corev1.Container, vars map[string]string) (string, error) {
	root := filepath.Join(fs.dir, "roots", c.Name)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	mounts := slices.Concat(c.VolumeMounts, fs.shared)
	slices.SortStableFunc(mounts, func(a, b corev1.VolumeMount) int {
		return cmp.Compare(Below(root, a.MountPath), Below(root, b.MountPath))
	})
	var sealed []string
	for _, mount := range mounts {
		v, link := fs.volumes[mount.Name], Below(root, mount.MountPath)
		holds := func(outer string) bool { return strings.HasPrefix(link+"/", outer+"/") }
		if v == nil || link == root || slices.ContainsFunc(sealed, holds) {
			continue
		}
		if err := v.mount(link, cmp.Or(mount.SubPath, podenv.Expand(mount.SubPathExpr, vars))); err != nil {
			return "", fmt.Errorf("mount %s at %s: %w", mount.Name, mount.MountPath, err)
		}
		if !v.private {
			sealed = append(sealed, link)
		}
	}
	return root, nil
}

func (v *volume) mount(link, subPath string) error {
	target := v.path
	if subPath != "" {
		// As on a real node, a subPath never sees an update.
		target = Below(cmp.Or(v.snapshot, v.path), subPath)
		if _, err := os.Stat(target); err != nil {
			if err := os.MkdirAll(target, 0o700); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.RemoveAll(link)); err != nil {
		return err
	}
	return os.Symlink(target, link)
}

// Remove deletes all that belongs to the pod alone.
func (fs *FS) Remove() error { return os.RemoveAll(fs.dir) }

// Below joins a path from a manifest to dir, such that ".." cannot leave dir.
func Below(dir, path string) string { return filepath.Join(dir, filepath.Clean("/"+path)) }

// ShowsPod reports whether any volume holds the pod's own fields.
func (fs *FS) ShowsPod() bool {
	for _, v := range fs.volumes {
		if slices.ContainsFunc(v.parts, func(p corev1.VolumeProjection) bool { return p.DownwardAPI != nil }) {
			return true
		}
	}
	return false
}
