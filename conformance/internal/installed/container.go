package installed

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

func (r *reading) configMap(name string, optional *bool) (map[string]string, error) {
	var stored corev1.ConfigMap
	err := r.api.Get(r.ctx, types.NamespacedName{Namespace: r.operator.Namespace, Name: name}, &stored)
	if ptr.Deref(optional, false) {
		err = client.IgnoreNotFound(err)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the ConfigMap %s, which %s uses: %w", name, r.Workload, err)
	}
	return stored.Data, nil
}

// variables holds those whose value is known, and comes from no Secret.
type variables map[string]string

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand fills each $(NAME) as a kubelet does. It refuses what is not known, and what a target would take for a placeholder.
func (v variables) expand(text string) (_ string, ok bool) {
	ok = !strings.Contains(text, "${")
	text = reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$$" {
			return "$"
		}
		value, known := v[found[2:len(found)-1]]
		ok = ok && known
		return value
	})
	return text, ok
}

// copyEnv adds the container's variables to the preset's, which win.
func (r *reading) copyEnv() (variables, error) {
	known := variables{}
	for _, from := range r.container.EnvFrom {
		if from.ConfigMapRef == nil {
			r.note("The variables from the Secret %s are left out.", from.SecretRef.Name)
			continue
		}
		data, err := r.configMap(from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			r.set(known, from.Prefix+name, value, !strings.Contains(value, "${"))
		}
	}
	fields := map[string]string{
		"metadata.namespace": "${home}", "metadata.name": r.operator.Name, "spec.serviceAccountName": r.operator.account().Name,
		"status.podIP": "127.0.0.1",
	}
	for _, v := range r.container.Env {
		value, ok := "", false
		switch from := v.ValueFrom; {
		case from == nil:
			value, ok = known.expand(v.Value)
		case from.FieldRef != nil:
			value, ok = fields[from.FieldRef.FieldPath]
		case from.ConfigMapKeyRef != nil:
			data, err := r.configMap(from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
			if err != nil {
				return nil, err
			}
			value, ok = data[from.ConfigMapKeyRef.Key]
			ok = ok && !strings.Contains(value, "${")
		}
		r.set(known, v.Name, value, ok)
	}
	env := maps.Clone(known)
	maps.Copy(env, r.Target.Env)
	r.Target.Env = env
	return known, nil
}

func (r *reading) set(known variables, name, value string, ok bool) {
	delete(known, name)
	switch {
	case name == "KUBECONFIG" || strings.HasPrefix(name, "KUBERNETES_SERVICE_"):
		r.note("The variable %s is left out, because it leads to a real cluster.", name)
	case ok:
		known[name] = value
	default:
		r.note("The variable %s is left out, because its value comes from a Secret or is known only in the pod.", name)
	}
}

// ownFlag matches the flags that would lead the operator to a real cluster, or make its copies wait for one lock.
var ownFlag = regexp.MustCompile(`^(kubeconfig|master|(enable-)?leader-elect.*)$`)

var (
	listenAddress = regexp.MustCompile(`^(0\.0\.0\.0|127\.0\.0\.1|localhost|\[::\])?:[1-9]\d*$`)
	portNumber    = regexp.MustCompile(`^[1-9]\d*$`)
	notPortName   = regexp.MustCompile(`[^a-z0-9]+`)
)

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") }

func flagName(arg string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// copyCommand puts the container's arguments before the preset's, less the flags that the preset sets in any mode.
func (r *reading) copyCommand(known variables) {
	words := slices.Concat(r.container.Command, r.container.Args)
	if len(r.container.Command) > 0 || len(words) > 0 && path.IsAbs(words[0]) {
		r.Target.Entrypoint, words = words[:1], words[1:]
	}
	preset := slices.Clone(r.Target.Args)
	for _, mode := range r.Target.Modes {
		preset = append(preset, mode.Args...)
	}
	var args []string
	for len(words) > 0 {
		// A flag goes or stays with its value.
		n, name := 1, ""
		if isFlag(words[0]) {
			name = flagName(words[0])
			if len(words) > 1 && !isFlag(words[1]) && !strings.Contains(words[0], "=") {
				n++
			}
		}
		given := words[:n]
		words = words[n:]
		last, ok := known.expand(given[n-1])
		_, value, _ := strings.Cut(strings.Join(append(given[:n-1:n-1], last), "="), "=")
		port := "${port:" + notPortName.ReplaceAllString(strings.ToLower(name), "-") + "}"
		inPreset := slices.ContainsFunc(preset, func(arg string) bool { return isFlag(arg) && flagName(arg) == name })
		switch {
		case ownFlag.MatchString(name) || inPreset:
			r.note("The suite decides on the flag %s itself.", strings.Join(given, " "))
		case !ok:
			r.note("The argument %s is left out, because a value in it comes from a Secret or is known only in the pod.",
				strings.Join(given, " "))
		case name != "" && listenAddress.MatchString(value):
			args = append(args, "--"+name+"=127.0.0.1:"+port)
		case (name == "port" || strings.HasSuffix(name, "-port")) && portNumber.MatchString(value):
			args = append(args, "--"+name+"="+port)
		default:
			args = append(append(args, given[:n-1]...), last)
		}
	}
	r.Target.Args = append(args, r.Target.Args...)
}

// copyVolumes gives the operator its ConfigMaps as files, and each of its Secrets empty, for it to fill.
func (r *reading) copyVolumes() error {
	r.Target.Secrets, r.Target.Files = nil, map[string]string{}
	for _, mount := range r.container.VolumeMounts {
		volumes := r.operator.Spec.Template.Spec.Volumes
		i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		switch {
		case i >= 0 && volumes[i].Secret != nil && mount.SubPath == "":
			r.Target.Secrets = append(r.Target.Secrets, target.Secret{Name: volumes[i].Secret.SecretName, Folder: mount.MountPath})
			r.note("The Secret %s is not copied, and starts empty.", volumes[i].Secret.SecretName)
		case i >= 0 && volumes[i].ConfigMap != nil:
			if err := r.copyFiles(volumes[i].ConfigMap, mount); err != nil {
				return err
			}
		case path.Clean(mount.MountPath) != "/tmp":
			r.note("The volume %s, at %s, is left out.", mount.Name, mount.MountPath)
		}
	}
	return nil
}

func (r *reading) copyFiles(source *corev1.ConfigMapVolumeSource, mount corev1.VolumeMount) error {
	data, err := r.configMap(source.Name, source.Optional)
	files := data
	if len(source.Items) > 0 {
		files = map[string]string{}
		for _, item := range source.Items {
			files[item.Path] = data[item.Key]
		}
	}
	for name, text := range files {
		if below, ok := strings.CutPrefix(path.Join("/", name)+"/", strings.TrimSuffix(path.Join("/", mount.SubPath), "/")+"/"); ok {
			r.Target.Files[path.Join("/", mount.MountPath, below)] = text
		}
	}
	return err
}
