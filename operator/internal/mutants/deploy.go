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

// amendment changes one object of the operator's manifests.
type amendment struct {
	kind, name string
	// op and path are those of a JSON patch.
	op, path string
	// value is given a CEL expression that holds in the namespace of the spec that the mutant is cast for. A removal has none.
	value func(here string) any
}

// takesAway reports a removal, which cannot be kept to one namespace and so would harm the other specs of its run.
func (a amendment) takesAway() bool { return a.op == "remove" }

// amendments holds the mutants that differ in their manifests, by name.
var amendments = map[string]amendment{}

// amending registers how the mutant of that name changes the manifests, and returns the name.
func amending(name string, a amendment) string {
	amendments[name] = a
	return name
}

func inPolicy(path string, value func(here string) any) amendment {
	return amendment{"ValidatingAdmissionPolicy", "tfjobs.tfjoblab.io", "add", path, value}
}

// These are where the CRD describes a job's spec and its status.
const (
	specSchema   = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties"
	statusSchema = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties"
)

func inCRD(op, path string, value func(here string) any) amendment {
	return amendment{"CustomResourceDefinition", "tfjobs.kubeflow.org", op, path, value}
}

// admitting makes the admission policy skip the requests for which a CEL expression holds.
func admitting(expression string) amendment {
	return inPolicy("/spec/matchConditions/0", func(here string) any {
		name := fmt.Sprintf("mutant-%x", crc32.ChecksumIEEE([]byte(here)))
		return map[string]any{"name": name, "expression": "!(" + here + " && " + expression + ")"}
	})
}

// refusing makes it refuse them.
func refusing(expression string) amendment {
	return inPolicy("/spec/validations/0", func(here string) any {
		return map[string]any{"expression": "!(" + here + " && " + expression + ")", "message": "the job is invalid"}
	})
}

// granting lets the operator use a verb on TFJobs, or on a subresource of theirs.
func granting(verb, resource string) amendment {
	return amendment{"ClusterRole", "tfjob-operator", "add", "/rules/0", func(string) any {
		return map[string]any{"apiGroups": []string{"kubeflow.org"}, "resources": []string{resource}, "verbs": []string{verb}}
	}}
}

// amendDeploy patches a copy of the operator's kustomization for the mutants in a cast.
func amendDeploy(dir, cast string) error {
	var patches []map[string]any
	apply := func(a amendment, here string) error {
		operation := map[string]any{"op": a.op, "path": a.path}
		if !a.takesAway() {
			operation["value"] = a.value(here)
		}
		patch, err := json.Marshal([]any{operation})
		patches = append(patches, map[string]any{"target": map[string]string{"kind": a.kind, "name": a.name}, "patch": string(patch)})
		return err
	}
	// The policy has no such list to add to.
	if err := apply(inPolicy("/spec/matchConditions", func(string) any { return []any{} }), ""); err != nil {
		return err
	}
	for part := range strings.FieldsSeq(cast) {
		id, name, _ := strings.Cut(part, "=")
		if a, ok := amendments[name]; ok {
			if err := apply(a, fmt.Sprintf("request.namespace.matches('^%s-[a-z0-9]+$')", id)); err != nil {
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
