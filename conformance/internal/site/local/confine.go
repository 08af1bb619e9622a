package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker/image"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/guard"
)

func (s *Site) imageRoot() string { return filepath.Join(s.Temp, "image") }

// confine settles what the operator runs in: a sandbox, a container, or for a binary this machine as it is.
func (s *Site) confine(ctx context.Context, options Options) error {
	t := s.Target
	if t.Image == nil {
		trial := guard.Sandbox{Mounts: map[string]string{}}
		for _, secret := range t.Secrets {
			trial.Mounts[secret.Folder] = s.Temp
		}
		s.Sandboxed = t.Binary != "" && !options.Bare && trial.Try(ctx) == nil
		if len(t.Files) > 0 && !s.Sandboxed {
			return fmt.Errorf("the files of the target %s cannot be shown to a binary here; use an image", t.Name)
		}
		return nil
	}
	if t.Image.InEngine != "" {
		return nil
	}
	if len(t.Entrypoint)+len(t.Image.Program()) == 0 {
		return fmt.Errorf("the image has neither an entrypoint nor a command; give the target %s an entrypoint", t.Name)
	}
	if err := t.Image.Unpack(ctx, s.imageRoot()); err != nil {
		return err
	}
	refusal := guard.Sandbox{Root: s.imageRoot(), Shared: os.DevNull}.Try(ctx)
	s.Sandboxed = refusal == nil
	if s.Sandboxed {
		return nil
	}
	return s.loadImage(ctx, refusal, options.Progress)
}

// loadImage falls back on Docker. A program out of an image never runs unconfined.
func (s *Site) loadImage(ctx context.Context, refusal error, progress io.Writer) error {
	if _, err := docker.Version(ctx); err != nil {
		return fmt.Errorf("an image runs in namespaces of its own or in Docker, but the kernel refuses those (%w), and %w. "+
			"The %s. Otherwise %s, or pass --binary", refusal, err, guard.Needs, docker.Install)
	}
	loaded := *s.Target.Image
	loaded.InEngine = image.Ref("loaded", loaded.ID)
	fmt.Fprintf(progress, "The kernel refuses the operator namespaces of its own (%v), so Docker runs it, as %s\n",
		refusal, loaded.InEngine)
	archive, err := os.Create(filepath.Join(s.Temp, "image.tar"))
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := loaded.Write(ctx, archive, loaded.InEngine); err != nil {
		return err
	}
	s.Target.Image = &loaded
	return docker.Load(ctx, archive.Name())
}
