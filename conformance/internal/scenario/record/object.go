package record

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// reading is one generation of a job. Both pointers are nil if the contract does not cover it.
type reading struct {
	generation int64
	extension  string
	manifest   *tfjob.Manifest
	spec       *history.JobSpec
}

// Observe records the summary of a version that a watch delivered. The whole object stays in memory, for the model.
func (r *Recorder) Observe(object client.Object, summary history.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	added := summary.Change == history.Added && !summary.Foreign
	switch whole := object.(type) {
	case *corev1.Pod:
		if added {
			r.children.Pods = append(r.children.Pods, model.Born(summary, time.Now(), whole))
		}
	case *corev1.Service:
		if added {
			r.children.Services = append(r.children.Services, model.Born(summary, time.Now(), whole))
		}
	case *unstructured.Unstructured:
		if summary.Kind == history.TFJob {
			r.noteJob(whole, &summary)
		} else if summary.Kind == history.PodGroup && !summary.Foreign {
			r.noteGroup(whole, summary)
		}
	}
	r.add(history.Record{Object: &summary})
}

func (r *Recorder) noteJob(job *unstructured.Unstructured, summary *history.Object) {
	read, known := r.readings[summary.UID]
	if created := job.GetCreationTimestamp(); !known && !created.IsZero() {
		r.skew = time.Until(created.Time)
	}
	extension := model.Extension(job.GetAnnotations())
	if !known || read.generation != job.GetGeneration() || read.extension != extension {
		read = reading{generation: job.GetGeneration(), extension: extension}
		r.secrets.learn(job.Object["spec"])
		if manifest, err := tfjob.Read(job.Object); err == nil {
			read.spec, _ = model.Summarize(manifest)
			if read.spec != nil {
				read.manifest = manifest
			}
		}
		r.readings[summary.UID] = read
	}
	summary.Job = new(*summary.Job)
	summary.Job.Meddled = r.meddled[summary.Name]
	if extension == "" {
		summary.Job.Spec = read.spec
	}
	r.children.NoteJob(*summary, read.manifest)
}

func (r *Recorder) noteGroup(object *unstructured.Unstructured, summary history.Object) {
	if generation, known := r.generations[summary.UID]; known && generation == object.GetGeneration() {
		return
	}
	r.generations[summary.UID] = object.GetGeneration()
	group := model.Group{Volcano: strings.Contains(object.GetAPIVersion(), "volcano"), Owners: object.GetOwnerReferences()}
	if spec, err := json.Marshal(object.Object["spec"]); err == nil && json.Unmarshal(spec, &group) == nil {
		r.children.Groups = append(r.children.Groups, model.Born(summary, time.Now(), group))
	}
}

// Wrap is for the transport of the spec's own client. It notes the jobs whose status is no longer the operator's alone.
func (r *Recorder) Wrap(next http.RoundTripper) http.RoundTripper {
	return statusWriteRecorder{r, next}
}

type statusWriteRecorder struct {
	recorder *Recorder
	next     http.RoundTripper
}

func (m statusWriteRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	job, status := strings.CutSuffix(request.URL.Path, "/status")
	if status && request.Method != http.MethodGet && path.Base(path.Dir(job)) == "tfjobs" {
		m.recorder.mu.Lock()
		m.recorder.meddled[path.Base(job)] = true
		m.recorder.mu.Unlock()
	}
	return m.next.RoundTrip(request)
}

// SpecOf returns what the model needs of a job, or nil for one that the contract does not cover.
func SpecOf(job *unstructured.Unstructured) *history.JobSpec {
	manifest, err := tfjob.Read(job.Object)
	if err != nil {
		return nil
	}
	spec, _ := model.Summarize(manifest)
	return spec
}
