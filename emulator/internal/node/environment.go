package node

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// passedOn lists the prefixes of the variables that reach a process. It runs on this
// machine and not in a container, so LD_PRELOAD, GODEBUG, HTTP_PROXY and their like must not.
var passedOn = []string{"TF_", "FAKETF_", "TFJOBLAB_"}

func (w *worker) environment(c *container, vars map[string]string, root string) map[string]string {
	env := map[string]string{faketf.ControlPortEnv: w.controlPort(c)}
	kind := "sidecar"
	if c.trains {
		kind = "main"
		maps.Copy(env, w.node.opts.Env)
	} else if c.role == initializer {
		kind = "init"
	}
	if limit := c.spec(w.pod).Resources.Limits.Memory(); !limit.IsZero() {
		env[faketf.MemoryLimitEnv] = strconv.FormatInt(limit.Value(), 10)
	}
	for name, value := range vars {
		wanted := slices.ContainsFunc(passedOn, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if wanted && !strings.ContainsRune(name+value, 0) {
			env[name] = value
		}
	}
	maps.Copy(env, map[string]string{
		"HOSTNAME":              w.hostname(),
		"FAKETF_BIND":           w.ip,
		"FAKETF_RESOLVER":       w.node.resolverFor(w.pod),
		"FAKETF_ROOT":           root,
		"FAKETF_CONTAINER_KIND": kind,
	})
	return env
}

func (w *worker) hostname() string { return cmp.Or(w.pod.Spec.Hostname, w.pod.Name) }

// controlPort picks the port of a container that sets none: the default for the one
// that trains, and for the others the next ones that the pod does not mention.
func (w *worker) controlPort(c *container) string {
	taken := map[string]bool{}
	for _, other := range w.containers {
		spec := other.spec(w.pod)
		for _, v := range spec.Env {
			if v.Name == faketf.ControlPortEnv {
				taken[v.Value] = true
			}
		}
		for _, port := range spec.Ports {
			// The trainer may declare its control port, for a probe to name.
			if !other.trains || port.ContainerPort != faketf.DefaultControlPort {
				taken[strconv.Itoa(int(port.ContainerPort))] = true
			}
		}
	}
	skip := 0
	if !c.trains {
		skip = 1 + slices.Index(w.containers, c)
	}
	for port := faketf.DefaultControlPort; ; port++ {
		if name := strconv.Itoa(port); !taken[name] {
			if skip == 0 {
				return name
			}
			skip--
		}
	}
}
