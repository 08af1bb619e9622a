package main

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// amendment puts one item first in a list in the operator's manifests.
type amendment struct {
	kind, name, list string
	// item is given a CEL expression that holds in the namespace of the spec that the mutant is cast for.
	item func(here string) map[string]any
}

// amendments holds the mutants that differ in their manifests, by name.
var amendments = map[string]amendment{}

// amending registers how the mutant of that name changes the manifests, and returns the name.
func amending(name string, a amendment) string {
	amendments[name] = a
	return name
}

func inPolicy(list string, item func(here string) map[string]any) amendment {
	return amendment{"ValidatingAdmissionPolicy", "tfjobs.tfjoblab.io", list, item}
}

// admitting makes the admission policy skip the requests for which a CEL expression holds.
func admitting(expression string) amendment {
	return inPolicy("/spec/matchConditions", func(here string) map[string]any {
		return map[string]any{"name": fmt.Sprintf("mutant-%x", crc32.ChecksumIEEE([]byte(here))), "expression": "!(" + here + " && " + expression + ")"}
	})
}

// refusing makes it refuse them.
func refusing(expression string) amendment {
	return inPolicy("/spec/validations", func(here string) map[string]any {
		return map[string]any{"expression": "!(" + here + " && " + expression + ")", "message": "the job is invalid"}
	})
}

// granting lets the operator use a verb on TFJobs.
func granting(verb string) amendment {
	return amendment{"ClusterRole", "tfjob-operator", "/rules", func(string) map[string]any {
		return map[string]any{"apiGroups": []string{"kubeflow.org"}, "resources": []string{"tfjobs"}, "verbs": []string{verb}}
	}}
}

// amendDeploy patches a copy of the operator's kustomization for the mutants in a cast.
func amendDeploy(dir, cast string) error {
	var patches []map[string]any
	add := func(a amendment, path string, value any) error {
		patch, err := json.Marshal([]map[string]any{{"op": "add", "path": path, "value": value}})
		patches = append(patches, map[string]any{"target": map[string]string{"kind": a.kind, "name": a.name}, "patch": string(patch)})
		return err
	}
	// The policy has no such list to add to.
	conditions := admitting("")
	if err := add(conditions, conditions.list, []any{}); err != nil {
		return err
	}
	for part := range strings.FieldsSeq(cast) {
		id, name, _ := strings.Cut(part, "=")
		if a, ok := amendments[name]; ok {
			if err := add(a, a.list+"/0", a.item(fmt.Sprintf("request.namespace.matches('^%s-[a-z0-9]+$')", id))); err != nil {
				return err
			}
		}
	}

	path := filepath.Join(dir, "kustomization.yaml")
	original, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	more, err := yaml.Marshal(map[string]any{"patches": patches})
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(original, more...), 0o600)
}
