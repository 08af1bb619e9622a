// Package remote is what kind and an existing cluster have in common: a kubeconfig,
// real kubelets, and an operator that is installed and serves every namespace.
package remote

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/discovery"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name it.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// Lacks lists what no such cluster offers.
var Lacks = []site.Ability{site.ProxyFaults, site.OwnOperator, site.Undivided, site.PromptNode, site.NodeFaults}

// Site is a site.Site whose operator the run does not control.
type Site struct {
	site.Facts
	site.Cleanup
	Kubeconfig, Context string
	Tenancy             Tenancy
}

func (s *Site) Connect(wrap transport.WrapperFunc) (*rest.Config, client.WithWatch, error) {
	config, _, err := site.ReadKubeconfig(s.Kubeconfig, s.Context)
	if err != nil {
		return nil, nil, err
	}
	config.QPS = -1
	return site.Connect(config, wrap)
}

// ProbeUsage adds site.Usage to what the site lacks, unless the cluster serves that API.
func (s *Site) ProbeUsage() error {
	config, _, err := s.Connect(nil)
	if err != nil {
		return err
	}
	config.Timeout = 30 * time.Second
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	if _, err := server.ServerResourcesForGroupVersion("metrics.k8s.io/v1beta1"); err != nil {
		s.Lacks = append(slices.Clone(s.Lacks), site.Usage)
	}
	return nil
}

func (s *Site) Err() error { return nil }

func (s *Site) Enter(_ context.Context, guest site.Guest) (site.Stage, error) {
	return s.NewStage(guest)
}

// Fit gives a pod what the local node provides unasked, and spares the kubelet what faketf has no use for.
func (s *Site) Fit(t *corev1.PodTemplateSpec, modes []requirement.Profile) error {
	pod := &t.Spec
	t.Labels = labels.Merge(s.Tenancy.PodLabels, t.Labels)
	pod.AutomountServiceAccountToken, pod.EnableServiceLinks = new(false), new(false)
	for _, secret := range s.Tenancy.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: secret.Name})
	}
	// In a gang mode the operator names the scheduler, which a spec checks.
	ganged := slices.Contains(modes, requirement.Volcano) || slices.Contains(modes, requirement.Coscheduling)
	if s.Has(site.Scheduling) && !ganged && pod.SchedulerName == "" {
		pod.SchedulerName = "tfjoblab"
	}
	// The user is the image's, or on OpenShift one from the namespace's range.
	pod.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	for i, volume := range pod.Volumes {
		switch {
		case volume.HostPath == nil || !strings.HasPrefix(volume.HostPath.Path, site.SharedFolder):
		case s.Has(site.SharedVolume):
			pod.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(0))} // The kubelet makes the folder as root's.
		default:
			pod.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	var err error
	for i := range pod.InitContainers {
		err = cmp.Or(err, s.fitContainer(&pod.InitContainers[i], len(pod.Containers)+i))
	}
	for i := range pod.Containers {
		err = cmp.Or(err, s.fitContainer(&pod.Containers[i], i))
	}
	return err
}

func (s *Site) fitContainer(c *corev1.Container, position int) error {
	switch c.Image {
	case emulator.UnpullableImage:
		if !s.Has(site.AbsentImage) {
			return site.AbsentImage
		}
		c.ImagePullPolicy = corev1.PullNever // So no registry is asked.
	case site.Image:
		c.Image, c.ImagePullPolicy = s.Image, s.Tenancy.PullPolicy
	}
	c.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == faketf.ScriptEnv }) {
		c.Env = append(c.Env, corev1.EnvVar{Name: faketf.ScriptEnv, Value: faketf.Script{Strategy: faketf.Idle}.String()})
	}
	if position > 0 {
		c.Env = append(c.Env, corev1.EnvVar{Name: faketf.ControlPortEnv, Value: strconv.Itoa(faketf.DefaultControlPort + position)})
	}
	return nil
}
