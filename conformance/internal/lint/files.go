package lint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// Manifests lists the YAML and JSON files in a folder and below it. Hidden folders are left out.
func Manifests(folder string) (paths []string, err error) {
	// The slash makes the walk enter a folder that is named by a link.
	root := filepath.Clean(folder) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths, err
}

// Read checks a file that the user named. The error wraps input.ErrNoTFJob if there is no job in it, whole or inside another object.
func (l Linter) Read(path string, stdin io.Reader) (findings []Located, checked int, err error) {
	documents, err := input.Read(path, stdin)
	if err != nil {
		return nil, 0, err
	}
	var jobs []inner
	var top, others []input.Document
	searched, outer := documents, whole
	switch {
	case isKustomization(path): // It needs no kind.
		err = documents[0].Errorf(nil, "%w, only a kustomization", input.ErrNoTFJob)
	case isPatch(path): // It may be a list of operations, or have several parts for one job.
		outer, err = patch, documents[0].Errorf(nil, "%w, only a patch", input.ErrNoTFJob)
	default:
		if top, others, err = l.Split(documents); err != nil && !errors.Is(err, input.ErrNoTFJob) {
			return nil, 0, err
		}
		searched = others
	}
	for _, job := range top {
		jobs = append(jobs, inner{job, whole})
	}
	for _, holder := range searched {
		inside, unread := l.embedded(holder, outer)
		jobs, findings = append(jobs, inside...), append(findings, unread...)
	}
	if len(jobs)+len(findings) == 0 {
		return nil, 0, err
	}
	return l.check(jobs, others, findings), len(jobs), nil
}

// Sift checks a file that may be anything. It passes over one that does not speak of a TFJob, and warns of a template that does.
func (l Linter) Sift(path string) (findings []Located, checked int, err error) {
	findings, checked, err = l.Read(path, nil)
	if err == nil || errors.Is(err, input.ErrNoTFJob) {
		return findings, checked, nil
	}
	file, unreadable := os.Open(path)
	if unreadable != nil {
		return nil, 0, unreadable
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(input.UTF8(file), 2*input.MaxBytes)) // Read has failed on whatever fails here.
	text := string(data)
	at := jobKind.FindStringIndex(text)
	switch _, unparsed := input.Read(path, nil); {
	case at == nil && !strings.Contains(text, rolesKey+":"):
		return nil, 0, nil
	case at != nil && errors.Is(err, input.ErrTemplate):
		finding := Finding{Message: fmt.Sprint("there is a TFJob here that was not checked; ", input.ErrTemplate)}
		return silence([]Located{{Finding: finding, File: path, Line: 1 + strings.Count(text[:at[0]], "\n")}}, text), 0, nil
	case unparsed == nil && !strings.Contains(text, rolesKey):
		return nil, 0, nil // A kustomization, or a chart's values, that only names the kind.
	}
	return nil, 0, err
}
