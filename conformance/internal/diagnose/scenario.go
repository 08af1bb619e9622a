package diagnose

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
)

// mostReplicas of a role show any of these faults, and keep a replay quick.
const mostReplicas = 2

// scenario builds a job of the same shape from nothing, so that no image, variable, argument or label of the user's is in it.
func (e *exam) scenario(policy dump.RunPolicy, steps ...script.Step) *script.Scenario {
	if e.size(e.leader.Role) == 0 || e.NoSpec {
		return nil
	}
	policy.CleanPodPolicy = oneOf(e.Spec.Policy.CleanPodPolicy, tfjob.CleanPolicies)
	job := builder.New().Named("train").SetEncoded(policy, "spec", "runPolicy")
	for name, key := range tfjob.RoleKeys {
		if role := e.spec.Roles[name]; role.Replicas > 0 {
			restart := cmp.Or(oneOf(role.RestartPolicy, tfjob.RestartPolicies), tfjob.Never)
			job = job.Role(key, min(role.Replicas, mostReplicas)).Under(restart)
		}
	}
	return &script.Scenario{Steps: steps, Job: job.MustBuild()}
}

func oneOf(value string, known []string) string {
	if slices.Contains(known, value) {
		return value
	}
	return ""
}

func exit(replica string, code int) script.Step {
	return script.Step{Exit: &script.End{Replica: replica, Code: &code}}
}

func exitOf(role string, code int) *script.End { return exit(role+"-0", code).Exit }

func expect(state string) script.Step { return script.Step{Expect: &script.Expect{State: state}} }

func wait(d time.Duration) script.Step { return script.Step{Wait: new(script.Duration(d))} }

// finish ends the job as it ended in the dump, where a replica's own exit can.
func (e *exam) finish() (steps []script.Step, state string) {
	switch policy := e.spec.Roles[e.leader.Role].RestartPolicy; {
	case policy == tfjob.Always:
		return nil, ""
	case e.is("Succeeded") == nil && policy != tfjob.OnFailure:
		return []script.Step{exit(e.leader.Role+"-0", 1)}, "Failed"
	}
	// tfjoblab's operator would wait for an evaluator.
	for i := range min(e.size(tfjob.Evaluator), mostReplicas) {
		steps = append(steps, exit(fmt.Sprint(tfjob.Evaluator, "-", i), 0))
	}
	return append(steps, exit(e.leader.Role+"-0", 0)), "Succeeded"
}

func (e *exam) leakScenario() *script.Scenario {
	steps, state := e.finish()
	if state == "" || e.total() < 2 {
		return nil
	}
	return e.scenario(dump.RunPolicy{}, append(steps, script.Step{Expect: &script.Expect{State: state, Running: &[]string{}}})...)
}

// churnScenario leaves the verdict to the rule that an operator falls quiet.
func (e *exam) churnScenario() *script.Scenario {
	steps, state := e.finish()
	s := e.scenario(dump.RunPolicy{TTL: new(int64(72 * 60 * 60))}, append(steps, expect(state), wait(5*time.Second))...)
	if s == nil || state == "" {
		return nil
	}
	s.Gang = "volcano"
	return s
}

func (e *exam) suspendScenario() *script.Scenario {
	return e.scenario(dump.RunPolicy{TTL: new(int64(3600))},
		script.Step{Suspend: &script.Empty{}}, script.Step{Expect: &script.Expect{State: "Suspended", Pods: &[]string{}}})
}

func (e *exam) deadlineScenario() *script.Scenario {
	return e.scenario(dump.RunPolicy{Deadline: new(int64(8))}, wait(9*time.Second), expect("Failed"))
}

func (e *exam) retryScenario(role string) *script.Scenario {
	kill := exit(role+"-0", 137)
	return e.scenario(dump.RunPolicy{BackoffLimit: new(int64(2))}, kill, kill, kill, expect("Failed"))
}

func (e *exam) stopScenario(stop script.Step) *script.Scenario {
	return e.scenario(dump.RunPolicy{}, stop, expect("Running"))
}

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

// WriteScenarios writes a file for each fault that can be replayed, and notes it in the findings.
// out is a folder, or one file for them all if it ends in .yaml or .yml. No file with other content is overwritten.
func (r *Result) WriteScenarios(out string) error {
	single := slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(out))
	written, used := map[string]string{}, map[string]int{}
	var all [][]byte
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.replay == nil {
			continue
		}
		// Jobs of one shape share a file.
		s := *f.replay
		s.Description = "Written by tfjoblab diagnose for " + f.Requirement + "."
		shape, err := s.Marshal()
		if err != nil {
			return err
		}
		if path, seen := written[string(shape)]; seen {
			f.Scenario = path
			continue
		}
		s.ID = strings.Trim(notInID.ReplaceAllString(strings.ToLower(f.Job[:min(len(f.Job), 18)]+" "+f.Cause), "-"), "-")
		used[s.ID]++
		if used[s.ID] > 1 {
			s.ID = fmt.Sprint(s.ID, "-", used[s.ID])
		}
		text, err := s.Marshal()
		if err != nil {
			return err
		}
		if !single {
			path := filepath.Join(out, s.ID+".yaml")
			if err := create(path, text); err != nil {
				return err
			}
			f.Scenario = path
		}
		written[string(shape)], all = f.Scenario, append(all, text)
	}
	if len(all) == 0 {
		r.Notes = append(r.Notes, "No scenario was written, since no finding is a fault of the operator that steps can repeat.")
	} else if single {
		return r.writeTogether(out, all)
	}
	return nil
}

// writeTogether names the file in the findings only once it holds their scenarios.
func (r *Result) writeTogether(path string, texts [][]byte) error {
	if err := create(path, bytes.Join(texts, []byte("---\n"))); err != nil {
		return err
	}
	for i := range r.Findings {
		if r.Findings[i].replay != nil {
			r.Findings[i].Scenario = path
		}
	}
	return nil
}

func create(path string, text []byte) error {
	if old, err := input.ReadAtMost(path, len(text)); errors.Is(err, input.ErrTooLarge) || err == nil && !bytes.Equal(old, text) {
		return fmt.Errorf("%s exists with other content; remove it, or give another --out", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
