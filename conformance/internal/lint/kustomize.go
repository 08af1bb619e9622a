package lint

import (
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
)

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// isPatch reports whether a kustomization lists a file as a patch. Kustomize loads only files in or below its own folder.
func isPatch(path string) bool {
	file, err := filepath.Abs(path)
	if err != nil || path == "-" {
		return false
	}
	for below := file; below != filepath.Dir(below); below = filepath.Dir(below) {
		folder := filepath.Dir(below)
		if slices.ContainsFunc(patchesOf(folder), func(listed string) bool { return filepath.Join(folder, listed) == file }) {
			return true
		}
	}
	return false
}

func patchesOf(folder string) (paths []string) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		documents, err := input.Read(path, nil)
		var k struct {
			PatchesStrategicMerge    []string
			Patches, PatchesJSON6902 []struct{ Path string }
		}
		if err != nil || yaml.Unmarshal(documents[0].JSON(), &k) != nil {
			continue // Kustomize itself says what is wrong with it.
		}
		paths = append(paths, k.PatchesStrategicMerge...)
		for _, p := range slices.Concat(k.Patches, k.PatchesJSON6902) {
			paths = append(paths, p.Path)
		}
	}
	return paths
}
