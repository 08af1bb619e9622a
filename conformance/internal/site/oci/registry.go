package oci

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Pull finds an image in a registry, with the credentials of Docker or Podman. Its layers are fetched when they are read.
func Pull(ctx context.Context, ref string) (*Image, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	i, err := pull(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("pulling %s: %w", ref, err)
	}
	return i, nil
}

func options(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(platform)}
}

func pull(ctx context.Context, ref string) (*Image, error) {
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return nil, err
	}
	found, err := remote.Get(parsed, options(ctx)...)
	if err != nil {
		return nil, err
	}
	image, err := found.Image()
	if err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	config, err := image.RawConfigFile()
	if err != nil {
		return nil, err
	}
	var blobs []blob
	for _, stored := range manifest.Layers {
		blobs = append(blobs, func(ctx context.Context) (io.ReadCloser, error) {
			l, err := remote.Layer(parsed.Context().Digest(stored.Digest.String()), options(ctx)...)
			if err != nil {
				return nil, err
			}
			return l.Compressed()
		})
	}
	i, err := newImage(ref, config, blobs)
	if err == nil {
		i.Digest = found.Digest.String()
	}
	return i, err
}
