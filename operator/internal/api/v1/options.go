package v1

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// AnnotationPrefix starts the key of every option.
const AnnotationPrefix = "tfjoblab.io/"

// StallAction is what happens to a job that has stalled.
type StallAction string

// The stall actions. With none, only a chief that hangs after the training is run again.
const (
	StallReport  StallAction = "Report"
	StallRestart StallAction = "Restart"
	StallSucceed StallAction = "Succeed"
	StallFail    StallAction = "Fail"
)

// RestartScope says what is restarted when a replica dies.
type RestartScope string

// The restart scopes.
const (
	ScopeReplica RestartScope = "Replica"
	ScopeGroup   RestartScope = "Group"
)

// Options are the settings beyond Kubeflow's API. They are annotations, since its CRD prunes added fields.
type Options struct {
	IdleGrace time.Duration
	// These four are nil unless the user has set them.
	StallGrace     *time.Duration
	EvaluatorGrace *time.Duration
	SidecarGrace   *time.Duration
	StragglerGrace *time.Duration

	StallAction      StallAction
	IgnoreSidecars   []string
	LostNodeGrace    time.Duration
	TerminatingGrace time.Duration
	RestartScope     RestartScope
	PeerGrace        time.Duration
	RestartBackoff   time.Duration
	PromptRestarts   int
	ProtectResults   bool
	Elastic          bool
	JoinGrace        time.Duration
	LeaveGrace       time.Duration

	FailureRules    []FailureRule
	AttemptLogLines int
	// These two are zero for none.
	StartDeadline time.Duration
	MemoryCeiling resource.Quantity
}

// DefaultLostNodeGrace is as long as the tolerations that Kubernetes gives every pod.
const DefaultLostNodeGrace = 5 * time.Minute

var defaultOptions = Options{
	IdleGrace:        10 * time.Minute,
	LostNodeGrace:    DefaultLostNodeGrace,
	TerminatingGrace: 5 * time.Minute,
	RestartScope:     ScopeReplica,
	PeerGrace:        time.Minute, // Kubernetes takes 50 s to notice a lost node.
	RestartBackoff:   10 * time.Second,
	PromptRestarts:   6,
	JoinGrace:        5 * time.Minute,
	LeaveGrace:       5 * time.Minute,
	AttemptLogLines:  20,
}

// setters maps each annotation, without its prefix, to the function that stores its value.
func (o *Options) setters() map[string]func(string) error {
	return map[string]func(string) error{
		"idle-grace":        duration(&o.IdleGrace),
		"stall-grace":       optionalDuration(&o.StallGrace),
		"stall-action":      oneOf(&o.StallAction, StallReport, StallRestart, StallSucceed, StallFail),
		"evaluator-grace":   optionalDuration(&o.EvaluatorGrace),
		"sidecar-grace":     optionalDuration(&o.SidecarGrace),
		"ignore-sidecars":   containerNames(&o.IgnoreSidecars),
		"straggler-grace":   optionalDuration(&o.StragglerGrace),
		"lost-node-grace":   duration(&o.LostNodeGrace),
		"terminating-grace": duration(&o.TerminatingGrace),
		"restart-scope":     oneOf(&o.RestartScope, ScopeReplica, ScopeGroup),
		"peer-grace":        duration(&o.PeerGrace),
		"restart-backoff":   duration(&o.RestartBackoff),
		"prompt-restarts":   count(&o.PromptRestarts),
		"protect-results":   boolean(&o.ProtectResults),
		"elastic":           boolean(&o.Elastic),
		"join-grace":        duration(&o.JoinGrace),
		"leave-grace":       duration(&o.LeaveGrace),
		"failure-rules":     failureRules(&o.FailureRules),
		"attempt-log-lines": count(&o.AttemptLogLines),
		"start-deadline":    duration(&o.StartDeadline),
		"memory-ceiling":    memory(&o.MemoryCeiling),
	}
}

// Annotations lists the key of every option.
func Annotations() []string {
	keys := slices.Sorted(maps.Keys(new(Options).setters()))
	for i := range keys {
		keys[i] = AnnotationPrefix + keys[i]
	}
	return keys
}

// CheckOptions returns what is wrong with the values of the options among some annotations.
func CheckOptions(annotations map[string]string) field.ErrorList {
	return new(Options).read(annotations)
}

// read keeps the earlier value for a bad one. It ignores unknown keys, which a later release may define.
func (o *Options) read(annotations map[string]string) (problems field.ErrorList) {
	var setters map[string]func(string) error
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		name, ours := strings.CutPrefix(key, AnnotationPrefix)
		if !ours {
			continue
		}
		if setters == nil {
			setters = o.setters()
		}
		if set := setters[name]; set != nil {
			if err := set(annotations[key]); err != nil {
				problems = append(problems, field.Invalid(annotationPath(name), annotations[key], err.Error()))
			}
		}
	}
	return problems
}

func annotationPath(name string) *field.Path {
	return field.NewPath("metadata", "annotations").Key(AnnotationPrefix + name)
}

// maxGrace keeps sums of periods far from overflow.
const maxGrace = 10 * 365 * 24 * time.Hour

func duration(to *time.Duration) func(string) error {
	return func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return errors.New("must be a duration such as 90s or 10m, and not negative")
		}
		*to = min(d, maxGrace)
		return nil
	}
}

func optionalDuration(to **time.Duration) func(string) error {
	return func(text string) error {
		var d time.Duration
		err := duration(&d)(text)
		if err == nil {
			*to = &d
		}
		return err
	}
}

var nameList = regexp.MustCompile(`^ *([a-z0-9-]+ *(, *[a-z0-9-]+ *)*)?$`)

func containerNames(to *[]string) func(string) error {
	return func(text string) error {
		if !nameList.MatchString(text) {
			return errors.New("must be names of containers, with commas between them")
		}
		*to = strings.Fields(strings.ReplaceAll(text, ",", " "))
		return nil
	}
}

// memorySize demands a unit, and has no "m", which would be a thousandth of a byte.
var memorySize = regexp.MustCompile(`^(0|[0-9]{1,6}([.][0-9]{1,3})?[MGT]i?)$`)

func memory(to *resource.Quantity) func(string) error {
	return func(text string) error {
		if !memorySize.MatchString(text) {
			return errors.New("must be an amount of memory such as 512Mi or 32Gi")
		}
		*to = resource.MustParse(text)
		return nil
	}
}

func count(to *int) func(string) error {
	return func(text string) error {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return errors.New("must be a whole number, and not negative")
		}
		*to = int(n)
		return nil
	}
}

func boolean(to *bool) func(string) error {
	return func(text string) error {
		if text != "true" && text != "false" {
			return errors.New(`must be "true" or "false"`)
		}
		*to = text == "true"
		return nil
	}
}

func oneOf[T ~string](to *T, allowed ...T) func(string) error {
	return func(text string) error {
		if !slices.Contains(allowed, T(text)) {
			return fmt.Errorf("must be one of %q", allowed)
		}
		*to = T(text)
		return nil
	}
}
