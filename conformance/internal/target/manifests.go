package target

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

type object = *unstructured.Unstructured

const (
	stdin     = "-"
	chartFile = "Chart.yaml"
)

// settleSources takes the manifests of the flags, or else of the file. It reads standard input now, since that can be done only once.
func (t *Target) settleSources(selection Selection) error {
	given := slices.DeleteFunc(slices.Clone(selection.Manifests), func(path string) bool { return path == "" })
	if len(given) == 0 && t.Manifests != "" {
		path, err := settle("", t.Dir, t.Manifests)
		t.Sources = []string{path}
		return err
	}
	for _, path := range given {
		var err error
		switch {
		case path != stdin:
			path, err = filepath.Abs(path)
		case slices.Contains(t.Sources, stdin):
			err = errors.New("standard input can be read only once")
		default:
			var documents []input.Document
			if documents, err = input.Read(stdin, selection.Stdin); err == nil {
				t.piped, err = decode(documents)
			}
		}
		if err != nil {
			return fmt.Errorf("reading the manifests of %s: %w", t.Name, err)
		}
		t.Sources = append(t.Sources, path)
	}
	return nil
}

// Objects returns what the target's manifests would install. An object replaces its namesake from an
// earlier source. For the built-in operator builtIn comes first, unless the sources are a whole installation.
func (t Target) Objects(builtIn fs.FS) (objects []*unstructured.Unstructured, err error) {
	if t.given == nil {
		t.given = t.readSources
	}
	if objects, err = t.given(); err != nil {
		return nil, err
	}
	objects = overlay(nil, objects) // The caller may change its copy.
	if !t.BuiltIn || isWhole(objects) {
		return objects, nil
	}
	own, err := buildEmbedded(builtIn)
	if err != nil {
		return nil, err
	}
	return overlay(own, objects), nil
}

func (t Target) readSources() (objects []object, err error) {
	for _, source := range t.Sources {
		more, err := t.readSource(source)
		if err != nil {
			return nil, fmt.Errorf("reading the manifests of %s: %w", t.Name, err)
		}
		objects = overlay(objects, more)
	}
	return objects, nil
}

func overlay(objects, more []object) []object {
	for _, o := range more {
		objects = append(slices.DeleteFunc(objects, func(earlier object) bool {
			return earlier.GetKind() == o.GetKind() && earlier.GetNamespace() == o.GetNamespace() && earlier.GetName() == o.GetName()
		}), o.DeepCopy())
	}
	return objects
}

func (t Target) readSource(path string) ([]object, error) {
	if path == stdin {
		return t.piped, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return readTree(path, t.Kustomization)
	case info.Name() == chartFile:
		return renderChart(filepath.Dir(path))
	case filepath.Ext(path) == ".tgz":
		return renderChart(path)
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), info.Name()):
		return build(filesys.MakeFsOnDisk(), filepath.Dir(path))
	}
	documents, err := input.Read(path, nil)
	if err != nil {
		return nil, err
	}
	return decode(documents)
}

// readTree reads a folder. It goes into the folders below unless the files at the top install an operator by themselves.
func readTree(root, kustomization string) ([]object, error) {
	for _, dir := range []string{filepath.Join(root, kustomization), root} {
		if objects, rendered, err := render(dir); rendered {
			return objects, err
		}
	}
	objects, folders, err := readFiles(root, false)
	if err != nil || isWhole(objects) {
		return objects, err
	}
	var alternatives []string
	var whole [][]object
	for ; len(folders) > 0; folders = folders[1:] {
		more, rendered, err := render(folders[0])
		if !rendered {
			var below []string
			more, below, err = readFiles(folders[0], true)
			folders = append(folders, below...)
		} else if definesTFJob(more) {
			alternatives = append(alternatives, folders[0])
			if hasKind(more, "RoleBinding", "ClusterRoleBinding") {
				whole = append(whole, more)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%w; if that is not a part of the installation, pass --manifests once for each part that is", err)
		}
		objects = append(objects, more...)
	}
	switch {
	case len(alternatives) > 1 && len(whole) == 1:
		// The others are its parts, as in a kubebuilder project.
		return whole[0], nil
	case len(alternatives) > 1:
		return nil, fmt.Errorf("%s holds several ways to install TFJobs; pass one of %s", root, strings.Join(alternatives, ", "))
	case len(objects) == 0:
		return nil, fmt.Errorf("%s holds no Kubernetes object in YAML or JSON, no kustomization and no Helm chart", root)
	}
	return objects, nil
}

// render builds a folder that is a kustomization or a chart.
func render(dir string) (objects []object, rendered bool, err error) {
	holds := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	switch {
	case slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), holds):
		objects, err = build(filesys.MakeFsOnDisk(), dir)
	case holds(chartFile):
		objects, err = renderChart(dir)
	default:
		return nil, false, nil
	}
	return objects, true, err
}

// readFiles returns the objects in a folder's own files, and the folders in it.
// A nested folder was not named by the user, so it may hold other tools' files as well.
func readFiles(dir string, nested bool) (objects []object, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, path)
		}
		if entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			continue
		}
		documents, err := input.Read(path, nil)
		if err != nil && !errors.Is(err, input.ErrEmpty) {
			return nil, nil, err
		}
		isForeign := func(d input.Document) bool { return nested && cmp.Or(d.Text("apiVersion"), d.Text("kind")) == "" }
		more, err := decode(slices.DeleteFunc(documents, isForeign))
		if err != nil {
			return nil, nil, err
		}
		objects = append(objects, more...)
	}
	return objects, folders, nil
}

func definesTFJob(objects []object) bool {
	_, err := dialect.Find(objects)
	return err == nil
}

func hasKind(objects []object, kinds ...string) bool {
	return slices.ContainsFunc(objects, func(o object) bool { return slices.Contains(kinds, o.GetKind()) })
}

func isWhole(objects []object) bool {
	return definesTFJob(objects) && hasKind(objects, "ServiceAccount") &&
		hasKind(objects, "Role", "ClusterRole") && hasKind(objects, "RoleBinding", "ClusterRoleBinding")
}

func decode(documents []input.Document) ([]object, error) {
	found, err := input.Objects(documents)
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, document := range found {
		o := &unstructured.Unstructured{}
		if err := o.UnmarshalJSON(document.JSON()); err != nil {
			return nil, document.Errorf(nil, "%v", err)
		}
		objects = append(objects, o)
	}
	return objects, nil
}
