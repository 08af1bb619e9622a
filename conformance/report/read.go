package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
)

// maxBytes is many times the report of a run in which every spec has failed.
const maxBytes = 64 << 20

// Read loads a report from its file or its folder. Fields that a later release added are ignored.
func Read(path string) (*Report, error) {
	path = rundir.Locate(path)
	data, err := input.ReadAtMost(path, maxBytes)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; name a folder that `tfjoblab certify --out` wrote", path)
	}
	if err != nil {
		return nil, err
	}
	var r Report
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &r)
	switch {
	case r.SchemaVersion != 0 && r.SchemaVersion != SchemaVersion:
		return nil, fmt.Errorf("%s has schemaVersion %d, and this tfjoblab reads %d", path, r.SchemaVersion, SchemaVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is not a report: %w", path, err)
	case r.SchemaVersion == 0:
		return nil, fmt.Errorf("%s is not a report: it has no schemaVersion", path)
	}
	return &r, nil
}
