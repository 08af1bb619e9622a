package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// file is a Scenario as it is written. Its job is a path or a TFJob.
type file[Job any] struct {
	Version     int    `json:"version"`
	ID          string `json:"id"`
	Description string `json:"description"`
	Gang        string `json:"gang"`
	Neighbours  bool   `json:"neighbours"`
	Twin        bool   `json:"twin"`
	Mesh        bool   `json:"mesh"`
	Job         Job    `json:"job"`
	Steps       []Step `json:"steps"`
}

// Read returns the scenarios in files and folders, or the mistakes in all of them. A path of "-" is stdin.
func Read(stdin io.Reader, paths ...string) ([]Scenario, error) {
	var scenarios []Scenario
	var mistakes []error
	first := map[string]input.Document{}
	for _, path := range paths {
		documents, err := documentsAt(path, stdin)
		mistakes = append(mistakes, err)
		for _, d := range documents {
			scenario, err := decode(d)
			if other, taken := first[scenario.ID]; err == nil && taken {
				err = d.Errorf([]string{"id"}, "the id %q is already used at %s:%d; give each scenario its own",
					scenario.ID, other.Name(), other.Line("id"))
			}
			mistakes = append(mistakes, err)
			if err == nil {
				scenarios, first[scenario.ID] = append(scenarios, scenario), d
			}
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return scenarios, nil
}

// Check returns the mistakes that Read would find in the scenario's file.
func (s Scenario) Check() error {
	text, err := s.Marshal()
	if err != nil {
		return err
	}
	documents, err := input.Parse(s.ID, text)
	if err == nil {
		_, err = decode(documents[0])
	}
	return err
}

// documentsAt reads a file, or all below a folder but the Kubernetes objects, which are the scenarios' jobs.
func documentsAt(path string, stdin io.Reader) (documents []input.Document, mistakes error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return input.Read(path, stdin)
	}
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		found, err := input.Read(filepath.Join(path, name), nil)
		mistakes = errors.Join(mistakes, err)
		documents = append(documents, slices.DeleteFunc(found, func(d input.Document) bool { return d.Text("kind") != "" })...)
		return nil
	})
	mistakes = errors.Join(mistakes, err)
	if mistakes == nil && len(documents) == 0 {
		return nil, fmt.Errorf("%s holds no scenario; those are .yaml, .yml or .json files with `version: %d` and `steps:`", path, Version)
	}
	return documents, mistakes
}

func decode(d input.Document) (Scenario, error) {
	if err := checkShape(d); err != nil {
		return Scenario{}, err
	}
	var f file[json.RawMessage]
	if err := d.Decode(&f); err != nil {
		return Scenario{}, err
	}
	job, err := readJob(d)
	if err != nil {
		return Scenario{}, err
	}
	s := Scenario{
		ID: f.ID, Description: f.Description, Gang: f.Gang, Neighbours: f.Neighbours, Twin: f.Twin, Mesh: f.Mesh,
		Job: job.object, File: d.Name(),
	}
	// Read once more, the steps keep their whole numbers whole.
	steps := struct {
		Steps *[]Step `json:"steps"`
	}{&s.Steps}
	if err := utiljson.Unmarshal(d.JSON(), &steps); err != nil {
		return Scenario{}, d.Errorf([]string{"steps"}, "%w", err)
	}
	return s, check(d, s, job)
}

// checkShape finds the mistakes for which a decoder's message would be of no help.
func checkShape(d input.Document) error {
	var loose struct {
		Version json.RawMessage   `json:"version"`
		Steps   []json.RawMessage `json:"steps"`
	}
	_ = utiljson.Unmarshal(d.JSON(), &loose) // Decode has the better words for a wrong type.
	switch {
	case d.Text("kind") != "":
		return d.Errorf([]string{"kind"},
			"this is a %s, and not a scenario; name this file under `job:` in one, or play it with `tfjoblab run`", d.Text("kind"))
	case string(loose.Version) != strconv.Itoa(Version):
		return d.Errorf([]string{"version"}, "this tfjoblab reads scenarios that have `version: %d`, with no quotes", Version)
	}
	var mistakes []error
	for i, raw := range loose.Steps {
		at := []string{"steps", strconv.Itoa(i)}
		var keys map[string]json.RawMessage
		if json.Unmarshal(raw, &keys) != nil || len(keys) == 0 {
			verb, _, _ := strings.Cut(d.Text(at...), " ")
			mistakes = append(mistakes, d.Errorf(at, "a step is a key with its arguments; write `- %s`", example(verb)))
			continue
		}
		if len(keys) > 1 {
			mistakes = append(mistakes, d.Errorf(at,
				"this step has %d keys; begin each step with a dash, and indent its arguments below its key", len(keys)))
			continue
		}
		for verb, arguments := range keys {
			if text := examples[verb]; text != "" && (string(arguments) == "null" || (text[0] == '{') != (arguments[0] == '{')) {
				mistakes = append(mistakes, d.Errorf(at, "%s does not take these arguments; write `- %s`", verb, example(verb)))
			}
		}
	}
	return errors.Join(mistakes...)
}

// jobSource is a scenario's job, and where it was written.
type jobSource struct {
	object   map[string]any
	manifest tfjob.Manifest
	document input.Document
	path     []string
}

func readJob(d input.Document) (job jobSource, err error) {
	at := []string{"job"}
	var documents []input.Document
	if name := d.Text("job"); name != "" {
		if !filepath.IsAbs(name) {
			name = filepath.Dir(d.Name()) + string(filepath.Separator) + name
		}
		documents, err = input.Read(name, nil)
	} else {
		var typed file[*tfjob.Manifest]
		var inline file[json.RawMessage]
		if err := cmp.Or(d.Decode(&typed), d.Decode(&inline)); err != nil {
			return job, err
		}
		if typed.Job == nil {
			return job, d.Errorf(at, "job is missing; write `job: job.yaml` for a file beside this one, or put the TFJob below `job:`")
		}
		for _, field := range [][2]string{{"apiVersion", "kubeflow.org/v1"}, {"kind", "TFJob"}} {
			if got := d.Text("job", field[0]); got != field[1] {
				return job, d.Errorf([]string{"job", field[0]}, "the job's %s is %.60q; write `%s: %s`", field[0], got, field[0], field[1])
			}
		}
		job.document, job.path = d, at
		documents, err = input.Parse("the job", inline.Job)
	}
	var jobs []input.Document
	if err == nil {
		jobs, _, err = input.TFJobs(documents)
	}
	if err != nil {
		return job, d.Errorf(at, "%w", err)
	}
	if len(jobs) > 1 {
		return job, d.Errorf(at, "%s holds %d TFJobs; a scenario is about one", jobs[0].Name(), len(jobs))
	}
	if job.path == nil {
		job.document = jobs[0]
	}
	if err := jobs[0].Decode(&job.manifest); err != nil {
		return job, err
	}
	return job, utiljson.Unmarshal(jobs[0].JSON(), &job.object)
}
