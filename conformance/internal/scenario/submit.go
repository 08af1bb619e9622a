package scenario

import (
	"context"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Image is the image that the scenario's containers name.
func (s *Scenario) Image() string { return s.site.Image }

// JobKind is what the target calls a TFJob. A spec needs it only to read an owner reference, or inside Do.
func (s *Scenario) JobKind() schema.GroupVersionKind { return s.site.Dialect.Kind() }

// Dialect is how the target's CRD spells a TFJob.
func (s *Scenario) Dialect() dialect.Dialect { return s.site.Dialect }

// build makes a job that suits the site, in the target's dialect.
func (s *Scenario) build(m Manifest) *unstructured.Unstructured {
	script := m.Script()
	if script.Strategy == faketf.Elastic {
		s.Need(site.PromptRefresh)
	}
	// An evaluator reads what the chief saves, and attempts are counted across pods.
	countsAttempts := slices.ContainsFunc(script.Faults, func(f faketf.Fault) bool { return f.Attempt != nil })
	if script.ModelDir != "" && (m.Replicas()["Evaluator"] > 0 || countsAttempts) {
		s.Need(site.SharedVolume)
	}
	return s.spell(withRoleMarks(m).Template(EveryRole, s.fit))
}

func (s *Scenario) spell(m Manifest) *unstructured.Unstructured {
	job, err := m.Build(path.Join(site.SharedFolder, s.Namespace, utilrand.String(5)))
	s.Must(err, "building the job")
	s.needSidecars(job)
	spelt := &unstructured.Unstructured{Object: s.site.Dialect.Spell(job)}
	spelt.SetNamespace(s.Namespace)
	return spelt
}

func (s *Scenario) fit(t *corev1.PodTemplateSpec) {
	s.Must(s.spec.config.Site.Fit(t, s.setup.modes), "fitting a pod to the cluster")
}

func hasModel(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == builder.ModelVolume })
}

// create submits a job, and returns the server's answer in the standard dialect.
func (s *Scenario) create(verb string, m Manifest, options ...client.CreateOption) (stored *unstructured.Unstructured, refusal error) {
	sent := s.build(m)
	object := sent.DeepCopy()
	s.begin()
	s.Must(rundir.AddJob(s.evidence(""), object.Object), "keeping the job as evidence")
	refusal = s.try(verb+" "+object.GetName()+object.GetGenerateName(), func(ctx context.Context) error {
		return s.api.Create(ctx, object, options...)
	})
	if refusal != nil {
		return nil, refusal
	}
	// Only the spec's own fields count: what the site has added may go, and what it has replaced was never sent.
	own := dialect.Dropped(s.spell(m).Object, object.Object)
	dropped := dialect.Dropped(sent.Object, object.Object)
	s.RequireStored(slices.DeleteFunc(dropped, func(path string) bool { return !slices.Contains(own, path) }))
	return &unstructured.Unstructured{Object: s.site.Dialect.Standardize(object.Object)}, nil
}

// patch applies a JSON merge patch that is written in the standard dialect.
func (j *Job) patch(step string, standard []byte) (refusal error) {
	s := j.s
	var fields map[string]any
	s.Must(kjson.UnmarshalCaseSensitivePreserveInts(standard, &fields), step)
	var dropped []string
	refusal = s.try(step, func(ctx context.Context) (err error) {
		_, dropped, err = s.actions.PatchJob(ctx, j.Name, fields)
		return err
	})
	if refusal == nil {
		s.RequireStored(dropped)
	}
	return refusal
}

// RequireStored keeps an operator from being judged on a setting that it never got.
func (s *Scenario) RequireStored(dropped []string) {
	if len(dropped) > 0 && !s.setup.pruning {
		panic(ending{outcome: report.Unsupported, message: "the API server did not store " + abridge(dropped), dropped: dropped})
	}
}

func (j *Job) reference() *unstructured.Unstructured { return j.s.actions.Job(j.Name) }

// CreateJob submits plain data in Kubeflow's spelling, and returns the job with the fields that the server did not store.
// A user's own job may hold secrets, so only one that is ours is kept as evidence.
func (s *Scenario) CreateJob(ctx context.Context, job map[string]any, ours bool) (_ *Job, dropped []string, err error) {
	s.needSidecars(job)
	if !s.Has(site.NodeFaults) {
		s.fitRoles(job)
	}
	sent := &unstructured.Unstructured{Object: s.site.Dialect.Spell(job)}
	object := sent.DeepCopy()
	object.SetNamespace(s.Namespace)
	if ours {
		s.Must(rundir.AddJob(s.evidence(""), object.Object), "keeping the job as evidence")
	}
	err = s.api.Create(ctx, object)
	return &Job{Name: object.GetName(), UID: object.GetUID(), s: s}, dialect.Dropped(sent.Object, object.Object), err
}

func (s *Scenario) fitRoles(job map[string]any) {
	roles, _, _ := unstructured.NestedFieldNoCopy(job, "spec", "tfReplicaSpecs")
	byName, _ := roles.(map[string]any)
	for _, role := range byName {
		fields, _ := role.(map[string]any)
		plain, has := fields["template"].(map[string]any)
		if !has {
			continue // The job is invalid, which is for the cluster to say.
		}
		var template corev1.PodTemplateSpec
		s.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(plain, &template), "reading a template")
		s.fit(&template)
		fitted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
		s.Must(err, "writing a template")
		fields["template"] = fitted
	}
}
