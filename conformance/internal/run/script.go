package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// sharedPath is where the node shows all containers one folder. No manifest mounts anything over it.
const sharedPath = "/.tfjoblab"

// Training is what the flags say of the stand-in program. What is set overrides a script in the manifest, and faults add to it.
type Training struct {
	Strategy faketf.Strategy
	Steps    int
	StepTime time.Duration
	Faults   []Fault
}

// overrides reports whether any flag but --fault is set.
func (t Training) overrides() bool { return t.Strategy != "" || t.Steps != 0 || t.StepTime != 0 }

// amends reports whether the flags change a script.
func (t Training) amends() bool {
	return t.overrides() || slices.ContainsFunc(t.Faults, func(f Fault) bool { return !f.timed() })
}

// script gives every role its script, and returns the longest time that those may spend on purpose with nothing to show.
func (t Training) script(jobs []job, others []object) (pause time.Duration, err error) {
	for number, j := range jobs {
		for _, r := range j.roles {
			if r.trainer() < 0 {
				continue
			}
			at := r.path("template", "spec", "containers", strconv.Itoa(r.trainer()), "env")
			script, err := ownScript(r.template.Spec.Containers[r.trainer()], others)
			if errors.Is(err, errIndirect) && !t.amends() {
				continue
			}
			if err != nil {
				return 0, j.source.Errorf(at, "%s: %w", faketf.ScriptEnv, err)
			}
			// Checkpoints and the count of attempts have to outlive a pod.
			script.ModelDir = cmp.Or(script.ModelDir, fmt.Sprintf("%s/%d", sharedPath, number))
			if script, err = t.amend(script, r); err != nil {
				return 0, err
			}
			j.setScript(r, script)
			pause = max(pause, longestPause(script, r))
		}
	}
	return pause, nil
}

// waits returns how long the faults that no script holds may keep a job from showing anything.
func (t Training) waits(jobs []job, exec bool) (pause time.Duration) {
	var grace time.Duration
	for _, f := range t.Faults {
		pause += f.after
		if exec || f.timed() {
			pause += time.Duration(f.script.Delay)
		}
		for _, j := range jobs {
			for _, r := range j.roles {
				if f.hits(r) && (f.disruption != "" || f.script.Action == faketf.IgnoreSIGTERM && (exec || f.timed())) {
					grace = max(grace, r.grace())
				}
			}
		}
	}
	return pause + grace
}

// checkExec refuses what only faketf can do.
func (t Training) checkExec() error {
	if t.overrides() {
		return errors.New("--strategy, --steps and --step-time are for faketf, and --exec runs your program in its place")
	}
	for _, f := range t.Faults {
		if f.script.Step != nil {
			return fmt.Errorf("--fault %q: only faketf has steps; with --exec, write after=DURATION or line=TEXT", f.text)
		}
		if f.script.Action == faketf.SaveOnSIGTERM {
			return fmt.Errorf("--fault %q: with --exec, it is your program that answers SIGTERM; send it one with drain", f.text)
		}
	}
	return nil
}

func (t Training) checkReplicas(jobs []job) error {
	var roles []role
	var names []string
	for _, j := range jobs {
		for _, r := range j.roles {
			roles, names = append(roles, r), append(names, fmt.Sprintf("%d %s", r.replicas, strings.ToLower(r.name)))
		}
	}
	for _, f := range t.Faults {
		if !slices.ContainsFunc(roles, f.hits) {
			return fmt.Errorf("--fault %q hits no replica: the file has %s, and indexes start at 0", f.text, strings.Join(names, ", "))
		}
	}
	return nil
}

var errIndirect = errors.New("flags cannot amend a script that comes from another object; give it as a value, or leave the flags out")

func ownScript(c corev1.Container, others []object) (faketf.Script, error) {
	for _, v := range slices.Backward(c.Env) {
		switch {
		case v.Name != faketf.ScriptEnv:
		case v.ValueFrom != nil:
			return faketf.Script{}, errIndirect
		case v.Value != "":
			return faketf.ParseScript(v.Value)
		}
	}
	for _, o := range others {
		if len(c.EnvFrom) > 0 && o.source.Text("data", faketf.ScriptEnv)+o.source.Text("stringData", faketf.ScriptEnv) != "" {
			return faketf.Script{}, errIndirect
		}
	}
	return faketf.Script{}, nil
}

func (t Training) amend(script faketf.Script, r role) (faketf.Script, error) {
	script.Strategy, script.Steps = cmp.Or(t.Strategy, script.Strategy), cmp.Or(t.Steps, script.Steps)
	script.StepTime = cmp.Or(faketf.Duration(t.StepTime), script.StepTime)
	if err := script.Validate(); err != nil {
		return script, err
	}
	for _, f := range t.Faults {
		if !f.hits(r) {
			continue
		}
		script.Faults = append(script.Faults, f.entries()...)
		if err := script.Validate(); err != nil {
			return script, fmt.Errorf("--fault %q: %w", f.text, cmp.Or(errors.Unwrap(err), err))
		}
	}
	return script, nil
}

func (j job) setScript(r role, script faketf.Script) {
	field, _, _ := unstructured.NestedFieldNoCopy(j.Object, r.path("template", "spec", "containers")...)
	containers, _ := field.([]any)
	if r.trainer() >= len(containers) {
		return // A key is misspelt, which the target will say.
	}
	if container, ok := containers[r.trainer()].(map[string]any); ok {
		env, _ := container["env"].([]any)
		entry := map[string]any{"name": faketf.ScriptEnv, "value": script.String()}
		found := false
		for i, v := range env {
			if fields, _ := v.(map[string]any); fields["name"] == faketf.ScriptEnv {
				env[i], found = entry, true
			}
		}
		if !found {
			container["env"] = append(env, entry)
		}
	}
}

func longestPause(script faketf.Script, r role) time.Duration {
	var slow, grace time.Duration
	for _, f := range script.Faults {
		slow += time.Duration(f.Delay)
		if f.Action == faketf.IgnoreSIGTERM {
			grace = r.grace()
		}
	}
	return time.Duration(script.StepTime) + slow + grace
}
