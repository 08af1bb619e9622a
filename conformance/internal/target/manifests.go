package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

// Objects returns what the target's manifests would install. For the built-in
// operator, given manifests replace their namesakes among builtIn and leave the rest.
func (t Target) Objects(builtIn fs.FS) ([]*unstructured.Unstructured, error) {
	var given []*unstructured.Unstructured
	if t.Manifests != "" {
		var err error
		if given, err = readManifests(t.Manifests, t.Kustomization); err != nil {
			return nil, fmt.Errorf("reading the manifests of %s: %w", t.Name, err)
		}
	}
	if !t.BuiltIn {
		return given, nil
	}
	own, err := buildEmbedded(builtIn)
	if err != nil {
		return nil, err
	}
	own = slices.DeleteFunc(own, func(o *unstructured.Unstructured) bool {
		return slices.ContainsFunc(given, func(g *unstructured.Unstructured) bool {
			return g.GetKind() == o.GetKind() && g.GetNamespace() == o.GetNamespace() && g.GetName() == o.GetName()
		})
	})
	return append(own, given...), nil
}

func readManifests(root, kustomization string) ([]*unstructured.Unstructured, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), info.Name()) {
			return build(filesys.MakeFsOnDisk(), filepath.Dir(root))
		}
		return readPlain(root)
	}
	for _, dir := range []string{filepath.Join(root, kustomization), root} {
		for _, name := range konfig.RecognizedKustomizationFileNames() {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return build(filesys.MakeFsOnDisk(), dir)
			}
		}
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, entry := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			more, err := readPlain(filepath.Join(root, entry.Name()))
			if err != nil && !errors.Is(err, input.ErrEmpty) {
				return nil, err
			}
			objects = append(objects, more...)
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no YAML or JSON file, and %s no kustomization", root, filepath.Join(root, kustomization))
	}
	return objects, nil
}

func readPlain(path string) ([]*unstructured.Unstructured, error) {
	documents, err := input.Read(path, nil)
	if err != nil {
		return nil, err
	}
	found, err := input.Objects(documents)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, document := range found {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(document.JSON()); err != nil {
			return nil, document.Errorf(nil, "%v", err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func buildEmbedded(source fs.FS) ([]*unstructured.Unstructured, error) {
	memory := filesys.MakeFsInMemory()
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, path)
		if err != nil {
			return err
		}
		return memory.WriteFile("/"+path, data)
	})
	if err != nil {
		return nil, err
	}
	return build(memory, "/")
}

func build(files filesys.FileSystem, dir string) ([]*unstructured.Unstructured, error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, dir)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, resource := range built.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}
