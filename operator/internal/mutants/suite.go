package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/fixtures"
	"github.com/tfjoblab/tfjoblab/operator"
)

// suite runs tfjoblab on this binary, as a third party would on theirs.
type suite struct {
	tfjoblab, out string
	log           io.Writer
	// command is certify if it is empty.
	command string
}

// result is what we read of an entry in report.json.
type result struct {
	ID, Level, Outcome, Message string
	Failure                     *struct {
		Precondition bool
		History      string
	}
}

// certify keeps the evidence in the folder run below s.out.
func (s suite) certify(ctx context.Context, run, cast string, args ...string) ([]result, error) {
	dir, err := os.MkdirTemp("", "mutants-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	target, err := writeTarget(dir, cast)
	if err != nil {
		return nil, err
	}

	if s.command == "" {
		// A mutant takes over from the sound operator, and a harmless variant from itself.
		earlier := target
		if !strings.HasPrefix(cast, "*=") {
			if earlier, err = writeTarget(filepath.Join(dir, "earlier"), ""); err != nil {
				return nil, err
			}
		}
		args = append(args, "--upgrade-from", earlier)
	}

	out := filepath.Join(s.out, run)
	path := filepath.Join(out, "report.json")
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	args = append([]string{cmp.Or(s.command, "certify"), "--target", target, "--out", out}, args...)
	output, runErr := exec.CommandContext(ctx, s.tfjoblab, args...).CombinedOutput()
	var report struct {
		Error   string
		Results []result
	}
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &report) != nil || report.Error != "" {
		return nil, fmt.Errorf("the suite did not run: %w\n%s", errors.Join(runErr, err), output)
	}
	return report.Results, nil
}

// writeTarget describes this binary as the built-in operator's preset describes that.
func writeTarget(dir, cast string) (path string, err error) {
	preset, err := fs.ReadFile(fixtures.FS, "targets/tfjoblab.yaml")
	if err != nil {
		return "", err
	}
	var target map[string]any
	if err := yaml.Unmarshal(preset, &target); err != nil {
		return "", err
	}
	if target["binary"], err = os.Executable(); err != nil {
		return "", err
	}
	target["name"], target["manifests"] = "variant", "deploy"
	env := target["env"].(map[string]any)
	env[castEnv], env[namespaceEnv] = cast, "${namespace}"
	data, err := json.Marshal(target)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "target.json")
	deploy := filepath.Join(dir, "deploy")
	return path, errors.Join(os.CopyFS(deploy, operator.Manifests()), os.WriteFile(path, data, 0o600), amendDeploy(deploy, cast))
}
