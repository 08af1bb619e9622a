// Package oci reads a container image from an archive or a registry, and unpacks it, with no engine.
package oci

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/moby/go-archive/compression"
)

// Image is an image for this machine. Only the process that opened it can read its layers.
type Image struct {
	// ID is the digest of its configuration, which is the same in every archive and registry.
	ID string `json:"id"`
	// Digest is that of its manifest in a registry, or else its ID.
	Digest string `json:"digest"`
	// InEngine is its name in the Docker engine, if that is where it is. Then Config is empty.
	InEngine string    `json:"inEngine,omitempty"`
	Config   v1.Config `json:"config"`

	source    string
	rawConfig []byte
	layers    []layer
}

// platform is the only one whose programs run here.
var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// blob opens a layer as it is stored.
type blob func(context.Context) (io.ReadCloser, error)

type layer struct {
	diffID v1.Hash
	open   blob
}

// otherPlatform is the platform of an image that cannot run here.
type otherPlatform string

func (p otherPlatform) Error() string {
	return fmt.Sprintf("it is for %s, and this machine needs %s", string(p), platform)
}

func newImage(source string, rawConfig []byte, blobs []blob) (*Image, error) {
	config, err := v1.ParseConfigFile(bytes.NewReader(rawConfig))
	switch {
	case err != nil:
		return nil, fmt.Errorf("its configuration is damaged: %w", err)
	case config.OS != platform.OS || config.Architecture != platform.Architecture:
		return nil, otherPlatform(config.OS + "/" + config.Architecture)
	case len(config.RootFS.DiffIDs) != len(blobs):
		return nil, fmt.Errorf("it has %d layers, and its configuration lists %d", len(blobs), len(config.RootFS.DiffIDs))
	}
	id, _, err := v1.SHA256(bytes.NewReader(rawConfig))
	i := &Image{ID: id.String(), Digest: id.String(), Config: config.Config, source: source, rawConfig: rawConfig}
	for n, open := range blobs {
		i.layers = append(i.layers, layer{config.RootFS.DiffIDs[n], open})
	}
	return i, err
}

// Program is the image's entrypoint, or its command if it has none.
func (i *Image) Program() []string {
	if len(i.Config.Entrypoint) > 0 {
		return i.Config.Entrypoint
	}
	return i.Config.Cmd
}

// stream reads from one thing and closes others.
type stream struct {
	io.Reader
	closers []io.Closer
}

func (s stream) Close() error {
	for _, c := range s.closers {
		_ = c.Close() // Nothing was written.
	}
	return nil
}

func decompress(stored io.ReadCloser, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, err
	}
	plain, err := compression.DecompressStream(stored)
	if err != nil {
		_ = stored.Close()
		return nil, err
	}
	return stream{plain, []io.Closer{plain, stored}}, nil
}

// Write gives the image the name ref, in the format of `docker save`.
func (i *Image) Write(ctx context.Context, w io.Writer, ref string) error {
	tag, err := name.NewTag(ref)
	if err != nil {
		return err
	}
	whole, err := partial.UncompressedToImage(writable{i, ctx})
	if err != nil {
		return err
	}
	return tarball.Write(tag, whole, w)
}

// writable and writableLayer are what go-containerregistry asks of an image.
type writable struct {
	*Image
	ctx context.Context
}

func (w writable) RawConfigFile() ([]byte, error)      { return w.rawConfig, nil }
func (w writable) MediaType() (types.MediaType, error) { return types.DockerManifestSchema2, nil }

func (w writable) LayerByDiffID(id v1.Hash) (partial.UncompressedLayer, error) {
	for _, l := range w.layers {
		if l.diffID == id {
			return writableLayer{l, w.ctx}, nil
		}
	}
	return nil, fmt.Errorf("there is no layer %s", id)
}

type writableLayer struct {
	layer
	ctx context.Context
}

func (l writableLayer) DiffID() (v1.Hash, error)             { return l.diffID, nil }
func (l writableLayer) MediaType() (types.MediaType, error)  { return types.DockerLayer, nil }
func (l writableLayer) Uncompressed() (io.ReadCloser, error) { return decompress(l.open(l.ctx)) }
