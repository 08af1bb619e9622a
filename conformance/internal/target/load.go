package target

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/fixtures"
)

// Presets lists the targets that tfjoblab ships.
func Presets() []string {
	files, _ := fs.Glob(fixtures.FS, "targets/*.yaml") // Only a bad pattern fails.
	for i, file := range files {
		files[i] = strings.TrimSuffix(path.Base(file), ".yaml")
	}
	return files
}

// Load reads the selected target's file alone, which is enough for an operator that somebody else has installed.
func Load(selection Selection) (Target, error) {
	name := cmp.Or(selection.Target, builtInName)
	documents, err := read(name, selection.Stdin)
	if err != nil {
		return Target{}, err
	}
	document, err := input.One(documents)
	if err != nil {
		return Target{}, err
	}
	t := Target{BuiltIn: name == builtInName}
	if err := document.Decode(&t.File); err != nil {
		return Target{}, err
	}
	if t.Preset != "" {
		if t.File, err = overPreset(t.Preset, document); err != nil {
			return Target{}, err
		}
	}
	if t.Dir, err = filepath.Abs(filepath.Dir(name)); err != nil {
		return Target{}, err
	}
	if err := t.validate(document); err != nil {
		return Target{}, err
	}
	return t, nil
}

// overPreset returns a preset in which each key that the document has is replaced whole.
func overPreset(name string, document input.Document) (f File, err error) {
	if !slices.Contains(Presets(), name) {
		return f, document.Errorf([]string{"preset"}, "there is no preset %q; the presets are %s", name, strings.Join(Presets(), ", "))
	}
	preset, err := read(name, nil)
	if err != nil {
		return f, err
	}
	keys := map[string]json.RawMessage{}
	err = json.Unmarshal(preset[0].JSON(), &keys)
	delete(keys, "version")
	delete(keys, "name")
	if err := cmp.Or(err, json.Unmarshal(document.JSON(), &keys)); err != nil {
		return f, err
	}
	merged, err := json.Marshal(keys)
	return f, cmp.Or(err, json.Unmarshal(merged, &f))
}

func read(name string, stdin io.Reader) ([]input.Document, error) {
	if slices.Contains(Presets(), name) {
		data, err := fs.ReadFile(fixtures.FS, "targets/"+name+".yaml")
		if err != nil {
			return nil, err
		}
		return input.Parse(name, data)
	}
	if _, err := os.Stat(name); name != "-" && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("target %q is neither a file nor a preset; the presets are %s", name, strings.Join(Presets(), ", "))
	}
	return input.Read(name, stdin)
}

// switched lists the features that an operator serves only when told to.
var switched = []requirement.Profile{requirement.Volcano, requirement.Coscheduling, requirement.LeaderElection, requirement.NamespaceScope}

func (f File) validate(document input.Document) error {
	at := func(keys ...string) []string { return keys }
	if f.Version != Version {
		return document.Errorf(at("version"), "this tfjoblab reads target files with `version: %d`", Version)
	}
	if f.Name == "" {
		return document.Errorf(nil, "a target needs a name")
	}
	if f.Binary != "" && f.ImageName != "" {
		return document.Errorf(at("image"), "the operator is either a binary or an image, and both are set")
	}
	for _, path := range slices.Sorted(maps.Keys(f.Files)) {
		if !filepath.IsAbs(path) {
			return document.Errorf(at("files", path), "a file needs an absolute path")
		}
	}
	for i, feature := range f.Features {
		where := at("features", strconv.Itoa(i))
		if _, err := requirement.ParseProfile(string(feature)); err != nil {
			return document.Errorf(where, "%v", err)
		}
		if _, ok := f.Modes[feature]; !ok && slices.Contains(switched, feature) {
			return document.Errorf(where, "%s is claimed, but modes.%s does not say how to turn it on", feature, feature)
		}
		if feature == requirement.Upgrade {
			return document.Errorf(where, "a target cannot claim upgrade; --upgrade-from adds that profile")
		}
		if feature == requirement.Kueue && !slices.Contains(f.Features, requirement.Suspend) {
			return document.Errorf(where, "Kueue works by suspending jobs, so claim suspend too")
		}
		if feature == requirement.Metrics && !f.uses("${port:"+MetricsPort+"}") {
			return document.Errorf(where, "metrics is claimed, but no argument or variable uses ${port:%s}", MetricsPort)
		}
	}
	for i, secret := range f.Secrets {
		if secret.Name == "" || !filepath.IsAbs(secret.Folder) {
			return document.Errorf(at("secrets", strconv.Itoa(i)), "a secret needs a name and an absolute folder")
		}
	}
	if err := checkPlaceholders(document, nil, f.Args, f.Env); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.Modes)) {
		where := at("modes", string(name))
		if _, err := requirement.ParseProfile(string(name)); err != nil {
			return document.Errorf(where, "%v", err)
		}
		if err := checkPlaceholders(document, where, f.Modes[name].Args, f.Modes[name].Env); err != nil {
			return err
		}
	}
	return nil
}

func checkPlaceholders(document input.Document, parent, args []string, env map[string]string) error {
	check := func(text string, keys ...string) error {
		if unknown := unknownPlaceholder(text); unknown != "" {
			const format = "%s is not one of ${namespace}, ${home}, ${dir}, ${tmp}, ${kubeconfig} and ${port:NAME}"
			return document.Errorf(slices.Concat(parent, keys), format, unknown)
		}
		return nil
	}
	var problems []error
	for i, arg := range args {
		problems = append(problems, check(arg, "args", strconv.Itoa(i)))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		problems = append(problems, check(env[name], "env", name))
	}
	return errors.Join(problems...)
}
