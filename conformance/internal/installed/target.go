package installed

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

var kubeflowTag = regexp.MustCompile(`(?:training|tf)[-_]operator:(v1\.\d+)\.`)

// preset goes by names where they tell, and otherwise by what each of Kubeflow's releases added.
func (r *reading) preset() string {
	image, rules := r.container.Image, r.operator.allowed.Rules()
	tag := kubeflowTag.FindStringSubmatch(image)
	hasWebhook := r.has("ValidatingWebhookConfiguration")
	mentions := func(word string) bool { return strings.Contains(image+r.operator.Name, word) }
	switch {
	case path.Base(repositoryOf(image)) == "tfjob-operator", r.operator.Spec.Template.Labels["app.kubernetes.io/name"] == "tfjob-operator":
		return "tfjoblab"
	case r.dialect.Group == "training.kubedl.io":
		return "kubedl"
	case mentions("kubedl"):
		return "kubedl-v0.2"
	case tag != nil && slices.Contains(target.Presets(), "kubeflow-"+tag[1]):
		return "kubeflow-" + tag[1]
	case r.dialect.RunPolicy() == "spec":
		return "aliyun"
	case !names(rules, "pytorchjobs") && !names(rules, "mxjobs") && !hasWebhook && !mentions("training-operator"):
		return "kubeflow-v1.2"
	case hasWebhook && r.dialect.Has("spec", "runPolicy", "managedBy"):
		return "kubeflow-v1.9"
	case hasWebhook:
		return "kubeflow-v1.8"
	case r.dialect.Has("spec", "runPolicy", "suspend"):
		return "kubeflow-v1.7"
	case names(rules, "paddlejobs"):
		return "kubeflow-v1.6"
	case names(rules, "mpijobs"):
		return "kubeflow-v1.5"
	}
	return "kubeflow-v1.3"
}

// makeTarget takes from a preset what keeps copies of the operator apart and turns its features on, and the rest from the cluster.
func (r *reading) makeTarget(base *target.File) error {
	if base == nil {
		preset, err := target.Load(target.Selection{Target: r.preset()})
		if err != nil {
			return err
		}
		base = &preset.File
	}
	r.Preset = base.Name
	r.Target = target.File{
		Version: target.Version, Name: r.operator.Name, Manifests: manifestsFile, KubernetesVersion: base.KubernetesVersion,
		Args: base.Args, Env: base.Env, Secrets: base.Secrets, Exclusive: base.Exclusive, Features: base.Features, Modes: base.Modes,
	}
	for _, p := range r.operator.allowed {
		if p.Namespace != "" && names(p.Rules, tfjob.Plural) && len(r.operator.allowed.Beyond(p.Rules)) > 0 && r.Target.Grants == nil {
			r.Target.Grants = p.Rules
			r.note("It may serve only some namespaces. The suite makes its own, so grants repeats the rules of the %s %s.",
				p.RoleRef.Kind, p.RoleRef.Name)
		}
	}
	r.dropClaims()
	variables, err := r.copyEnv()
	if err != nil {
		return err
	}
	r.copyCommand(variables)
	return r.copyVolumes()
}

// dropClaims gives up the features that the preset claims, and that this installation was not set up for.
func (r *reading) dropClaims() {
	gangs := func(groups ...string) bool {
		return slices.ContainsFunc(groups, func(group string) bool { return r.operator.allowed.Allow("create", group, "podgroups") })
	}
	suspends := r.dialect.Has("spec", "runPolicy", "suspend")
	admits := r.has("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding")
	present := map[requirement.Profile]bool{
		requirement.Admission:    admits,
		requirement.Volcano:      gangs("scheduling.volcano.sh"),
		requirement.Coscheduling: gangs("scheduling.x-k8s.io", "scheduling.sigs.k8s.io"),
		requirement.Suspend:      suspends,
		requirement.Kueue:        suspends,
		requirement.ManagedBy:    r.dialect.Has("spec", "runPolicy", "managedBy"),
	}
	r.Target.Features = slices.DeleteFunc(slices.Clone(r.Target.Features), func(feature requirement.Profile) bool {
		is, known := present[feature]
		if known && !is {
			r.note("The feature %s is not claimed, because the cluster lacks its field, its RBAC or its admission objects.", feature)
		}
		return known && !is
	})
}
