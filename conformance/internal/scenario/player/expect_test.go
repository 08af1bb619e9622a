package player

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestAnExpectationIsASubset(t *testing.T) {
	const job = `{status: {conditions: [{type: Created}, {type: Running, status: "True"}], replicaStatuses: {Worker: {active: 2}}}}`
	for want, at := range map[string]string{
		`{status: {replicaStatuses: {Worker: {active: 2, failed: 0}}}}`: "",
		`{status: {conditions: [{type: Running, status: "True"}]}}`:     "",
		`{status: {completionTime: null}}`:                              "",
		`{status: {replicaStatuses: {Worker: {active: 1}}}}`:            ".status.replicaStatuses.Worker.active",
		`{status: {replicaStatuses: {Chief: {succeeded: 1}}}}`:          ".status.replicaStatuses.Chief.succeeded",
		`{status: {conditions: [{type: Created, status: "True"}]}}`:     ".status.conditions[]",
		`{status: {replicaStatuses: null}}`:                             ".status.replicaStatuses",
	} {
		var got, wanted any
		if yaml.Unmarshal([]byte(job), &got) != nil || yaml.Unmarshal([]byte(want), &wanted) != nil {
			t.Fatal("bad YAML in", want)
		}
		if path, _, _ := mismatch(got, wanted, ""); path != at {
			t.Errorf("%s differs at %q, and not %q", want, path, at)
		}
	}
}
