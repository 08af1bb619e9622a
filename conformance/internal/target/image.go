package target

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site/docker"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/oci"
)

// findImage takes an archive, or else a name that is pulled if the user says so, and otherwise must be in the Docker engine.
func findImage(ref string, pull bool) (*oci.Image, error) {
	switch {
	case oci.IsArchive(ref):
		return oci.Open(ref)
	case pull:
		return oci.Pull(context.Background(), ref)
	}
	found, err := docker.Inspect(context.Background(), ref)
	if err != nil {
		return nil, fmt.Errorf("the image %s is no file here; pass --pull to fetch it, or its archive as --image. Otherwise %w", ref, err)
	}
	return &oci.Image{ID: found.ID, Digest: found.Digest, InEngine: found.ID}, nil
}

// imageOfFile returns the file's image, with an archive's path settled.
func (t Target) imageOfFile() string {
	beside := filepath.Join(t.Dir, t.ImageName)
	if info, err := os.Stat(beside); err == nil && !info.IsDir() || oci.IsArchive(t.ImageName) && !filepath.IsAbs(t.ImageName) {
		return beside
	}
	return t.ImageName
}
