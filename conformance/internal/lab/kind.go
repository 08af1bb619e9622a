package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker/image"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// OnKind is a target on a kind cluster, which outlives the command that made it.
type OnKind struct {
	Cluster   kind.Options
	Selection target.Selection
	// GangScheduler is a mode to turn on, or "".
	GangScheduler string
	// BuiltIn holds the manifests of tfjoblab's own operator.
	BuiltIn fs.FS
	// Faketf is the command line that the cluster gets an image of.
	Faketf []string
}

// recipe is what Up keeps for Reload. Its paths are absolute.
type recipe struct {
	Target        string   `json:"target,omitempty"`
	Binary        string   `json:"binary,omitempty"`
	Image         string   `json:"image,omitempty"`
	Manifests     []string `json:"manifests,omitempty"`
	GangScheduler string   `json:"gangScheduler,omitempty"`
}

const recipeName = "up-v2.json"

// Up makes the cluster if need be, and installs the target. out gets one line for a shell.
func (k OnKind) Up(ctx context.Context, out io.Writer) error {
	if err := docker.Check(ctx); err != nil {
		return err
	}
	install, err := k.install()
	if err != nil {
		return err
	}
	if err := install.Check(); err != nil {
		return err
	}
	c, err := kind.Up(ctx, k.Cluster)
	if err != nil {
		return err
	}
	// Saved first, so that an operator that does not start can be mended and reloaded.
	if err := k.save(); err != nil {
		return err
	}
	if err := k.loadFaketf(ctx, c); err != nil {
		k.say("The cluster has no image of faketf: %s", printable.Text(err.Error()))
	}
	if err := k.rollOut(ctx, c, install); err != nil {
		return err
	}
	k.say("`%s` rolls out a new build, and `%s` deletes the cluster. To use it:", command("reload", c.Name), kind.Command("down", c.Name))
	fmt.Fprintln(out, "export KUBECONFIG="+printable.Command([]string{c.Kubeconfig}))
	return nil
}

// Reload reads again the image or binary and the manifests that Up was given, and replaces the operator's pods.
func (k OnKind) Reload(ctx context.Context) error {
	c, err := kind.Open(ctx, k.Cluster.Name)
	if err != nil {
		return err
	}
	if err := k.restore(); err != nil {
		return err
	}
	install, err := k.install()
	if err != nil {
		return err
	}
	install.Restart = true
	return k.rollOut(ctx, c, install)
}

// DownOnKind deletes the kind cluster of that name, and says what it did.
func DownOnKind(ctx context.Context, name string) (string, error) {
	existed, err := kind.Down(ctx, name)
	if err != nil {
		return "", err
	} else if existed {
		return fmt.Sprintf("The kind cluster %q is deleted.", name), nil
	}
	others, err := kind.Names()
	if len(others) > 0 {
		return fmt.Sprintf("There is no kind cluster %q. --name chooses among: %s.", name, strings.Join(others, ", ")), err
	}
	return "There is no kind cluster.", err
}

// madeOnKind guesses from its files, without asking an engine, that there is a kind cluster of that name.
func madeOnKind(name string) bool {
	dir, err := kind.Folder(name)
	if err == nil {
		_, err = os.Stat(dir)
	}
	return err == nil
}

func (k OnKind) install() (kind.Install, error) {
	t, err := target.Resolve(k.Selection)
	if err != nil {
		return kind.Install{}, err
	}
	modes, err := GangModes(t, k.GangScheduler)
	return kind.Install{Target: t, BuiltIn: k.BuiltIn, Modes: modes}, err
}

func (k OnKind) rollOut(ctx context.Context, c *kind.Cluster, install kind.Install) error {
	installed, err := c.Install(ctx, install)
	if err != nil {
		return fmt.Errorf("%s\nThe cluster stays up, with the kubeconfig %s", printable.Text(err.Error()), c.Kubeconfig)
	}
	k.say("The operator %s is ready on Kubernetes %s: Deployment %s runs %s.",
		install.Target.Name, c.Version, installed.Deployment, installed.Image)
	return nil
}

func (k OnKind) loadFaketf(ctx context.Context, c *kind.Cluster) error {
	ref, err := c.LoadCommand(ctx, "faketf", k.Faketf)
	if err == nil {
		err = c.Tag(ctx, ref, image.Alias("faketf"))
	}
	if err == nil {
		k.say("Jobs can use the image %s in place of TensorFlow.", image.Alias("faketf"))
	}
	return err
}

func (k OnKind) say(format string, args ...any) {
	fmt.Fprintf(k.Cluster.Progress, format+"\n", args...)
}

func (k OnKind) save() error {
	r := recipe{Target: k.Selection.Target, Binary: k.Selection.Binary, Image: k.Selection.Image, GangScheduler: k.GangScheduler}
	r.Manifests = slices.Clone(k.Selection.Manifests)
	paths := []*string{&r.Binary}
	for i := range r.Manifests {
		paths = append(paths, &r.Manifests[i])
	}
	if !slices.Contains(target.Presets(), r.Target) {
		paths = append(paths, &r.Target)
	}
	dir, err := kind.Folder(k.Cluster.Name)
	for _, path := range paths {
		if *path != "" && *path != "-" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	if err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, recipeName), data, 0o600)
}

func (k *OnKind) restore() error {
	dir, err := kind.Folder(k.Cluster.Name)
	if err != nil {
		return err
	}
	var r recipe
	data, err := os.ReadFile(filepath.Join(dir, recipeName))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is nothing to reload: `%s` has not installed an operator", kind.Command("up", k.Cluster.Name))
	} else if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", filepath.Join(dir, recipeName), err)
	}
	s := &k.Selection
	s.Target, s.Binary, s.Image, s.Manifests = r.Target, r.Binary, r.Image, r.Manifests
	k.GangScheduler = r.GangScheduler
	return nil
}

// GangSchedulers are the values of --gang-scheduler.
var GangSchedulers = []string{string(requirement.Volcano), string(requirement.Coscheduling)}

// GangModes returns the modes that make a target use a gang scheduler, or none for "".
func GangModes(t target.Target, scheduler string) ([]requirement.Profile, error) {
	switch mode := requirement.Profile(scheduler); {
	case scheduler == "":
		return nil, nil
	case !slices.Contains(GangSchedulers, scheduler):
		return nil, fmt.Errorf("--gang-scheduler %q is neither volcano nor coscheduling", scheduler)
	case !slices.Contains(t.Features, mode):
		return nil, fmt.Errorf("--gang-scheduler: the target %s does not claim %s", t.Name, mode)
	default:
		return []requirement.Profile{mode}, nil
	}
}
