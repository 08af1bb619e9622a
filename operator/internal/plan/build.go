package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func jobLabels(v *view) map[string]string {
	return map[string]string{v1.LabelOperator: v1.ControllerName, v1.LabelJob: v.Job.Name}
}

func replicaLabels(v *view, at slot) map[string]string {
	labels := jobLabels(v)
	labels[v1.LabelRole] = at.role.Lower()
	labels[v1.LabelIndex] = strconv.Itoa(at.index)
	return labels
}

func childMeta(v *view, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       v.Job.Namespace,
		Labels:          labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(v.Job, v1.Kind)},
	}
}

// podBuilder makes the pods of one pass, which share the costly part of TF_CONFIG.
type podBuilder struct {
	*view
	ledger  ledger
	cluster string
}

func (b *podBuilder) build(at slot) *corev1.Pod {
	role := b.spec.Role(at.role)
	template := role.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: childMeta(b.view, b.nameOf(at), map[string]string{}), Spec: template.Spec}
	pod.Annotations, pod.Finalizers = template.Annotations, template.Finalizers
	maps.Copy(pod.Labels, template.Labels)
	maps.Copy(pod.Labels, replicaLabels(b.view, at))
	pod.Labels[v1.LabelTemplate] = b.templateHash(at.role)
	if at.role.Leads() || at == (slot{v1.Worker, 0}) && !b.spec.HasLeader() {
		pod.Labels[v1.LabelJobRole] = "master"
	}
	if b.spec.ProtectResults && !slices.Contains(pod.Finalizers, v1.ResultFinalizer) {
		pod.Finalizers = append(pod.Finalizers, v1.ResultFinalizer)
	}
	pod.Spec.RestartPolicy = podRestartPolicy(&b.spec, role)

	main := v1.MainContainer(&pod.Spec)
	if !declaresDefaultPort(&pod.Spec) {
		main.Ports = withJobPort(main.Ports)
	}
	outwaitTaints(&pod.Spec, b.spec.LostNodeGrace)
	avoidBadNodes(b.view, &pod.Spec, b.ledger.Strikes)
	enlarge(b.view, &pod.Spec, b.ledger.Memory[at.role].Size)
	// A lone program would take a cluster of one for a distributed run. An elastic one may grow.
	if b.spec.Total() > 1 || b.spec.Elastic {
		main.Env = append(main.Env, corev1.EnvVar{Name: "TF_CONFIG", Value: b.tfConfig(at)})
		if pod.Spec.HostNetwork && pod.Spec.DNSPolicy == "" {
			pod.Spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet // The default would resolve none of those names.
		}
	}
	if b.spec.Elastic && at.role == v1.Worker {
		joinMembership(b.view, &b.ledger.Elastic, pod, at.index)
	}
	joinGang(b.view, pod, at.role)
	return pod
}

// podRestartPolicy is Never wherever the operator has to see each failure.
func podRestartPolicy(spec *v1.Resolved, role v1.RoleSpec) corev1.RestartPolicy {
	grouped := spec.RestartScope == v1.ScopeGroup && role.Role != v1.Evaluator || spec.Elastic && role.Role == v1.Worker
	if grouped || role.RestartPolicy == v1.RestartExitCode {
		return corev1.RestartPolicyNever
	}
	return corev1.RestartPolicy(role.RestartPolicy)
}

// declaresDefaultPort reports a pod in which one more port 2222 would be a duplicate, which hostNetwork forbids.
func declaresDefaultPort(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return (pod.HostNetwork || c.Name == v1.ContainerName) && slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool {
			return p.ContainerPort == v1.DefaultPort && cmp.Or(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP
		})
	})
}

func withJobPort(ports []corev1.ContainerPort) []corev1.ContainerPort {
	if slices.ContainsFunc(ports, func(p corev1.ContainerPort) bool { return p.Name == v1.PortName }) {
		return ports
	}
	return append(slices.Clone(ports), corev1.ContainerPort{Name: v1.PortName, ContainerPort: v1.DefaultPort})
}

func newService(v *view, at slot) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: childMeta(v, v.nameOf(at), replicaLabels(v, at)),
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			Selector:  replicaLabels(v, at),
			Ports:     servicePorts(withJobPort(v1.MainContainer(&v.spec.Role(at.role).Template.Spec).Ports)),
			// A replica may become ready only once it has met its peers.
			PublishNotReadyAddresses: true,
		},
	}
}

// servicePorts names every port and lists each once, as a Service must and a container need not.
func servicePorts(declared []corev1.ContainerPort) []corev1.ServicePort {
	var ports []corev1.ServicePort
	for _, p := range declared {
		port := corev1.ServicePort{Name: p.Name, Port: p.ContainerPort, Protocol: cmp.Or(p.Protocol, corev1.ProtocolTCP)}
		if port.Name == "" {
			// Longer than a container port's name may be, so it clashes with none.
			port.Name = fmt.Sprintf("container-port-%s-%d", strings.ToLower(string(port.Protocol)), port.Port)
		}
		twin := slices.IndexFunc(ports, func(q corev1.ServicePort) bool { return q.Port == port.Port && q.Protocol == port.Protocol })
		if twin < 0 {
			ports = append(ports, port)
		} else if port.Name == v1.PortName {
			ports[twin] = port
		}
	}
	return ports
}

// warnOfSettings reports those that do not have the effect that their author expects.
func warnOfSettings(v *view, d *draft) {
	var overridden, elsewhere []string
	for _, role := range v.spec.Roles {
		if role.Template.Spec.RestartPolicy != "" {
			overridden = append(overridden, role.Key)
		}
		if name := role.Template.Spec.SchedulerName; name != "" && v.Config.GangScheduler != "" && name != v.Config.schedulerName() {
			elsewhere = append(elsewhere, role.Key)
		}
	}
	if problems := v1.CheckOptions(v.Config.NamespaceAnnotations); len(problems) > 0 {
		d.warn(Cause{"NamespaceDefaultIgnored", "An annotation of the Namespace is ignored: " + problems.ToAggregate().Error()})
	}
	if len(overridden) > 0 {
		d.warn(Cause{"SetPodTemplateRestartPolicy", "The restartPolicy in the pod template of " + strings.Join(overridden, ", ") +
			" is ignored. The one beside replicas applies, and it defaults to Never."})
	}
	if len(elsewhere) > 0 {
		d.warn(Cause{"SetPodTemplateSchedulerName", "The pod template of " + strings.Join(elsewhere, ", ") +
			" names a scheduler other than " + v.Config.schedulerName() + ", so those pods are not scheduled as a gang."})
	}
}
