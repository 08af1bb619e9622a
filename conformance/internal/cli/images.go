package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
)

const (
	module         = "github.com/tfjoblab/tfjoblab"
	operatorBinary = "tfjob-operator"
)

// forImages returns the command lines to make images of, whose binaries must be static and for Linux.
func (s self) forImages(cmd *cobra.Command) (operator, faketf []string, err error) {
	dir := filepath.Dir(string(s))
	switch info, ok := debug.ReadBuildInfo(); {
	case ok && needsLinuxBuild(info):
		dir, err = buildForLinux(cmd.Context(), info.Main.Version, cmd.ErrOrStderr())
	case runtime.GOOS != "linux":
		dir = filepath.Join(dir, "linux")
	default:
		return s.besideOrAs(operatorBinary, role.Operator), s.faketf(), nil
	}
	return []string{filepath.Join(dir, operatorBinary)}, []string{filepath.Join(dir, "faketf")}, err
}

// needsLinuxBuild reports a binary from `go install PACKAGE@VERSION` that no empty container could run.
// Only such a binary has a checksum of its own module, and so a source that can be fetched again.
func needsLinuxBuild(info *debug.BuildInfo) bool {
	has := func(key, value string) bool {
		return slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value})
	}
	return info.Main.Path == module && info.Main.Sum != "" && (has("CGO_ENABLED", "1") || !has("GOOS", "linux"))
}

// buildForLinux builds the operator and faketf of one version in the user's cache, and returns their folder.
func buildForLinux(ctx context.Context, version string, progress io.Writer) (dir string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(cache, "tfjoblab", "linux-v1", version)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	goTool := func(in string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir, cmd.Stderr = in, progress
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+runtime.GOARCH, "GOWORK=off")
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("this tfjoblab cannot run in a container, and `go %s` failed to make programs that can; "+
				"a release archive has them: %w\n%s",
				strings.Join(args[:2], " "), err, output)
		}
		return output, nil
	}

	fmt.Fprintf(progress, "Building the operator and faketf for Linux containers in %s, which is slow only the first time\n", dir)
	listing, err := goTool(dir, "mod", "download", "-json", module+"@"+version)
	if err != nil {
		return "", err
	}
	var source struct{ Dir string }
	if err := json.Unmarshal(listing, &source); err != nil {
		return "", fmt.Errorf("reading the output of `go mod download`: %w", err)
	}
	ldflags := fmt.Sprintf("-s -w -X main.version=%s -X %s/operator/internal/app.version=%[1]s", version, module)
	_, err = goTool(source.Dir, "build", "-buildvcs=false", "-ldflags", ldflags, "-o", dir, "./cmd/"+operatorBinary, "./cmd/faketf")
	return dir, err
}
