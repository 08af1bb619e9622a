// Package kind keeps kind clusters between runs, loads images into them and installs a target.
// Each has a kubeconfig of its own in the user's cache; the user's kubeconfig is neither read nor written.
package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker/image"
)

const (
	// DefaultName is the name of a cluster that was given none.
	DefaultName = "default"
	// NodeImageVariable replaces kind's own node image as the default.
	NodeImageVariable = "TFJOBLAB_NODE_IMAGE"
	// maxNodes keeps a typing error from exhausting the machine.
	maxNodes = 10

	// prefix keeps our clusters apart from the user's other kind clusters.
	prefix         = "tfjoblab-"
	kubeconfigName = "kubeconfig"
)

// Options configures Up. A cluster that exists must match whatever is set.
type Options struct {
	Name string
	// Nodes counts the control plane, which runs pods too. Zero makes one.
	Nodes     int
	NodeImage string
	Progress  io.Writer
}

// DefaultNodeImage is the image of a new cluster that was given none.
func DefaultNodeImage() string { return cmp.Or(os.Getenv(NodeImageVariable), defaults.Image) }

func provider(options ...kindcluster.ProviderOption) *kindcluster.Provider {
	return kindcluster.NewProvider(append(options, kindcluster.ProviderWithDocker())...)
}

// Folder is where the files of a cluster are kept. Down removes it.
func Folder(name string) (string, error) {
	// A node's host name is made from it, and must fit in 63 characters.
	if len(name) > 40 || len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("%q cannot name a kind cluster: use up to 40 lower-case letters, digits and inner hyphens", name)
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "tfjoblab", "kind-v1", name), err
}

// claim keeps other processes from creating or deleting the cluster until unlock.
func claim(ctx context.Context, name string) (dir string, unlock func(), err error) {
	if dir, err = Folder(name); err != nil {
		return "", nil, err
	}
	if err := docker.Check(ctx); err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", nil, err
	}
	return dir, func() { _ = lock.Close() }, nil
}

// Names lists our clusters in the engine.
func Names() ([]string, error) {
	all, err := provider().List()
	var names []string
	for _, name := range all {
		if ours, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, ours)
		}
	}
	return names, explain(err)
}

func exists(name string) (bool, error) {
	names, err := Names()
	return slices.Contains(names, name), err
}

// Up creates a cluster unless it exists, and returns once its nodes and its DNS are ready.
func Up(ctx context.Context, options Options) (*Cluster, error) {
	options.Name, options.Progress = cmp.Or(options.Name, DefaultName), cmp.Or(options.Progress, io.Discard)
	if options.Nodes < 0 || options.Nodes > maxNodes {
		return nil, fmt.Errorf("a kind cluster has from 1 to %d nodes, not %d", maxNodes, options.Nodes)
	}
	dir, unlock, err := claim(ctx, options.Name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	reused, err := exists(options.Name)
	if err == nil && !reused {
		err = create(ctx, options, dir)
	}
	if err != nil {
		return nil, err
	}
	c, err := connect(ctx, options.Name, dir)
	if err != nil {
		return nil, err
	}
	c.Reused = reused
	if err := c.match(ctx, options); err != nil {
		return nil, err
	}
	if err := c.awaitReady(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func create(ctx context.Context, options Options, dir string) error {
	nodes, nodeImage := max(options.Nodes, 1), cmp.Or(options.NodeImage, DefaultNodeImage())
	if err := CheckCgroups(ctx, nodeImage); err != nil {
		return err
	}
	if image.IsLocal(nodeImage) { // kind would try five times to pull it.
		if _, err := docker.Inspect(ctx, nodeImage); err != nil {
			return err
		}
	}
	policy, shared := filepath.Join(dir, "audit-policy.yaml"), filepath.Join(dir, "shared")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.Mkdir(shared, 0o755), os.WriteFile(policy, auditPolicy, 0o644)); err != nil {
		return err
	}
	shown, _, _ := strings.Cut(nodeImage, "@")
	fmt.Fprintf(options.Progress, "Creating the kind cluster %q from %s, which takes a minute or more\n", options.Name, shown)

	created := make(chan error, 1)
	go func() {
		logger := kindcluster.ProviderWithLogger(warnings{to: options.Progress})
		created <- provider(logger).Create(prefix+options.Name, kindcluster.CreateWithKubeconfigPath(filepath.Join(dir, kubeconfigName)),
			kindcluster.CreateWithV1Alpha4Config(configure(nodes, nodeImage, policy, shared)))
	}()
	// kind takes no context, but it fails once its nodes are gone.
	for interrupted := ctx.Done(); ; time.Sleep(time.Second) {
		select {
		case err := <-created:
			if err = cmp.Or(ctx.Err(), explain(err)); err != nil {
				return errors.Join(fmt.Errorf("creating the kind cluster: %w", err), remove(options.Name, dir))
			}
			return nil
		case <-interrupted:
			_ = remove(options.Name, dir) // It is done again above.
		}
	}
}

// Open connects to a cluster that exists.
func Open(ctx context.Context, name string) (*Cluster, error) {
	dir, unlock, err := claim(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if found, err := exists(name); err != nil {
		return nil, err
	} else if !found {
		return nil, fmt.Errorf("there is no kind cluster %q; `%s` makes it", name, Command("up", name))
	}
	return connect(ctx, name, dir)
}

// Down deletes a cluster and its files.
func Down(ctx context.Context, name string) (existed bool, err error) {
	dir, unlock, err := claim(ctx, name)
	if err != nil {
		return false, err
	}
	defer unlock()
	if existed, err = exists(name); err != nil {
		return false, err
	}
	return existed, remove(name, dir)
}

func remove(name, dir string) error {
	// What pods wrote is root's, and only a node can remove it. If none can, RemoveAll says so.
	if nodes, _ := provider().ListInternalNodes(prefix + name); len(nodes) > 0 {
		_ = nodes[0].Command("sh", "-c", "rm -rf "+site.SharedFolder+"/*").Run()
	}
	if err := provider().Delete(prefix+name, filepath.Join(dir, kubeconfigName)); err != nil {
		return fmt.Errorf("deleting the kind cluster: %w", explain(err))
	}
	return os.RemoveAll(dir)
}

// Command is the command line that does verb to a cluster.
func Command(verb, name string) string {
	command := "tfjoblab " + verb + " --cluster kind"
	if name != DefaultName {
		command += " --name " + name
	}
	return command
}

// explain adds the end of what a failed command printed, which kind leaves out of its errors.
func explain(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil && len(failed.Output) > 0 {
		lines := strings.Split(strings.TrimSpace(string(failed.Output)), "\n")
		return fmt.Errorf("%w\n  %s", err, strings.Join(lines[max(0, len(lines)-25):], "\n  "))
	}
	return err
}
