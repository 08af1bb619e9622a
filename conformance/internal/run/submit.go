package run

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/lint"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// appliedKinds are all that is taken from a file beside its jobs. They bear on pods and are mere data, whereas a webhook,
// an API service, a CRD's converter or a Node would make the API server call whatever address the file names.
var appliedKinds = []schema.GroupKind{
	{Kind: "Namespace"}, {Kind: "ServiceAccount"}, {Kind: "ConfigMap"}, {Kind: "Secret"}, {Kind: "PersistentVolumeClaim"},
	{Kind: "LimitRange"}, {Kind: "ResourceQuota"},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}, {Group: "node.k8s.io", Kind: "RuntimeClass"},
	tfjob.VolcanoKind.GroupKind(), tfjob.CoschedulingKind.GroupKind(),
}

// applyOrder is negative for an object that is left out.
func applyOrder(o object) int { return slices.Index(appliedKinds, o.GroupVersionKind().GroupKind()) }

// submit creates the jobs, once all is there that any of them needs.
func (p *player) submit(ctx context.Context) error {
	for _, text := range p.StandIns {
		p.observer.standIn(text)
	}
	slices.SortStableFunc(p.others, func(a, b object) int { return applyOrder(a) - applyOrder(b) })
	for _, o := range p.others {
		if applyOrder(o) < 0 {
			p.observer.note("left out", fmt.Sprintf("%s (%s:%d): run does not apply that kind", o, o.source.Name(), o.source.Line()))
		} else if err := p.apply(ctx, o); err != nil {
			return o.source.Errorf(nil, "%s was refused: %w", o, err)
		}
	}
	for _, j := range p.jobs {
		if err := p.supplyNamespace(ctx, j.GetNamespace()); err != nil {
			return j.source.Errorf([]string{"metadata", "namespace"}, "%w", err)
		}
		for _, r := range j.roles {
			if err := p.supplyFor(ctx, j, r); err != nil {
				return err
			}
		}
		p.adapt(j)
	}
	for _, j := range p.jobs {
		j.Object = p.Linter.Spelling().Spell(j.Object)
		if j.GetAPIVersion() != j.source.Text("apiVersion") {
			p.observer.standIn(fmt.Sprintf("%s, which the target serves, for %s", j.GetAPIVersion(), j.source.Text("apiVersion")))
		}
		sent := j.DeepCopy()
		if err := p.lab.API.Create(ctx, j.Unstructured); err != nil {
			return j.source.Errorf(nil, "%s was refused: %w", j, err)
		}
		for _, path := range missing(nil, sent.Object["spec"], j.Object["spec"]) {
			p.reportDropped(j, slices.Concat([]string{"spec"}, path))
		}
		j.Object = p.Linter.Spelling().Standardize(j.Object)
	}
	return nil
}

func (p *player) apply(ctx context.Context, o object) error {
	namespaced, err := p.lab.API.IsObjectNamespaced(o.Unstructured)
	if err != nil {
		return err
	}
	if !namespaced {
		o.SetNamespace("")
	} else if err := p.supplyNamespace(ctx, o.GetNamespace()); err != nil {
		return err
	}
	if err = p.lab.API.Create(ctx, o.Unstructured); apierrors.IsAlreadyExists(err) {
		err = p.lab.API.Patch(ctx, o.Unstructured, client.Merge)
	}
	if err == nil {
		p.observer.note("applied", o.String())
	}
	return err
}

// reportDropped covers the target's own CRD, which may know fewer fields than lint does.
func (p *player) reportDropped(j job, path []string) {
	line := j.source.Line(path...)
	if !slices.ContainsFunc(p.findings, func(f lint.Located) bool { return f.Line == line && slices.Equal(lint.Keys(f.Field), path) }) {
		message := "was dropped by the API server, under the CRD of " + p.Lab.Target.Name
		finding := lint.Finding{Field: strings.Join(path, "."), Message: message}
		p.observer.note("dropped", lint.Located{Finding: finding, File: j.source.Name(), Line: line}.String())
	}
}

// missing returns the paths of the values that were sent and not stored. Nothing is lost with an empty one.
func missing(path []string, sent, stored any) [][]string {
	var paths [][]string
	switch sent := sent.(type) {
	case map[string]any:
		kept, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(sent)) {
			below := slices.Concat(path, []string{key})
			if value, ok := kept[key]; ok {
				paths = append(paths, missing(below, sent[key], value)...)
			} else if sent[key] != nil && !reflect.DeepEqual(sent[key], map[string]any{}) {
				paths = append(paths, below)
			}
		}
	case []any:
		kept, _ := stored.([]any)
		for i := range min(len(sent), len(kept)) {
			paths = append(paths, missing(slices.Concat(path, []string{strconv.Itoa(i)}), sent[i], kept[i])...)
		}
	}
	return paths
}

// resume lets a job go that was submitted suspended, as Kueue or its owner would.
func (p *player) resume(ctx context.Context, j job) error {
	p.observer.standIn(fmt.Sprintf("run itself for whoever would resume the suspended %s", j))
	if _, _, err := p.actions(j.GetNamespace()).PatchJob(ctx, j.GetName(), action.Suspension(false)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("resuming %s: %w", j, err)
	}
	return nil
}
