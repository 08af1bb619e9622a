package faketf

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// root is the folder that stands for the container's "/"; empty in a real container.
type root string

func (r root) path(absolute string) string {
	if absolute == "" {
		return ""
	}
	// Cleaning first stops ".." at the root, as it does in a container.
	return filepath.Join(string(r), filepath.Clean("/"+absolute))
}

func (r root) writeTerminationMessage(line string) error {
	path := r.path("/dev/termination-log")
	if r == "" {
		if _, err := os.Stat(path); err != nil {
			return nil // not in a pod
		}
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(line+"\n"), 0o644)
}

func overLimit(bytes int64) bool {
	limit, err := strconv.ParseInt(os.Getenv(MemoryLimitEnv), 10, 64)
	return err == nil && bytes > limit
}

// identity is what faults are matched against.
type identity struct {
	role    string
	index   int
	attempt int
}

func (id identity) String() string {
	return fmt.Sprintf("%s %d, attempt %d", id.role, id.index, id.attempt)
}

// identify falls back on the pod's name, <job>-<role>-<index>, because a job
// of one replica gets no TF_CONFIG. Judging TF_CONFIG is left to the trainer.
func identify(tfConfig, hostname string) identity {
	if c, err := tfconfig.Parse(tfConfig); err == nil && c.Task.Type != "" {
		return identity{role: strings.ToLower(c.Task.Type), index: c.Task.Index}
	}
	if parts := strings.Split(hostname, "-"); len(parts) >= 3 {
		if index, err := strconv.Atoi(parts[len(parts)-1]); err == nil {
			return identity{role: parts[len(parts)-2], index: index}
		}
	}
	return identity{role: tfconfig.Worker}
}

// countAttempt adds a byte to the replica's tally and returns the number of
// earlier starts. The port tells the containers of one pod apart.
func countAttempt(r root, modelDir string, id identity, port string) (int, error) {
	dir := filepath.Join(r.path(cmp.Or(modelDir, "/tmp/faketf")), "attempts.v1")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	name := filepath.Base(fmt.Sprintf("%s-%d-%s", id.role, id.index, port))
	tally, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return 0, err
	}
	defer tally.Close()
	info, err := tally.Stat()
	if err != nil {
		return 0, err
	}
	_, err = tally.WriteString(".")
	return int(info.Size()), err
}
