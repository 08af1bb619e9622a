package lint

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

func (r *rules) container(at *field.Path, pod *corev1.PodSpec, c *corev1.Container, names, volumes map[string]bool) {
	r.required(at.Child("name"), c.Name, validation.IsDNS1123Label)
	r.unique(at.Child("name"), c.Name, names)
	if image := strings.TrimSpace(c.Image); image != "" && image != c.Image {
		r.add(field.Invalid(at.Child("image"), c.Image, "must not start or end with white space"))
	}
	oneOf(r, at.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(r, at.Child("terminationMessagePolicy"), c.TerminationMessagePolicy,
		corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	r.ports(at.Child("ports"), c.Ports, pod.HostNetwork)
	r.environment(at, c)
	r.resources(at.Child("resources"), c.Resources)
	r.claims(at, pod, c)
	r.restartRules(at, c)

	paths := map[string]bool{}
	for i, mount := range c.VolumeMounts {
		at := at.Child("volumeMounts").Index(i)
		r.required(at.Child("name"), mount.Name,
			func(name string) []string { return unless(volumes[name], "the pod has no volume of this name") })
		r.required(at.Child("mountPath"), mount.MountPath)
		r.unique(at.Child("mountPath"), mount.MountPath, paths)
		r.optional(at.Child("subPath"), mount.SubPath, relative)
		r.optional(at.Child("subPath"), mount.SubPath, staysInside)
	}
	r.probe(at.Child("readinessProbe"), c.ReadinessProbe, false)
	r.probe(at.Child("livenessProbe"), c.LivenessProbe, true)
	r.probe(at.Child("startupProbe"), c.StartupProbe, true)
	if hooks := c.Lifecycle; hooks != nil {
		r.hook(at.Child("lifecycle", "postStart"), hooks.PostStart)
		r.hook(at.Child("lifecycle", "preStop"), hooks.PreStop)
	}
	if s := c.SecurityContext; s != nil {
		r.id(at.Child("securityContext", "runAsUser"), s.RunAsUser)
		r.id(at.Child("securityContext", "runAsGroup"), s.RunAsGroup)
		if ptr.Deref(s.Privileged, false) && !ptr.Deref(s.AllowPrivilegeEscalation, true) {
			at := at.Child("securityContext", "allowPrivilegeEscalation")
			r.add(field.Invalid(at, false, "cannot be false in a privileged container"))
		}
	}
}

func (r *rules) restartRules(at *field.Path, c *corev1.Container) {
	if c.RestartPolicy != nil {
		oneOf(r, at.Child("restartPolicy"), *c.RestartPolicy, "Always", "OnFailure", "Never")
	} else if len(c.RestartPolicyRules) > 0 {
		r.add(field.Forbidden(at.Child("restartPolicyRules"), "need a restartPolicy of the container's own"))
	}
	for i, rule := range c.RestartPolicyRules {
		at := at.Child("restartPolicyRules").Index(i)
		r.required(at.Child("action"), string(rule.Action))
		oneOf(r, at.Child("action"), rule.Action, "Restart", "RestartAllContainers")
		if rule.ExitCodes == nil {
			r.add(field.Required(at.Child("exitCodes"), ""))
			continue
		}
		r.required(at.Child("exitCodes", "operator"), string(rule.ExitCodes.Operator))
		oneOf(r, at.Child("exitCodes", "operator"), rule.ExitCodes.Operator, "In", "NotIn")
	}
}

func (r *rules) initContainer(at *field.Path, c *corev1.Container) {
	r.required(at.Child("image"), strings.TrimSpace(c.Image)) // The operator checks that of the others.
	sidecar := tfjob.IsSidecar(*c)
	if !sidecar && (c.Lifecycle != nil || c.ReadinessProbe != nil || c.LivenessProbe != nil || c.StartupProbe != nil) {
		r.add(field.Forbidden(at, "an init container has probes and hooks only with restartPolicy Always"))
	}
}

func (r *rules) ports(at *field.Path, ports []corev1.ContainerPort, hostNetwork bool) {
	names := map[string]bool{}
	for i, port := range ports {
		at := at.Index(i)
		r.optional(at.Child("name"), port.Name, validation.IsValidPortName)
		r.unique(at.Child("name"), port.Name, names)
		r.port(at.Child("containerPort"), intstr.FromInt32(port.ContainerPort))
		oneOf(r, at.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
		if port.HostPort == 0 {
			continue
		}
		r.port(at.Child("hostPort"), intstr.FromInt32(port.HostPort))
		if hostNetwork && port.HostPort != port.ContainerPort {
			r.add(field.Invalid(at.Child("hostPort"), port.HostPort, "must equal containerPort with hostNetwork"))
		}
	}
}

func (r *rules) port(at *field.Path, port intstr.IntOrString) {
	if port.Type == intstr.String {
		r.required(at, port.StrVal, validation.IsValidPortName)
	} else if reasons := validation.IsValidPortNum(port.IntValue()); len(reasons) > 0 {
		r.add(field.Invalid(at, port.IntVal, reasons[0]))
	}
}

var podField = regexp.MustCompile(`^(metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])|` +
	`spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?)$`)

func (r *rules) environment(at *field.Path, c *corev1.Container) {
	for i, v := range c.Env {
		at := at.Child("env").Index(i)
		r.required(at.Child("name"), v.Name, validation.IsRelaxedEnvVarName)
		at = at.Child("valueFrom")
		switch from := v.ValueFrom; {
		case from == nil:
		case v.Value != "":
			r.add(field.Forbidden(at, "a variable has either value or valueFrom"))
		case choices(*from) != 1:
			r.add(field.Forbidden(at, "must have exactly one source, such as secretKeyRef"))
		case from.FieldRef != nil:
			r.required(at.Child("fieldRef", "fieldPath"), from.FieldRef.FieldPath, func(p string) []string {
				return unless(podField.MatchString(p), "is not a field that a variable can show, as metadata.name and status.podIP are")
			})
		case from.ConfigMapKeyRef != nil:
			r.required(at.Child("configMapKeyRef", "name"), from.ConfigMapKeyRef.Name, validation.IsDNS1123Subdomain)
			r.required(at.Child("configMapKeyRef", "key"), from.ConfigMapKeyRef.Key, validation.IsConfigMapKey)
		case from.SecretKeyRef != nil:
			r.required(at.Child("secretKeyRef", "name"), from.SecretKeyRef.Name, validation.IsDNS1123Subdomain)
			r.required(at.Child("secretKeyRef", "key"), from.SecretKeyRef.Key, validation.IsConfigMapKey)
		}
	}
	for i, from := range c.EnvFrom {
		switch at := at.Child("envFrom").Index(i); {
		case choices(from) != 1:
			r.add(field.Forbidden(at, "must have either configMapRef or secretRef"))
		case from.ConfigMapRef != nil:
			r.required(at.Child("configMapRef", "name"), from.ConfigMapRef.Name, validation.IsDNS1123Subdomain)
		default:
			r.required(at.Child("secretRef", "name"), from.SecretRef.Name, validation.IsDNS1123Subdomain)
		}
	}
}

func (r *rules) resources(at *field.Path, resources corev1.ResourceRequirements) {
	r.quantities(at.Child("limits"), resources.Limits)
	r.quantities(at.Child("requests"), resources.Requests)
	for _, name := range slices.Sorted(maps.Keys(resources.Requests)) {
		request := resources.Requests[name]
		limit, limited := resources.Limits[name]
		exact := extended(name) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
		switch asked := at.Child("requests").Key(string(name)); {
		case exact && !limited:
			r.add(field.Required(at.Child("limits").Key(string(name)), fmt.Sprintf("a request for %s needs a limit that equals it", name)))
		case exact && request.Cmp(limit) != 0:
			r.add(field.Invalid(asked, request.String(), "must equal its limit of "+limit.String()))
		case limited && request.Cmp(limit) > 0:
			r.add(field.Invalid(asked, request.String(), "must not be above its limit of "+limit.String()))
		}
	}
}

// extended reports a resource, such as a GPU, that comes in whole units and is never overcommitted.
func extended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

var plainResource = regexp.MustCompile(`^(cpu|memory|ephemeral-storage|hugepages-.+)$|/`)

func (r *rules) quantities(at *field.Path, list corev1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		at, quantity := at.Key(string(name)), list[name]
		r.required(at, string(name), validation.IsQualifiedName, func(name string) []string {
			return unless(plainResource.MatchString(name),
				"is not cpu, memory or ephemeral-storage, so it needs a domain, as nvidia.com/gpu has")
		})
		if quantity.Sign() < 0 {
			r.add(field.Invalid(at, quantity.String(), "must not be negative"))
		} else if extended(name) && quantity.MilliValue()%1000 != 0 {
			r.add(field.Invalid(at, quantity.String(), "must be a whole number"))
		}
	}
}

func (r *rules) probe(at *field.Path, probe *corev1.Probe, kills bool) {
	if probe == nil {
		return
	}
	switch {
	case choices(probe.ProbeHandler) != 1:
		r.add(field.Forbidden(at, "must have exactly one of exec, httpGet, tcpSocket and grpc"))
	case probe.Exec != nil && len(probe.Exec.Command) == 0:
		r.add(field.Required(at.Child("exec", "command"), ""))
	case probe.HTTPGet != nil:
		r.port(at.Child("httpGet", "port"), probe.HTTPGet.Port)
		oneOf(r, at.Child("httpGet", "scheme"), probe.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	case probe.TCPSocket != nil:
		r.port(at.Child("tcpSocket", "port"), probe.TCPSocket.Port)
	}
	if min(probe.InitialDelaySeconds, probe.TimeoutSeconds, probe.PeriodSeconds, probe.SuccessThreshold, probe.FailureThreshold) < 0 {
		r.add(field.Forbidden(at, "its seconds and thresholds must not be negative"))
	}
	if kills && probe.SuccessThreshold > 1 {
		r.add(field.Invalid(at.Child("successThreshold"), probe.SuccessThreshold, "must be 1"))
	}
}

func (r *rules) hook(at *field.Path, hook *corev1.LifecycleHandler) {
	if hook != nil && choices(*hook) != 1 {
		r.add(field.Forbidden(at, "must have exactly one of exec, httpGet and sleep"))
	}
}
