package target

import (
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/internal/dialect"
)

// Dialect reads the target's spelling of a TFJob from the CRDs that it installs.
func (t Target) Dialect(builtIn fs.FS) (dialect.Dialect, error) {
	objects, err := t.Objects(builtIn)
	if err != nil {
		return dialect.Dialect{}, err
	}
	d, err := dialect.Find(slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool {
		return len(t.CRDs) > 0 && !slices.Contains(t.CRDs, o.GetName())
	}))
	if err != nil {
		return d, fmt.Errorf("the manifests of %s: %w", t.Name, err)
	}
	return d, nil
}
