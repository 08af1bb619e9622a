package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

const (
	// Marker says that a run has had the folder. It is the run's lock, and holds a marker.
	Marker = ".tfjoblab"
	// Findings holds the scenarios that explore has found.
	Findings = "findings"
	// Kept holds what was in the way of a run, and what no run had listed as its own.
	Kept = "kept"
)

// marker is empty in the folders of earlier releases, which deleted whatever it would list.
type marker struct {
	Version int `json:"version"`
	// Foreign lists the files among the evidence that were there before the run.
	Foreign []string `json:"foreign,omitempty"`
}

var (
	evidenceName = regexp.MustCompile(`^(specs/[^/]+/[^/]+/(history\.jsonl|jobs\.yaml|pods\.log|operator[^/]*\.log)` +
		`|logs/(upgrade-[^/]+/)?(etcd|kube-apiserver|kube-controller-manager|operator|(alone-)?shard-\d+)\.log)$`)
	// A table's row is saved under any name that is free.
	rowName = regexp.MustCompile(`^specs/[^/]+/[^/]+/[^/]+\.yaml$`)
)

// overwritten reports whether a run may write to a path, whatever is there.
func overwritten(name string) bool {
	return slices.Contains(Files, name) || name == Specs || name == Logs || evidenceName.MatchString(name)
}

// written reports whether a run may have written a path.
func written(name string) bool { return overwritten(name) || rowName.MatchString(name) }

// present lists all that is where a run writes, but for folders.
func present(dir string) (names []string, err error) {
	for _, root := range slices.Concat(Files, []string{Specs, Logs}) {
		err = errors.Join(err, fs.WalkDir(os.DirFS(dir), root, func(name string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		}))
	}
	return names, err
}

func readMarker(dir string) (m marker) {
	data, _ := os.ReadFile(filepath.Join(dir, Marker))
	_ = json.Unmarshal(data, &m) // One that is missing or empty lists nothing.
	return m
}

// InTheWay lists the files in dir that a run may write over.
func InTheWay(dir string) ([]string, error) {
	names, err := present(dir)
	return slices.DeleteFunc(names, func(name string) bool { return !overwritten(name) }), err
}

// Clear makes room for a run. It removes only what the earlier run listed, and what is still as that left it.
// Other files stay where they are, unless the run would write over them. Then it returns the folder to which it moved them.
func Clear(dir string) (kept string, err error) {
	names, err := present(dir)
	if err != nil {
		return "", err
	}
	sealed, unsealed := Sealed(dir) // A run that was killed has listed nothing.
	var foreign, inTheWay []string
	for _, name := range names {
		switch {
		case name == Sums && unsealed == nil:
		case written(name) && sealed[name] != "" && sealed[name] == digestOfRegular(filepath.Join(dir, name)):
			err = errors.Join(err, remove(dir, name))
		case overwritten(name):
			inTheWay = append(inTheWay, name)
		default:
			foreign = append(foreign, name)
		}
	}
	if unsealed == nil && err == nil {
		err = remove(dir, Sums)
	}
	kept, moving := SetAside(dir, inTheWay)
	text, _ := json.Marshal(marker{Version: 1, Foreign: foreign}) // It is plain data.
	return kept, errors.Join(err, moving, os.WriteFile(filepath.Join(dir, Marker), text, 0o600))
}

func digestOfRegular(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	digest, _ := DigestFile(file) // What cannot be read is not known to be the run's.
	return digest
}

// remove takes the folders that it empties too.
func remove(dir, name string) error {
	err := os.Remove(filepath.Join(dir, name))
	prune(dir, name)
	return err
}

func prune(dir, name string) {
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		// Unlike os.Remove, this spares a link to a folder.
		if syscall.Rmdir(filepath.Join(dir, parent)) != nil {
			return
		}
	}
}

// SetAside moves files into a new folder below Kept, and returns that. It is "" if there are none.
func SetAside(dir string, names []string) (kept string, err error) {
	if len(names) == 0 {
		return "", nil
	}
	if err := os.MkdirAll(filepath.Join(dir, Kept), 0o755); err != nil {
		return "", err
	}
	if kept, err = os.MkdirTemp(filepath.Join(dir, Kept), time.Now().Format("20060102-150405-")); err != nil {
		return "", err
	}
	for _, name := range names {
		to := filepath.Join(kept, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755), os.Rename(filepath.Join(dir, name), to))
		prune(dir, name)
	}
	return kept, err
}

// Discard removes the evidence that the run in progress has written beside one of its histories.
func Discard(dir, history string) {
	entries, _ := os.ReadDir(filepath.Join(dir, path.Dir(history)))
	for _, entry := range entries {
		if name := path.Join(path.Dir(history), entry.Name()); evidenceName.MatchString(name) {
			_ = os.Remove(filepath.Join(dir, name)) // At worst it takes up room.
		}
	}
	_ = syscall.Rmdir(filepath.Join(dir, path.Dir(history)))
}

// CreateRow writes a file beside a scenario's history, under the first of name.yaml, name-2.yaml and so on that is free.
func CreateRow(dir, name string, content []byte) (free string, err error) {
	free = name + ".yaml"
	for n := 2; ; n++ {
		file, err := os.OpenFile(filepath.Join(dir, free), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			_, err = file.Write(content)
			return free, errors.Join(err, file.Close())
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		free = fmt.Sprintf("%s-%d.yaml", name, n)
	}
}
