package lint

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// refusals returns what the API server would refuse in a job's metadata and in its pods.
// Kubernetes does not publish its validation of pods as a library, so a test holds these rules against the real server.
func refusals(job *tfjob.Manifest) (findings []Finding) {
	var r rules
	metadata := field.NewPath("metadata")
	r.optional(metadata.Child("namespace"), job.Metadata.Namespace, validation.IsDNS1123Label)
	r.metadata(metadata, job.Metadata.Labels, job.Metadata.Annotations)
	ofJob := len(r.problems)
	for _, key := range slices.Sorted(maps.Keys(job.Spec.Roles)) {
		at, template := rolePath(key).Child("template"), job.Spec.Roles[key].Template
		r.metadata(at.Child("metadata"), template.Labels, template.Annotations)
		r.pod(at.Child("spec"), &template.Spec)
	}
	for i, problem := range r.problems {
		finding := Finding{Invalid: true, Field: problem.Field, Message: problem.ErrorBody()}
		if i >= ofJob {
			finding.Message += "; the API server would refuse the pod"
		}
		findings = append(findings, finding)
	}
	return findings
}

func rolePath(key string) *field.Path { return field.NewPath("spec", rolesKey).Key(key) }

type rules struct{ problems field.ErrorList }

func (r *rules) add(problems ...*field.Error) { r.problems = append(r.problems, problems...) }

// optional checks the form of a value that may be left out.
func (r *rules) optional(at *field.Path, value string, check func(string) []string) {
	if value == "" {
		return
	}
	if reasons := check(value); len(reasons) > 0 {
		reason, _, _ := strings.Cut(reasons[0], " (e.g.") // The rest is a regular expression.
		r.add(field.Invalid(at, value, reason))
	}
}

func (r *rules) required(at *field.Path, value string, checks ...func(string) []string) {
	if value == "" {
		r.add(field.Required(at, ""))
	}
	for _, check := range checks {
		r.optional(at, value, check)
	}
}

func (r *rules) unique(at *field.Path, value string, seen map[string]bool) {
	if seen[value] && value != "" {
		r.add(field.Duplicate(at, value))
	}
	seen[value] = true
}

func oneOf[T ~string](r *rules, at *field.Path, value T, allowed ...T) {
	if value != "" && !slices.Contains(allowed, value) {
		r.add(field.NotSupported(at, value, allowed))
	}
}

// choices counts the pointers that are set in a union, such as a volume's source.
func choices(union any) (n int) {
	for _, value := range reflect.ValueOf(union).Fields() {
		if value.Kind() == reflect.Pointer && !value.IsNil() {
			n++
		}
	}
	return n
}

func (r *rules) labels(at *field.Path, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		r.required(at.Key(key), key, validation.IsQualifiedName)
		r.optional(at.Key(key), labels[key], validation.IsValidLabelValue)
	}
}

func (r *rules) metadata(at *field.Path, labels, annotations map[string]string) {
	r.labels(at.Child("labels"), labels)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		r.required(at.Child("annotations").Key(key), strings.ToLower(key), validation.IsQualifiedName)
	}
	if apivalidation.ValidateAnnotationsSize(annotations) != nil {
		r.add(field.TooLong(at.Child("annotations"), "", apivalidation.TotalAnnotationSizeLimitB))
	}
}

func (r *rules) pod(at *field.Path, pod *corev1.PodSpec) {
	volumes, names := map[string]bool{}, map[string]bool{}
	for i, volume := range pod.Volumes {
		r.unique(at.Child("volumes").Index(i).Child("name"), volume.Name, volumes)
		r.volume(at.Child("volumes").Index(i), volume)
	}
	for i := range pod.Containers {
		r.container(at.Child("containers").Index(i), pod, &pod.Containers[i], names, volumes)
	}
	for i := range pod.InitContainers {
		r.container(at.Child("initContainers").Index(i), pod, &pod.InitContainers[i], names, volumes)
		r.initContainer(at.Child("initContainers").Index(i), &pod.InitContainers[i])
	}
	if len(pod.EphemeralContainers) > 0 {
		r.add(field.Forbidden(at.Child("ephemeralContainers"), "cannot be set when a pod is created"))
	}

	r.optional(at.Child("serviceAccountName"), pod.ServiceAccountName, validation.IsDNS1123Subdomain)
	r.optional(at.Child("priorityClassName"), pod.PriorityClassName, validation.IsDNS1123Subdomain)
	r.optional(at.Child("nodeName"), pod.NodeName, validation.IsDNS1123Subdomain)
	r.optional(at.Child("hostname"), pod.Hostname, validation.IsDNS1123Label)
	r.optional(at.Child("subdomain"), pod.Subdomain, validation.IsDNS1123Label)
	oneOf(r, at.Child("dnsPolicy"), pod.DNSPolicy,
		corev1.DNSClusterFirst, corev1.DNSClusterFirstWithHostNet, corev1.DNSDefault, corev1.DNSNone)
	if pod.DNSPolicy == corev1.DNSNone && (pod.DNSConfig == nil || len(pod.DNSConfig.Nameservers) == 0) {
		r.add(field.Required(at.Child("dnsConfig"), "dnsPolicy None needs a name server"))
	}
	if seconds := pod.ActiveDeadlineSeconds; seconds != nil && *seconds < 1 {
		r.add(field.Invalid(at.Child("activeDeadlineSeconds"), *seconds, "must be at least 1"))
	}
	if s := pod.SecurityContext; s != nil {
		r.id(at.Child("securityContext", "runAsUser"), s.RunAsUser)
		r.id(at.Child("securityContext", "runAsGroup"), s.RunAsGroup)
		r.id(at.Child("securityContext", "fsGroup"), s.FSGroup)
	}
	r.placement(at, pod)
	r.podResources(at, pod)
}

func (r *rules) id(at *field.Path, id *int64) {
	if id != nil && len(validation.IsValidUserID(*id)) > 0 {
		r.add(field.Invalid(at, *id, validation.IsValidUserID(*id)[0]))
	}
}

func (r *rules) volume(at *field.Path, v corev1.Volume) {
	r.required(at.Child("name"), v.Name, validation.IsDNS1123Label)
	switch {
	case choices(v.VolumeSource) > 1:
		r.add(field.Forbidden(at, "a volume has one source only"))
	case v.HostPath != nil:
		r.required(at.Child("hostPath", "path"), v.HostPath.Path, staysInside)
		if kind := v.HostPath.Type; kind != nil {
			oneOf(r, at.Child("hostPath", "type"), *kind,
				corev1.HostPathDirectoryOrCreate, corev1.HostPathDirectory, corev1.HostPathFileOrCreate,
				corev1.HostPathFile, corev1.HostPathSocket, corev1.HostPathCharDev, corev1.HostPathBlockDev)
		}
	case v.PersistentVolumeClaim != nil:
		r.required(at.Child("persistentVolumeClaim", "claimName"), v.PersistentVolumeClaim.ClaimName)
	case v.ConfigMap != nil:
		r.required(at.Child("configMap", "name"), v.ConfigMap.Name)
		r.files(at.Child("configMap"), v.ConfigMap.DefaultMode, v.ConfigMap.Items)
	case v.Secret != nil:
		r.required(at.Child("secret", "secretName"), v.Secret.SecretName)
		r.files(at.Child("secret"), v.Secret.DefaultMode, v.Secret.Items)
	case v.NFS != nil:
		r.required(at.Child("nfs", "server"), v.NFS.Server)
		r.required(at.Child("nfs", "path"), v.NFS.Path, absolute)
	case v.CSI != nil:
		r.required(at.Child("csi", "driver"), v.CSI.Driver)
	case v.EmptyDir != nil && v.EmptyDir.SizeLimit != nil && v.EmptyDir.SizeLimit.Sign() < 0:
		r.add(field.Invalid(at.Child("emptyDir", "sizeLimit"), v.EmptyDir.SizeLimit.String(), "must not be negative"))
	}
}

func (r *rules) files(at *field.Path, mode *int32, items []corev1.KeyToPath) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		r.add(field.Invalid(at.Child("defaultMode"), *mode, "must be from 0 to 0777; an octal number starts with 0"))
	}
	for i, item := range items {
		r.required(at.Child("items").Index(i).Child("key"), item.Key)
		r.required(at.Child("items").Index(i).Child("path"), item.Path, relative, staysInside)
	}
}

func unless(ok bool, reason string) []string {
	if ok {
		return nil
	}
	return []string{reason}
}

func absolute(p string) []string { return unless(path.IsAbs(p), "must be an absolute path") }

func relative(p string) []string { return unless(!path.IsAbs(p), "must be a relative path") }

func staysInside(p string) []string {
	return unless(!slices.Contains(strings.Split(p, "/"), ".."), "must not contain '..'")
}
