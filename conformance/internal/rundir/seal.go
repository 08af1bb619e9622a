package rundir

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Digests maps the paths of a run's files to their digests.
type Digests map[string]string

// Seal records the digests of the reports and the evidence in dir.
func Seal(dir string) error {
	sums, err := Measure(dir)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(sums)) {
		if written(path) { // Somebody may have added a file meanwhile.
			fmt.Fprintf(&text, "%s  %s\n", sums[path], path)
		}
	}
	return os.WriteFile(filepath.Join(dir, Sums), []byte(text.String()), 0o644)
}

// Sealed returns the digests that Seal recorded.
func Sealed(dir string) (Digests, error) {
	data, err := os.ReadFile(filepath.Join(dir, Sums))
	if err != nil {
		return nil, err
	}
	sums := Digests{}
	for line := range strings.Lines(string(data)) {
		digest, path, ok := strings.Cut(strings.TrimRight(line, "\r\n"), "  ")
		if !ok || len(digest) != 2*sha256.Size {
			return nil, fmt.Errorf("%s:%d is not a digest and a path", Sums, len(sums)+1)
		}
		sums[path] = digest
	}
	return sums, nil
}

// Measure returns the digests of the reports and the evidence as they are now. Other files in dir are not the run's.
func Measure(dir string) (Digests, error) {
	names, err := present(dir)
	if err != nil {
		return nil, err
	}
	sums, foreign := Digests{}, readMarker(dir).Foreign
	for _, name := range names {
		if name == Sums || slices.Contains(foreign, name) {
			continue
		}
		if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if sums[name], err = DigestFile(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	return sums, nil
}

// DigestFile returns a file's SHA-256 in hexadecimal.
func DigestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// Fingerprint identifies a set of requirements by what bears on a verdict. It shows whether
// a report has all the results of its own catalogue, however much today's has changed.
func Fingerprint(catalogue []requirement.Requirement) string {
	var lines []string
	for _, r := range catalogue {
		lines = append(lines, fmt.Sprintf("%s %s %s\n", r.ID, r.Level, r.Profile))
	}
	slices.Sort(lines)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(lines, ""))))
}
