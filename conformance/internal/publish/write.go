package publish

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// write stores every format, and one that cannot be written does not cost the others.
func write(r *report.Report, dir string) error {
	b := newBrief(r)
	return errors.Join(
		writeFile(filepath.Join(dir, rundir.Report), b.writeJSON),
		writeFile(filepath.Join(dir, rundir.JUnit), b.writeJUnit),
		writeFile(filepath.Join(dir, rundir.Summary), b.writeSummary),
		writeFile(filepath.Join(dir, rundir.Badge), b.writeBadge),
		writeFile(filepath.Join(dir, rundir.Page), func(w io.Writer) error { return b.writePage(w, dir) }),
		report.Attest(dir),
		rundir.Seal(dir),
	)
}

func (b brief) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(b.Report)
}

func writeFile(path string, render func(io.Writer) error) error {
	var content bytes.Buffer
	if err := render(&content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
