package kind

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker/image"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// loadedName is that of every image from the engine. Their tags tell them apart.
const loadedName = "loaded"

// LoadCommand gives every node an image that runs a static binary, and returns its name. See image.Build.
func (c *Cluster) LoadCommand(ctx context.Context, name string, command []string) (ref string, err error) {
	built, err := image.Build(name, command)
	if err != nil {
		return "", err
	}
	return built.Ref, c.loadBuilt(ctx, built)
}

func (c *Cluster) loadBuilt(ctx context.Context, built *image.Image) error {
	return c.load(ctx, built.Ref, func(archive io.Writer) error { return built.WriteArchive(archive) })
}

// loadImage gives every node an image that the engine holds, and returns the name that it has there.
func (c *Cluster) loadImage(ctx context.Context, ref string) (loaded string, err error) {
	found, err := docker.Inspect(ctx, ref)
	if err != nil {
		return "", err
	}
	loaded = image.Ref(loadedName, found.ID)
	dir, remove, err := scratch.TempDir("image")
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, remove()) }()
	saved := filepath.Join(dir, "image.tar")
	save := sync.OnceValue(func() error { return docker.Save(ctx, found.ID, saved) })
	return loaded, c.load(ctx, loaded, func(archive io.Writer) error {
		if err := save(); err != nil {
			return err
		}
		return image.Rename(archive, saved, loaded)
	})
}

// Tag gives a loaded image a second name.
func (c *Cluster) Tag(ctx context.Context, ref, alias string) error {
	for _, node := range c.nodes {
		if err := node.CommandContext(ctx, "ctr", "--namespace=k8s.io", "images", "tag", "--force", ref, alias).Run(); err != nil {
			return explain(err)
		}
	}
	return nil
}

func (c *Cluster) load(ctx context.Context, ref string, write func(archive io.Writer) error) error {
	var loads errgroup.Group
	for _, node := range c.nodes {
		loads.Go(func() error {
			if holds(ctx, node, ref) {
				return nil
			}
			if err := pipe(write, func(archive io.Reader) error { return nodeutils.LoadImageArchive(node, archive) }); err != nil {
				return fmt.Errorf("loading %s into %s: %w", ref, node, explain(err))
			}
			return nil
		})
	}
	return loads.Wait()
}

func holds(ctx context.Context, node nodes.Node, ref string) bool {
	listed, err := kindexec.Output(node.CommandContext(ctx, "ctr", "--namespace=k8s.io", "images", "list", "--quiet", "name=="+ref))
	return err == nil && string(bytes.TrimSpace(listed)) == ref
}

// pipe feeds read from write, and returns the error of the first to fail.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	failures := make(chan error, 2)
	go func() {
		err := write(w)
		failures <- err
		_ = w.CloseWithError(err)
	}()
	err := read(r)
	if err == nil {
		_, err = io.Copy(io.Discard, r) // An archive may end in padding.
	}
	failures <- err
	_ = r.CloseWithError(err)
	return cmp.Or(<-failures, <-failures)
}
