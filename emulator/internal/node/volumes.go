package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/feed"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podenv"
	"github.com/tfjoblab/tfjoblab/emulator/internal/podfs"
)

// volumes is a pod's file system, and what its content was made from. Content is always read
// from the API server, so it is fresh at the start and never goes back; feeds only say when.
type volumes struct {
	fs        *podfs.FS
	problem   string // why they cannot be mounted yet
	revisions map[podenv.Ref]uint64
	pod       *corev1.Pod
	staleAt   time.Time
}

// ownFault marks a failure of the node, as opposed to one of the pod or the API server.
type ownFault struct{ error }

// explain arranges another try after a failure to set something up, and words it for the pod's status.
func (w *worker) explain(err error) string {
	w.retrySoon()
	wrapped := fmt.Errorf("pod %s/%s: %w", w.pod.Namespace, w.pod.Name, err)
	if errors.As(err, new(ownFault)) || errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError)) {
		w.node.report(wrapped)
	} else {
		w.node.reportRequest(wrapped)
	}
	return err.Error()
}

func (w *worker) mountVolumes(ctx context.Context) error {
	if w.node.opts.OnStandIn != nil {
		if err := w.nameStandIns(ctx); err != nil {
			return err
		}
	}
	if w.node.opts.NoProcesses {
		return podfs.Check(ctx, w.source(nil), w.subject())
	}
	if w.volumes.fs == nil {
		w.volumes.fs = podfs.New(w.node.opts.Dir, w.pod, w.node.opts.SharedPath)
	}
	return w.syncVolumes(ctx)
}

func (w *worker) nameStandIns(ctx context.Context) error {
	n, namespace := w.node, w.pod.Namespace
	if !n.serves(w.pod) {
		n.emitStandIn(StandIn{Kind: "Node", Name: w.pod.Spec.NodeName})
	}
	for _, v := range w.pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		name := v.PersistentVolumeClaim.ClaimName
		if _, err := n.client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			n.emitStandIn(StandIn{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name})
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) syncVolumes(ctx context.Context) error {
	revisions := map[podenv.Ref]uint64{}
	err := w.volumes.fs.Sync(ctx, w.source(revisions), w.subject())
	if err == nil {
		w.volumes.revisions, w.volumes.pod, w.volumes.staleAt = revisions, w.pod, time.Time{}
	}
	return err
}

// refreshVolumes shows the latest content VolumeLag after the first change, so states in between are skipped.
func (w *worker) refreshVolumes(ctx context.Context) {
	v := &w.volumes
	if v.pod == nil {
		return
	}
	if v.staleAt.IsZero() && w.volumesChanged() {
		v.staleAt = time.Now()
	}
	if !v.staleAt.IsZero() && w.due(v.staleAt.Add(w.node.opts.VolumeLag)) {
		if err := w.syncVolumes(ctx); err != nil {
			w.explain(err)
		}
	}
}

func (w *worker) volumesChanged() bool {
	changed := false
	for ref, revision := range w.volumes.revisions {
		if ref.Kind == podenv.Secret {
			secret, ok := w.node.secrets.Get(w.pod.Namespace, ref.Name)
			changed = changed || (ok && feed.Revision(secret) > revision)
		} else {
			configMap, ok := w.node.configMaps.Get(w.pod.Namespace, ref.Name)
			changed = changed || (ok && feed.Revision(configMap) > revision)
		}
	}
	was := w.volumes.pod
	samePod := maps.Equal(was.Labels, w.pod.Labels) && maps.Equal(was.Annotations, w.pod.Annotations)
	return changed || (!samePod && w.volumes.fs.ShowsPod())
}

func (w *worker) subject() podenv.Pod {
	return podenv.Pod{Pod: w.pod, IP: w.ip, Allocatable: w.node.allocatable()}
}

// source reads from the API server, and notes in revisions, unless it is nil, what it read.
func (w *worker) source(revisions map[podenv.Ref]uint64) podenv.Source {
	source := podenv.Source{Get: func(ctx context.Context, ref podenv.Ref) (map[string]string, bool, error) {
		data, revision, err := w.node.read(ctx, w.pod.Namespace, ref)
		if _, seen := revisions[ref]; revisions != nil && !seen {
			revisions[ref] = revision
		}
		if apierrors.IsNotFound(err) {
			return nil, false, nil
		}
		return data, true, err
	}}
	if w.node.opts.OnStandIn != nil {
		source.StandIn = func(missing podenv.MissingError) {
			w.node.emitStandIn(StandIn{Kind: missing.Kind, Namespace: w.pod.Namespace, Name: missing.Name, Key: missing.Key})
		}
	}
	return source
}

func (n *Node) read(ctx context.Context, namespace string, ref podenv.Ref) (data map[string]string, revision uint64, err error) {
	var binary map[string][]byte
	data = map[string]string{}
	if ref.Kind == podenv.Secret {
		secret, err := n.client.CoreV1().Secrets(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, 0, err
		}
		binary, revision = secret.Data, feed.Revision(secret)
	} else {
		configMap, err := n.client.CoreV1().ConfigMaps(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, 0, err
		}
		maps.Copy(data, configMap.Data)
		binary, revision = configMap.BinaryData, feed.Revision(configMap)
	}
	for key, value := range binary {
		data[key] = string(value)
	}
	return data, revision, nil
}
