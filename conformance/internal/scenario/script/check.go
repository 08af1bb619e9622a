package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/judge/model"
	"github.com/tfjoblab/tfjoblab/conformance/internal/spelling"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// Limits, which docs/scenarios.md states.
const (
	mostReplicas  = 500
	longestWait   = 20 * time.Minute
	longestElapse = 10 * 365 * 24 * time.Hour
)

// examples holds the arguments of each step, as a suggestion shows them.
var examples = map[string]string{
	"exit": "{replica: worker-0, code: 0}", "drain": "{replica: worker-0}", "deletePod": "{replica: worker-0}",
	"preempt": "{replica: worker-0}", "shutDown": "{replica: worker-0}", "evict": "{replica: worker-0}",
	"loseNode": "{replica: worker-0}", "deleteService": "{replica: worker-0}", "fillCluster": "{}", "makeRoom": "{}",
	"suspend": "{}", "resume": "{}", "deleteJob": "{}", "recreateJob": "{}", "stopOperator": "{}", "startOperator": "{}",
	"scale": "{role: Worker, replicas: 3}", "edit": "{spec: {runPolicy: {backoffLimit: 1}}}",
	"crashOperator": "{afterWrites: 1}", "apiFault": "{resource: pods, kind: serverError}",
	"holdWatch": "{resource: pods, lost: true}", "releaseWatch": "{}", "meddle": "{replica: worker-0}",
	"deletePodGroup": "{}", "awaitGang": "{phase: Unknown}", "setTimeLeft": "10s",
	"wait": "2s", "elapse": "1h", "expect": "{state: Running}",
}

func example(verb string) string {
	verb = nearest(verb, slices.Sorted(maps.Keys(examples)))
	return verb + ": " + examples[verb]
}

func nearest(word string, words []string) string {
	word, _ = spelling.Nearest(word, words)
	return word
}

var validID = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// checker follows a scenario from step to step, and gathers its mistakes.
type checker struct {
	d        input.Document
	mistakes []error
	gang     string
	// sizes holds the most replicas that each role has had so far.
	sizes   map[string]int
	deleted bool
	// closer is the verb that must end the outage which is under way, or "".
	closer string
}

func (c *checker) mistake(at []string, format string, args ...any) {
	c.mistakes = append(c.mistakes, c.d.Errorf(at, format, args...))
}

func (c *checker) oneOf(at []string, value string, values []string) {
	switch key := at[len(at)-1]; {
	case value == "":
		c.mistake(at, "%s is missing; write one of %s", key, strings.Join(values, ", "))
	case !slices.Contains(values, value):
		c.mistake(at, "%.60q is no %s; did you mean %q? There are %s", value, key, nearest(value, values), strings.Join(values, ", "))
	}
}

func (c *checker) within(at []string, value, least, most int) {
	if value < least || value > most {
		c.mistake(at, "%s is %d; write a number from %d to %d", at[len(at)-1], value, least, most)
	}
}

func check(d input.Document, s Scenario, job jobSource) error {
	c := &checker{d: d, gang: s.Gang, sizes: map[string]int{}}
	if !validID.MatchString(s.ID) || len(s.ID) > 50 {
		c.mistake([]string{"id"},
			"a scenario needs an id of lower-case words joined by dashes, 50 characters at most; write one such as `id: drained-chief`")
	}
	if c.gang != "" {
		c.oneOf([]string{"gang"}, s.Gang, Gangs)
	}
	c.checkJob(job, slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Expect != nil }))
	for i, step := range s.Steps {
		at := []string{"steps", strconv.Itoa(i), step.Verb()}
		c.checkArguments(at, step)
		c.checkOrder(at, step)
	}
	if c.closer != "" {
		c.mistake([]string{"steps", strconv.Itoa(len(s.Steps) - 1)}, "%s at the end; add `- %s`", outages[c.closer], example(c.closer))
	}
	return errors.Join(c.mistakes...)
}

func (c *checker) checkJob(job jobSource, expects bool) {
	mistake := func(at []string, format string, args ...any) {
		c.mistakes = append(c.mistakes, job.document.Errorf(slices.Concat(job.path, at), format, args...))
	}
	metadata, total := job.manifest.Metadata, 0
	for key, role := range job.manifest.Spec.Roles {
		size := max(0, int(ptr.Deref(role.Replicas, 1)))
		c.sizes[strings.ToLower(key)], total = size, total+size
	}
	if total > mostReplicas {
		mistake([]string{"spec", "tfReplicaSpecs"}, "the job has %d replicas; a scenario plays %d at most", total, mostReplicas)
		clear(c.sizes)
	}
	if metadata.Name == "" && metadata.GenerateName == "" {
		mistake([]string{"metadata"}, "the job has no name; write `metadata: {name: train}`")
		return
	}
	// A scenario that nothing judges would pass whatever the operator did.
	const orExpect = "The model cannot judge such a job, so to play it as it is, add an `expect` step"
	if _, problem := model.Summarize(&job.manifest); problem != nil && !expects {
		mistake(problem.Path, "%s. %s", problem.Reason, orExpect)
	} else if key := model.Extension(metadata.Annotations); key != "" && !expects {
		mistake([]string{"metadata", "annotations", key}, "%s is an extension. %s", key, orExpect)
	}
}

func (c *checker) replicas() (names []string) {
	for _, role := range slices.Sorted(maps.Keys(c.sizes)) {
		for index := range c.sizes[role] {
			names = append(names, fmt.Sprintf("%s-%d", role, index))
		}
	}
	return names
}

func (c *checker) checkReplica(at []string, name string) {
	if names := c.replicas(); len(names) > 0 && !slices.Contains(names, name) {
		c.mistake(at, "the job has no replica %.60q; did you mean %q?", name, nearest(name, names))
	}
}

func (c *checker) checkArguments(at []string, step Step) {
	key := func(path ...string) []string { return slices.Concat(at, path) }
	end := step.End()
	if end != nil || step.LoseNode != nil || step.DeleteService != nil || step.Replica() != "" {
		c.checkReplica(key("replica"), step.Replica())
	}
	switch {
	case step.Exit != nil && end.Code == nil:
		c.mistake(at, "exit needs a code; write `- %s`", example("exit"))
	case end != nil:
		c.within(key("code"), ptr.Deref(end.Code, 0), 0, 255)
	case step.Scale != nil:
		c.within(key("replicas"), step.Scale.Replicas, 0, mostReplicas)
		role := strings.ToLower(step.Scale.Role)
		if size, has := c.sizes[role]; has {
			c.sizes[role] = max(size, min(step.Scale.Replicas, mostReplicas))
		} else if len(c.sizes) > 0 {
			c.oneOf(key("role"), step.Scale.Role, slices.Sorted(maps.Keys(c.sizes)))
		}
	case step.Edit != nil:
		c.checkEdit(at, *step.Edit)
	case step.CrashOperator != nil:
		c.within(key("afterWrites"), step.CrashOperator.AfterWrites, 1, 1000)
	case step.APIFault != nil:
		c.checkFault(at, *step.APIFault)
	case step.HoldWatch != nil:
		c.checkResource(key("resource"), step.HoldWatch.Resource)
	case step.DeletePodGroup != nil:
		c.needGang(at)
	case step.AwaitGang != nil && c.gang != "volcano":
		c.mistake(at, "only Volcano's PodGroups have these phases; add `gang: volcano` at the top")
	case step.AwaitGang != nil:
		c.oneOf(key("phase"), step.AwaitGang.Phase, Phases)
	case step.Wait != nil && time.Duration(*step.Wait) > longestWait:
		c.mistake(at, "wait takes real time, and %s at most; for longer, stop the operator and use `elapse`", longestWait)
	case step.SetTimeLeft != nil && time.Duration(*step.SetTimeLeft) > time.Minute:
		c.mistake(at, "setTimeLeft takes a minute at most, since the run waits for it; for longer, use `edit`")
	case step.Elapse != nil && time.Duration(*step.Elapse) > longestElapse:
		c.mistake(at, "elapse takes ten years at most; write a shorter time")
	case step.Expect != nil:
		c.checkExpect(at, *step.Expect)
	}
}

func (c *checker) needGang(at []string) {
	if c.gang == "" {
		c.mistake(at, "the job has no PodGroup; add `gang: volcano` or `gang: coscheduling` at the top")
	}
}

func (c *checker) checkResource(at []string, resource string) {
	c.oneOf(at, resource, Resources)
	if resource == "podgroups" {
		c.needGang(at)
	}
}

func (c *checker) checkFault(at []string, fault APIFault) {
	key := func(name string) []string { return append(slices.Clip(at), name) }
	c.checkResource(key("resource"), fault.Resource)
	c.oneOf(key("kind"), fault.Kind, FaultKinds)
	c.within(key("times"), fault.Times, 0, 5)
	switch {
	case fault.For == nil:
	case fault.Times > 0:
		c.mistake(key("for"), "a fault has times or for; remove one of them")
	case time.Duration(*fault.For) > longestWait:
		c.mistake(key("for"), "a fault takes real time, and %s at most", longestWait)
	}
}

func (c *checker) checkEdit(at []string, edit Edit) {
	var manifest tfjob.Manifest
	data, _ := json.Marshal(edit) // It was JSON a moment ago.
	documents, err := input.Parse("", data)
	if err == nil {
		err = documents[0].Decode(&manifest)
	}
	if err != nil {
		c.mistake(at, "%s", strings.TrimPrefix(err.Error(), ":1: "))
	} else if len(edit) == 0 {
		c.mistake(at, "edit changes nothing; write `- %s`", example("edit"))
	}
	for key, role := range manifest.Spec.Roles {
		if role.Replicas != nil {
			c.mistake(slices.Concat(at, []string{"spec", "tfReplicaSpecs", key, "replicas"}),
				"a role is resized by its own step; write `- %s`", example("scale"))
		}
	}
}

func (c *checker) checkExpect(at []string, expect Expect) {
	if expect.State != "" {
		c.oneOf(slices.Concat(at, []string{"state"}), expect.State, States)
	} else if len(expect.Job) == 0 && expect.Pods == nil && expect.Running == nil {
		c.mistake(at, "expect asks nothing; give it a state, a job, pods or running")
	}
	for _, list := range []struct {
		key   string
		names *[]string
	}{{"pods", expect.Pods}, {"running", expect.Running}} {
		for i, name := range ptr.Deref(list.names, nil) {
			c.checkReplica(slices.Concat(at, []string{list.key, strconv.Itoa(i)}), name)
		}
	}
}

var needTheJob = []string{
	"suspend", "resume", "scale", "edit", "setTimeLeft", "elapse", "deleteJob", "meddle", "deletePodGroup", "awaitGang",
}

// outages describes each outage, by the verb that ends it.
var outages = map[string]string{"startOperator": "the operator is still stopped", "releaseWatch": "a watch is still held"}

func (c *checker) checkOrder(at []string, step Step) {
	switch {
	case step.Closer() != nil && c.closer != "":
		c.mistake(at, "%s; remove this step, or put `- %s` before it", outages[c.closer], example(c.closer))
	case (step.StartOperator != nil || step.Elapse != nil) && c.closer != "startOperator":
		c.mistake(at, "%s needs the operator to be stopped; put `- %s` before it", step.Verb(), example("stopOperator"))
	case step.ReleaseWatch != nil && c.closer != "releaseWatch":
		c.mistake(at, "no watch is held; put `- %s` before this step", example("holdWatch"))
	case c.deleted && (step.Replica() != "" || slices.Contains(needTheJob, step.Verb())):
		c.mistake(at, "the job has been deleted; put `- %s` before this step", example("recreateJob"))
	}
	if closer := step.Closer(); closer != nil {
		c.closer = closer.Verb()
	} else if step.Verb() == c.closer {
		c.closer = ""
	}
	c.deleted = step.DeleteJob != nil || c.deleted && step.RecreateJob == nil
}
