package report

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// FileName is the report's name in its folder.
const FileName = "report.json"

// Files lists all that Write puts in a folder.
var Files = []string{FileName}

// Write stores the report in dir, beside the evidence.
func (r *Report) Write(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, FileName), append(data, '\n'), 0o644)
}
