package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
)

// again is where a run goes that reads from the run in its folder.
const again = "again"

// spareInputs returns the folder to write to. A run that an input belongs to stays whole.
func spareInputs(dir string, inputs []string) (out, because string) {
	for out = dir; ; out = filepath.Join(out, again) {
		i := slices.IndexFunc(inputs, func(input string) bool { return isPartOfRun(out, input) })
		if i < 0 {
			return out, because
		}
		because = inputs[i]
	}
}

func isPartOfRun(dir, input string) bool {
	if input == "-" {
		input = "/dev/stdin"
	}
	resolve := func(path string) (string, error) {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(absolute)
	}
	file, err := resolve(input)
	if _, unmarked := os.Stat(filepath.Join(dir, rundir.Marker)); err != nil || unmarked != nil {
		return false
	}
	return slices.ContainsFunc(slices.Concat(rundir.Files, []string{rundir.Specs, rundir.Logs, rundir.Findings}), func(name string) bool {
		part, err := resolve(filepath.Join(dir, name))
		return err == nil && strings.HasPrefix(file+"/", part+"/")
	})
}

// claimOut clears an earlier run from the folder, and keeps other runs out until the release.
func (r *Run) claimOut() (err error) {
	dir := r.Config.Out
	if _, err := os.Stat(filepath.Join(dir, rundir.Marker)); errors.Is(err, os.ErrNotExist) {
		if names, _ := rundir.InTheWay(dir); len(names) > 0 { // Clear reports a folder that cannot be read.
			return fmt.Errorf("%s would be overwritten, and no run of tfjoblab wrote it; choose another --out",
				filepath.Join(dir, names[0]))
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, rundir.Marker))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another run is writing to %s; choose another --out", dir)
	}
	kept, err := rundir.Clear(dir)
	if kept != "" {
		fmt.Fprintf(r.Progress, "Files that were edited, or that no finished run had listed, have been moved out of the way to %s\n", kept)
	}
	if err = errors.Join(err, os.MkdirAll(filepath.Join(dir, rundir.Logs), 0o755)); err != nil {
		return errors.Join(err, lock.Unlock())
	}
	r.release = lock.Unlock
	return nil
}
