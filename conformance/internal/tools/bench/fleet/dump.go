package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// state is how a job truly stood when it was dumped.
type state struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Job     string    `json:"job"`
	Trouble trouble   `json:"trouble"`
	Struck  bool      `json:"struck"`
	Trained bool      `json:"trained"`
	Verdict verdict   `json:"verdict"`
	// Outcome is what it would be if nothing more happened.
	Outcome Outcome `json:"outcome"`
	// StillSeconds is how long ago the job last worked, or else arrived.
	StillSeconds int `json:"stillSeconds"`
	// Needed names the pods whose deletion would lose work.
	Needed []string `json:"needed"`
}

// dump saves what kubectl would show of a job, in a folder of its own, with each time as it would be in life.
func (r *run) dump(j *job) error {
	stored, v, err := r.get(j)
	if err != nil {
		return err
	}
	around, err := r.around(j)
	if err != nil {
		return fmt.Errorf("dumping %s: %w", j.name, err)
	}
	items := append([]unstructured.Unstructured{*stored}, around...)
	var logs bytes.Buffer
	pods := map[string]types.UID{}
	for i := range items {
		items[i].SetManagedFields(nil)
		if items[i].GetKind() == "Pod" {
			pods[items[i].GetName()] = items[i].GetUID()
			r.copyLogs(&logs, j, items[i].GetName())
		}
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}, Items: items}
	objects, errObjects := yaml.Marshal(list)
	truth, errTruth := json.MarshalIndent(r.stateOf(j, v, pods), "", "  ")

	dir := filepath.Join(r.Logs, "dumps", j.name)
	err = errors.Join(errObjects, errTruth, os.MkdirAll(dir, 0o755))
	for name, text := range map[string][]byte{"objects.yaml": objects, "logs.txt": logs.Bytes(), "truth.json": truth} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), stretch(text, r.began), 0o644))
	}
	return err
}

// around returns what a dump of the job's namespace would have of it.
func (r *run) around(j *job) (items []unstructured.Unstructured, err error) {
	ofJob := client.MatchingLabels{"training.kubeflow.org/job-name": j.name}
	for _, kind := range []struct {
		version, name string
		selector      client.ListOption
	}{
		{"v1", "Pod", ofJob}, {"v1", "Service", ofJob}, {"v1", "ConfigMap", ofJob}, {"metrics.k8s.io/v1beta1", "PodMetrics", ofJob},
		{"v1", "Event", client.MatchingFields{"involvedObject.name": j.name}},
		{"v1", "Event", client.MatchingFields{"involvedObject.kind": "Pod"}},
		// One Service stands for the neighbours, by which a reader knows that a job with no pods in the dump has none.
		{"v1", "Service", client.Limit(1)},
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(schema.FromAPIVersionAndKind(kind.version, kind.name+"List"))
		if err := r.api.List(r.ctx, &list, client.InNamespace(j.namespace), kind.selector); err != nil {
			return nil, err
		}
		items = append(items, list.Items...)
	}
	return slices.DeleteFunc(items, func(o unstructured.Unstructured) bool {
		about, isEvent, _ := unstructured.NestedString(o.Object, "involvedObject", "name")
		return isEvent && r.jobOf(about) != j
	}), nil
}

// copyLogs does as kubectl logs --all-containers --prefix --timestamps --ignore-errors.
func (r *run) copyLogs(to *bytes.Buffer, j *job, pod string) {
	for _, container := range []string{trainer, j.sidecar} {
		if container == "" {
			continue
		}
		options := &corev1.PodLogOptions{Container: container, Timestamps: true, TailLines: new(int64(100))}
		text, err := r.core.CoreV1().Pods(j.namespace).GetLogs(pod, options).DoRaw(r.ctx)
		if err != nil {
			continue
		}
		for line := range bytes.Lines(text) {
			fmt.Fprintf(to, "[pod/%s/%s] %s", pod, container, line)
		}
	}
}

func (r *run) stateOf(j *job, v verdict, pods map[string]types.UID) state {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	s := state{
		Version: 1, At: now.UTC(), Job: j.String(), Trouble: j.trouble, Struck: j.struck > 0 || j.aiming, Trained: j.trained(),
		Verdict: v, Outcome: j.outcome(v), StillSeconds: int(now.Sub(r.began.Add(max(j.arrival, j.workedAt))) / second),
	}
	for name, uid := range pods {
		if j.needs(uid, now) {
			s.Needed = append(s.Needed, name)
		}
	}
	return s
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`)
	digit     = regexp.MustCompile(`\d`)
)

// stretch moves each time in a text away from the origin by the Factor, and keeps its precision.
func stretch(text []byte, origin time.Time) []byte {
	origin = origin.Truncate(time.Second)
	return timestamp.ReplaceAllFunc(text, func(stamp []byte) []byte {
		t, err := time.Parse(time.RFC3339Nano, string(stamp))
		if err != nil {
			return stamp
		}
		const seconds = "2006-01-02T15:04:05"
		layout := seconds + digit.ReplaceAllString(string(stamp[len(seconds):]), "0")
		return origin.Add(t.Sub(origin)*Factor).UTC().AppendFormat(nil, layout)
	})
}
