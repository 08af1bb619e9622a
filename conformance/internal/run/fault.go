package run

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// FaultSyntax is the form of a fault on the command line.
const FaultSyntax = "REPLICA:ACTION[,times=N][,step=N|after=DURATION|line=TEXT]"

// Each start that a fault hits is one entry of the script, which has to fit in a variable.
const maxTimes = 100

// Fault is something that the user wants to go wrong.
type Fault struct {
	text   string
	script faketf.Fault
	// times is how many starts of the replica it hits; 0 is all.
	times int
	// disruption is set, in place of the script's action, if the cluster stops the pod.
	disruption string
	// after counts from the replica's start, and line is a part of a line of its output.
	after time.Duration
	line  string
}

// actions lists all that a fault can do.
const actions = "exit=CODE, oom, hang, slow=DURATION, ignore-sigterm, save-on-sigterm, " +
	"drain, delete, preempt, taint, node-pressure, shutdown, lose-node and delete-node"

var lineKey = regexp.MustCompile(`(?i),\s*line=`)

var replicaPattern = regexp.MustCompile(`^([a-z]+)(?:-(\d{1,9}))?$`)

// ParseFault reads FaultSyntax.
func ParseFault(text string) (Fault, error) {
	f := Fault{text: text, times: 1}
	if err := f.parse(); err != nil {
		return Fault{}, fmt.Errorf("--fault %q: %w", text, err)
	}
	return f, nil
}

func (f *Fault) parse() error {
	// The line is all that follows its key, so it may hold commas, and keeps its letter case.
	text := f.text
	if at := lineKey.FindStringIndex(text); at != nil {
		text, f.line = text[:at[0]], text[at[1]:]
		if f.line == "" {
			return errors.New("line needs the text to wait for, as in line=Epoch 2")
		}
	}
	replica, rest, found := strings.Cut(strings.ToLower(text), ":")
	match := replicaPattern.FindStringSubmatch(strings.TrimSpace(replica))
	if !found || match == nil || match[1] == "all" && match[2] != "" {
		return fmt.Errorf("write %s, as in worker-1:exit=130,step=5; REPLICA is a role, a role and an index, or all", FaultSyntax)
	}
	if match[1] != "all" {
		f.script.Role = match[1]
	}
	if index, err := strconv.Atoi(match[2]); err == nil {
		f.script.Index = &index
	}
	seen := map[string]bool{}
	for i, part := range strings.Split(rest, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		if seen[key] {
			return fmt.Errorf("%s is given twice", key)
		}
		seen[key] = true
		set := f.setOption
		if i == 0 {
			set = f.setAction
		}
		if err := set(key, value); err != nil {
			return err
		}
	}
	if seen["step"] && f.timed() || seen["after"] && f.line != "" {
		return errors.New("give only one of step, after and line")
	}
	return nil
}

var plainActions = map[string]faketf.Action{
	"oom": faketf.OOMKill, "hang": faketf.Hang, "ignore-sigterm": faketf.IgnoreSIGTERM, "save-on-sigterm": faketf.SaveOnSIGTERM,
}

func (f *Fault) setAction(name, value string) error {
	switch scripted, plain := plainActions[name]; {
	case (plain || action.InFaults[name] != "") && value != "":
		return fmt.Errorf("%s takes no value", name)
	case action.InFaults[name] != "":
		// faketf waits at a gate for the cluster, or a step would be over before the pod is stopped.
		f.disruption, f.script.Action, f.script.Gate = name, faketf.Gate, f.gate()
	case plain:
		f.script.Action = scripted
	case name == "exit":
		code, err := strconv.ParseUint(value, 10, 8)
		if err != nil {
			return errors.New("exit needs a code from 0 to 255, as in exit=1")
		}
		f.script.Action, f.script.Code = faketf.Exit, int(code)
	case name == "slow":
		delay, err := time.ParseDuration(value)
		if err != nil || delay <= 0 {
			return errors.New("slow needs a duration, as in slow=3s")
		}
		f.script.Action, f.script.Delay = faketf.SlowStart, faketf.Duration(delay)
	default:
		return fmt.Errorf("%q is not one of the actions %s", name, actions)
	}
	return nil
}

func (f *Fault) setOption(name, value string) error {
	n, err := strconv.Atoi(value)
	switch {
	case name == "step" && value == "end":
		f.script.Step = new(faketf.AtEnd)
	case name == "step" && err == nil && n >= 0:
		f.script.Step = &n
	case name == "step":
		return errors.New("step must be a number or end")
	case name == "after":
		if f.after, err = time.ParseDuration(value); err != nil || f.after <= 0 {
			return errors.New("after needs a duration, as in after=10s")
		}
	case name == "times" && value == "always":
		f.times = 0
	case name == "times" && err == nil && n >= 1 && n <= maxTimes:
		f.times = n
	case name == "times":
		return fmt.Errorf("times must be from 1 to %d, or always", maxTimes)
	default:
		return fmt.Errorf("%q is not one of step, after, line and times; give --fault once for each action", name)
	}
	return nil
}

func (f Fault) timed() bool { return f.after > 0 || f.line != "" }

func (f Fault) gate() string { return fmt.Sprintf("fault-%08x", crc32.ChecksumIEEE([]byte(f.text))) }

// names reports whether the fault is for the replica of that pod.
func (f Fault) names(pod string) bool {
	role, index, _ := history.ReplicaOf(pod)
	return cmp.Or(f.script.Role, role) == role && ptr.Deref(f.script.Index, index) == index
}

func (f Fault) hits(r role) bool {
	return (f.script.Role == "" || strings.EqualFold(f.script.Role, r.name)) && ptr.Deref(f.script.Index, 0) < r.replicas
}

// trace is how a pod's process exited, or a line of its log that starts with faultLine.
type trace struct{ pod, text string }

const faultLine = "fault: "

func exitTrace(code int) string { return fmt.Sprint("exit ", code) }

// playedIn is false only if the fault is known not to have happened.
func (f Fault) playedIn(traces []trace) bool {
	want, visible := map[faketf.Action]string{
		faketf.Exit:      fmt.Sprint(faultLine, "exiting with code ", f.script.Code),
		faketf.OOMKill:   exitTrace(137),
		faketf.Hang:      faultLine + "hanging",
		faketf.SlowStart: fmt.Sprint(faultLine, "pausing for ", time.Duration(f.script.Delay)),
	}[f.script.Action]
	return !visible || slices.ContainsFunc(traces, func(t trace) bool { return t.text == want && f.names(t.pod) })
}

func (f Fault) entries() []faketf.Fault {
	if f.timed() {
		return nil
	}
	if f.times == 0 {
		return []faketf.Fault{f.script}
	}
	entries := make([]faketf.Fault, f.times)
	for attempt := range entries {
		entries[attempt] = f.script
		entries[attempt].Attempt = &attempt
	}
	return entries
}
