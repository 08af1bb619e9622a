// Package tfconfig reads TF_CONFIG. It shares no code with any operator, so
// that an operator's mistake cannot cancel out.
package tfconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// The task types that TensorFlow knows. Letter case counts.
const (
	Chief     = "chief"
	Master    = "master"
	Worker    = "worker"
	PS        = "ps"
	Evaluator = "evaluator"
)

// Config is the content of TF_CONFIG.
type Config struct {
	Cluster Cluster `json:"cluster"`
	// SparseCluster is what Kubeflow wrote for dynamic workers up to v1.6.
	// TensorFlow ignores it.
	SparseCluster Cluster `json:"sparseCluster"`
	Task          Task    `json:"task"`
}

// Task names one process of a cluster.
type Task struct {
	Type  string `json:"type"`
	Index int    `json:"index"`
}

func (t Task) String() string { return fmt.Sprintf("/job:%s/task:%d", t.Type, t.Index) }

// Cluster holds the tasks of each type.
type Cluster map[string]Job

// Job maps task indexes to addresses. It is nil where the JSON has null.
type Job map[int]string

// Parse reads the syntax only; each strategy has its own idea of a valid cluster.
func Parse(text string) (Config, error) {
	var c Config
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		return Config{}, fmt.Errorf("TF_CONFIG is not valid: %w", err)
	}
	return c, nil
}

// UnmarshalJSON reads a list of addresses, or the sparse form: an object keyed by index.
func (j *Job) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] != '[' {
		return json.Unmarshal(data, (*map[int]string)(j))
	}
	var list []string
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	*j = maps.Collect(slices.All(list))
	return nil
}

// UnmarshalJSON accepts an index in quotes, as Python's int() does.
func (t *Task) UnmarshalJSON(data []byte) error {
	raw := struct {
		Type  string      `json:"type"`
		Index json.Number `json:"index"`
	}{Index: "0"}
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	index, err := strconv.Atoi(raw.Index.String())
	if err != nil || index < 0 {
		return fmt.Errorf("task index %s is not a whole number from 0 up", raw.Index)
	}
	*t = Task{Type: raw.Type, Index: index}
	return nil
}

// Address returns where a task listens.
func (c Cluster) Address(t Task) (string, error) {
	job, listed := c[t.Type]
	if !listed {
		return "", fmt.Errorf("task type %q is not in the cluster, which has %q", t.Type, slices.Sorted(maps.Keys(c)))
	}
	address, listed := job[t.Index]
	if !listed {
		return "", fmt.Errorf("task %s is not in the cluster, which has %d of that type", t, len(job))
	}
	return address, nil
}

// Tasks lists the tasks of the given types, in that order and then by index.
func (c Cluster) Tasks(types ...string) []Task {
	var tasks []Task
	for _, t := range types {
		for _, index := range slices.Sorted(maps.Keys(c[t])) {
			tasks = append(tasks, Task{Type: t, Index: index})
		}
	}
	return tasks
}
