package podfs

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
)

const manifest = `
metadata: {uid: u}
spec:
  volumes:
    - {name: scratch, emptyDir: {}}
    - {name: claim, persistentVolumeClaim: {claimName: data}}
    - {name: config, projected: {sources: [{configMap: {name: c, items: [{key: key, path: dir/file}]}}, {secret: {name: s}}]}}
  containers:
    - name: c
      volumeMounts:
        - {name: config, mountPath: /work/config}
        - {name: scratch, mountPath: /work}
        - {name: config, mountPath: /etc/file, subPath: dir/file}
        - {name: claim, mountPath: /../../../data}
        - {name: claim, mountPath: /mine, subPathExpr: $(WHO)}
        - {name: scratch, mountPath: /data/nested}`

func TestMounts(t *testing.T) {
	g := NewWithT(t)
	var pod corev1.Pod
	g.Expect(yaml.UnmarshalStrict([]byte(manifest), &pod)).To(Succeed())
	fs := New(t.TempDir(), &pod, "")
	sync := func(value string) error {
		return fs.Sync(t.Context(), podenv.Source{Get: func(context.Context, podenv.Ref) (map[string]string, bool, error) {
			return map[string]string{"key": value}, true, nil
		}}, podenv.Pod{Pod: &pod})
	}
	g.Expect(sync("old")).To(Succeed())
	root, err := fs.Root(&pod.Spec.Containers[0], map[string]string{"WHO": "../me"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(sync("new")).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(root, "mine/note"), []byte("mine"), 0o600)).To(Succeed())

	for path, want := range map[string]string{"work/config/dir/file": "new", "work/config/key": "new", "etc/file": "old", "data/me/note": "mine"} {
		g.Expect(os.ReadFile(filepath.Join(root, path))).To(BeEquivalentTo(want), path)
	}
	g.Expect(filepath.Join(root, "data/nested")).NotTo(BeAnExistingFile(), "a pod's own volume must not show in a shared one")

	// A restart mounts again, and must not lose what the volumes hold.
	g.Expect(fs.Root(&pod.Spec.Containers[0], map[string]string{"WHO": "me"})).To(Equal(root))
	g.Expect(os.ReadFile(filepath.Join(root, "mine/note"))).To(BeEquivalentTo("mine"))
}

func TestMissingVolumesAreAlwaysToldInTheSameOrder(t *testing.T) {
	g := NewWithT(t)
	var pod corev1.Pod
	const volumes = `
spec:
  volumes: [{name: a, configMap: {name: a}}, {name: b, secret: {secretName: b}}]
  initContainers: [{name: first, volumeMounts: [{name: b, mountPath: /b}]}]
  containers: [{name: second, volumeMounts: [{name: a, mountPath: /a}]}]`
	g.Expect(yaml.UnmarshalStrict([]byte(volumes), &pod)).To(Succeed())
	fs := New(t.TempDir(), &pod, "")
	empty := podenv.Source{Get: func(context.Context, podenv.Ref) (map[string]string, bool, error) { return nil, false, nil }}

	for range 100 {
		g.Expect(fs.Sync(t.Context(), empty, podenv.Pod{Pod: &pod})).To(MatchError("configmap \"a\" not found\nsecret \"b\" not found"))
	}
}
