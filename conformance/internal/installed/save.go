package installed

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

const (
	folder        = "installed"
	targetFile    = "target.yaml"
	manifestsFile = "manifests.yaml"
)

// Save writes the target and its manifests to a folder below dir, and returns the target's path.
// A folder that holds anything else, such as the user's corrections, is left alone, and the next number is taken.
func (b Build) Save(dir string) (string, error) {
	files, err := b.files()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	for n, at := 1, filepath.Join(dir, folder); ; n, at = n+1, filepath.Join(dir, fmt.Sprint(folder, "-", n+1)) {
		err := os.Mkdir(at, 0o755)
		taken, same := errors.Is(err, fs.ErrExist), true
		for name, content := range files {
			if taken {
				stored, _ := os.ReadFile(filepath.Join(at, name)) // One that cannot be read is not the same.
				same = same && bytes.Equal(stored, content)
			} else if err == nil {
				err = os.WriteFile(filepath.Join(at, name), content, 0o600)
			}
		}
		if !taken {
			return filepath.Join(at, targetFile), err
		} else if same {
			return filepath.Join(at, targetFile), nil
		}
	}
}

func (b Build) files() (map[string][]byte, error) {
	head := fmt.Appendf(nil, "# %s as it is installed, on top of %s.\n", printable.Line(b.Workload), printable.Line(b.Preset))
	for _, note := range b.Notes {
		head = fmt.Appendln(head, "#", printable.Line(note))
	}
	body, err := yaml.Marshal(b.Target)
	var manifests []byte
	for _, o := range b.Objects {
		text, failure := yaml.Marshal(o.Object)
		manifests, err = fmt.Appendf(manifests, "---\n%s", text), errors.Join(err, failure)
	}
	return map[string][]byte{targetFile: append(head, body...), manifestsFile: manifests}, err
}
