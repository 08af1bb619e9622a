package run

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/port"
	"github.com/tfjoblab/tfjoblab/conformance/internal/run/launch"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// unsafeVariable matches the variables by which a manifest could choose the code that runs on this machine, or where its traffic goes.
var unsafeVariable = regexp.MustCompile(`^(?:(?:LD|DYLD|BASH|PERL5?|RUBY|NODE|GCONV|GLIBC|GIT|XDG|OPENSSL|SSL|CONDA|LUA|PIP)_.*|` +
	`PYTHON.*|PERL.*|RUBY(?:OPT|LIB)|GO(?:DEBUG|FLAGS|TRACEBACK)|` +
	`PATH|HOME|ENV|SHELL(?:OPTS)?|PS4|IFS|ZDOTDIR|LOCPATH|TMPDIR|CLASSPATH|.*JAVA.*_OPTIONS|.*_LIBRARY_PATH|(?i:.*_proxy))$`)

// program says how to run the user's command as one replica. The node makes one call at a time.
func (p *player) program(pod *corev1.Pod, vars map[string]string) (emulator.Program, error) {
	root := vars["FAKETF_ROOT"]
	// Python holds back what it writes to a pipe, and gRPC would send even loopback traffic to a proxy.
	env := map[string]string{"PYTHONUNBUFFERED": "1", "no_grpc_proxy": "127.0.0.1"}
	own := map[string]bool{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != "TF_CONFIG" {
			env[name], own[name] = value, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		switch value := vars[name]; {
		case name == "TF_CONFIG":
			config, err := p.onLoopback(pod.Namespace, value)
			if err != nil {
				return emulator.Program{}, err
			}
			env[name] = config
		case name == "HOSTNAME" || name == "FAKETF_ROOT":
			env[name] = value
		case own[name] && !strings.HasPrefix(name, "TFJOBLAB_"):
			p.observer.standIn("your own value for the variable " + name)
		case unsafeVariable.MatchString(name) || strings.ContainsRune(name+value, 0):
			p.observer.standIn("nothing for the variable " + name + ", which is for the image and not for this machine")
		case mounted(pod, value):
			env[name] = filepath.Join(root, path.Clean(value))
			p.observer.standIn(fmt.Sprintf("a temporary folder for the volume that %s points into", name))
		default:
			env[name] = value
		}
	}
	args, err := launch.Command(root, p.Exec)
	if err != nil {
		return emulator.Program{}, err
	}
	program := emulator.Program{Args: args}
	for name, value := range env {
		program.Env = append(program.Env, name+"="+value)
	}
	return program, p.injector.launching(pod, root)
}

// mounted reports whether a value is a path in one of the training container's volumes.
func mounted(pod *corev1.Pod, value string) bool {
	trainer := trainerOf(pod.Spec.Containers)
	return path.IsAbs(value) && slices.ContainsFunc(pod.Spec.Containers[trainer].VolumeMounts, func(m corev1.VolumeMount) bool {
		return strings.HasPrefix(path.Clean(value)+"/", path.Join("/", m.MountPath)+"/")
	})
}

var quotedAddress = regexp.MustCompile(`"[^":]+:\d+"`)

// onLoopback gives each address a port of its own, for the whole run. One address for each pod
// would not do, since TensorFlow listens on all of a machine's addresses.
func (p *player) onLoopback(namespace, config string) (string, error) {
	var err error
	config = quotedAddress.ReplaceAllStringFunc(config, func(address string) string {
		key := namespace + address
		if p.ports[key] == "" && err == nil {
			var claim io.Closer
			if p.ports[key], claim, err = port.Reserve(); err == nil {
				p.claims.Defer(claim.Close)
			}
		}
		return `"127.0.0.1:` + p.ports[key] + `"`
	})
	return config, err
}
