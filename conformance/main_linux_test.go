package conformance_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"go.etcd.io/etcd/server/v3/etcdmain"

	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

const (
	// etcdEnv is how envtest is told of an etcd. This binary is one where that names it.
	etcdEnv = "TEST_ASSET_ETCD"
	deploy  = "../operator/deploy"
)

var scratchDir string

func TestMain(m *testing.M) {
	if self, _ := os.Executable(); os.Getenv(etcdEnv) == self {
		etcdmain.Main(os.Args)
		return
	}
	dir, remove, err := scratch.TempDir("test")
	if err != nil {
		panic(err)
	}
	scratchDir = dir
	m.Run()
	_ = remove() // The next run would.
}

// operator builds ours, as anybody else would build theirs.
var operator = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratchDir, "operator")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../cmd/tfjob-operator").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// run returns a command's output, and stops the test unless it succeeds.
func run(t *testing.T, dir string, env []string, argv ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", argv, err, output, &complaints)
	}
	return output
}

// outcomes gives each result's outcome by its ID.
func outcomes(r *report.Report) map[string]report.Outcome {
	byID := map[string]report.Outcome{}
	for _, result := range r.Results {
		byID[result.ID] = result.Outcome
	}
	return byID
}
