// Package binaries finds the Kubernetes programs of the local control plane, and installs them on first use.
package binaries

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tfjoblab/tfjoblab/internal/child"
)

// DefaultVersion is used when none is asked for.
const DefaultVersion = "1.34.3"

const (
	assetsEnv         = "KUBEBUILDER_ASSETS"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	kubectl           = "kubectl"
)

var (
	oldest         = version.MajorMinor(1, 21)
	versionPattern = regexp.MustCompile(`^v?([1-9]\d*\.(?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*))?)$`)
)

// Set holds the paths of one version's programs. A path is empty if that program is missing.
type Set struct {
	// Version is major.minor.patch, or major.minor while no patch release has been chosen.
	Version                               string
	APIServer, ControllerManager, Kubectl string
}

// Complete reports whether a control plane can start. It can without kubectl.
func (s Set) Complete() bool { return s.APIServer != "" && s.ControllerManager != "" }

// Store says where programs are looked for and where missing ones come from.
type Store struct {
	Assets     string // a folder that is only read; may be empty
	Cache      string
	Micromamba string // empty if there is none
	ReleaseURL string
}

// FromEnvironment returns this user's store.
func FromEnvironment() (Store, error) {
	store := Store{ReleaseURL: "https://dl.k8s.io/release"}
	cache, err := os.UserCacheDir()
	if err != nil {
		return store, fmt.Errorf("find a folder for the Kubernetes binaries: %w", err)
	}
	store.Cache = filepath.Join(cache, "tfjoblab", "kubernetes-v1", runtime.GOOS+"-"+runtime.GOARCH)
	if path, err := exec.LookPath("micromamba"); err == nil {
		store.Micromamba = path
	}
	if assets := os.Getenv(assetsEnv); assets != "" {
		store.Assets, err = filepath.Abs(assets)
	}
	return store, err
}

// Find looks for a version ("", "1.30" or "v1.30.3") and installs nothing.
// The assets folder wins unless it holds another version than the one asked for.
func (s Store) Find(ctx context.Context, requested string) (Set, error) {
	want, err := parse(requested)
	if err != nil {
		return Set{}, err
	}
	if s.Assets != "" {
		assets, err := s.assets(ctx)
		if err != nil {
			return Set{}, err
		}
		if requested == "" || matches(assets.Version, want) {
			// setup-envtest's folders have no controller manager.
			if assets.ControllerManager == "" {
				assets.ControllerManager = s.cached(assets.Version).ControllerManager
			}
			return assets, nil
		}
	}
	return s.cached(want), nil
}

// Ensure is Find, and installs what is missing.
func (s Store) Ensure(ctx context.Context, requested string, progress io.Writer) (Set, error) {
	set, err := s.Find(ctx, requested)
	if err != nil || set.Complete() {
		return set, err
	}
	if err := s.install(ctx, set.Version, progress); err != nil {
		return Set{}, fmt.Errorf("install Kubernetes %s: %w\nTo use binaries that you have, set %s to a folder with %s and %s",
			set.Version, err, assetsEnv, apiServer, controllerManager)
	}
	return s.Find(ctx, requested)
}

func (s Store) assets(ctx context.Context) (Set, error) {
	set := inFolder(s.Assets)
	if set.APIServer == "" {
		return Set{}, fmt.Errorf("%s is %s, which holds no executable %s", assetsEnv, s.Assets, apiServer)
	}
	var err error
	if set.Version, err = versionOf(ctx, set.APIServer); err != nil {
		return Set{}, fmt.Errorf("%s: %w", assetsEnv, err)
	}
	return set, nil
}

// cached returns the newest complete installation that matches.
func (s Store) cached(want string) Set {
	best := Set{Version: want}
	entries, _ := os.ReadDir(s.Cache) // an unreadable cache shows when it is written to
	for _, entry := range entries {
		set := inFolder(filepath.Join(s.Cache, entry.Name(), "bin"))
		set.Version = entry.Name()
		if !set.Complete() || !versionPattern.MatchString(set.Version) || !matches(set.Version, want) {
			continue
		}
		if version.MustParseGeneric(set.Version).AtLeast(version.MustParseGeneric(best.Version)) {
			best = set
		}
	}
	return best
}

func inFolder(dir string) Set {
	find := func(name string) string {
		path, _ := exec.LookPath(filepath.Join(dir, name))
		return path
	}
	return Set{APIServer: find(apiServer), ControllerManager: find(controllerManager), Kubectl: find(kubectl)}
}

func parse(requested string) (string, error) {
	if requested == "" {
		return DefaultVersion, nil
	}
	match := versionPattern.FindStringSubmatch(requested)
	if match == nil {
		return "", fmt.Errorf("%q is not a Kubernetes version such as 1.30 or %s", requested, DefaultVersion)
	}
	v, err := version.ParseGeneric(match[1])
	if err != nil {
		return "", fmt.Errorf("%q is not a Kubernetes version: %w", requested, err)
	}
	if v.LessThan(oldest) {
		return "", fmt.Errorf("the local cluster needs Kubernetes %s or later, not %s", oldest, v)
	}
	return match[1], nil
}

func matches(have, want string) bool { return strings.HasPrefix(have+".", want+".") }

func versionOf(ctx context.Context, path string) (string, error) {
	var out bytes.Buffer
	cmd := child.Command(ctx, path, "--version")
	cmd.Stdout = &out
	if err := child.Run(cmd); err != nil {
		return "", fmt.Errorf("run %s --version: %w", path, err)
	}
	v, err := version.ParseGeneric(strings.TrimPrefix(strings.TrimSpace(out.String()), "Kubernetes "))
	if err != nil {
		return "", fmt.Errorf("read the version of %s: %w", path, err)
	}
	return parse(v.String())
}
