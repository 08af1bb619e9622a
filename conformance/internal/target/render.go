package target

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// renderChart leaves the work to the user's helm, with the chart's default values.
func renderChart(chart string) ([]object, error) {
	command := []string{"helm", "template", "operator", chart, "--include-crds", "--skip-tests", "--namespace=default"}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	rendered, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%s is a Helm chart, and helm is not on the PATH; pass the output of `%s` as --manifests",
			chart, printable.Command(command))
	}
	if err != nil {
		said := printable.Text(string(bytes.TrimSpace(complaint.Bytes())))
		return nil, fmt.Errorf("`%s` failed: %w: %s", printable.Command(command), err, said)
	}
	documents, err := input.Parse("helm's output", rendered)
	if err != nil {
		return nil, err
	}
	return decode(documents)
}

func buildEmbedded(source fs.FS) ([]object, error) {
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

func build(files filesys.FileSystem, dir string) ([]object, error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, dir)
	if err != nil {
		return nil, fmt.Errorf("building the kustomization in %s: %w", dir, err)
	}
	var objects []object
	for _, resource := range built.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		o := &unstructured.Unstructured{}
		if err := o.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}
