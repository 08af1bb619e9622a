package oci

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	dockerManifest = "manifest.json"
	ociIndex       = "index.json"
	// maxDocument is the size of manifest that registries must accept.
	maxDocument = 4 << 20
	// maxMembers and maxManifests are far beyond any image's.
	maxMembers, maxManifests = 10_000, 100
)

// IsArchive tells a file's name from an image's.
func IsArchive(ref string) bool {
	if info, err := os.Stat(ref); err == nil && !info.IsDir() {
		return true
	}
	return strings.HasPrefix(ref, "/") || strings.HasPrefix(ref, ".") ||
		slices.ContainsFunc([]string{".tar", ".tar.gz", ".tgz"}, func(suffix string) bool { return strings.HasSuffix(ref, suffix) })
}

// Open reads the one image for this machine in a Docker or OCI archive, which may be compressed.
func Open(file string) (*Image, error) {
	a := &archive{file: file, members: map[string]string{}}
	i, err := a.image()
	if err != nil {
		return nil, fmt.Errorf("the image archive %s: %w", file, explainEOF(err))
	}
	return i, nil
}

func explainEOF(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut off; save or download it again")
	}
	return err
}

type archive struct {
	file string
	// members maps each name to itself, or to the one that it links to.
	members   map[string]string
	manifests int
}

func (a *archive) image() (*Image, error) {
	if err := a.list(); err != nil {
		return nil, err
	}
	listed, err := a.descriptors()
	if err != nil {
		return nil, err
	}
	var images []*Image
	var others []string
	for _, d := range listed {
		i, err := a.read(d)
		if other, ok := errors.AsType[otherPlatform](err); ok {
			others = append(others, string(other))
		} else if err != nil {
			return nil, err
		} else if !slices.ContainsFunc(images, func(earlier *Image) bool { return earlier.ID == i.ID }) {
			images = append(images, i)
		}
	}
	switch {
	case len(images) > 1:
		return nil, fmt.Errorf("it holds %d images; save only the operator's", len(images))
	case len(images) == 1:
		return images[0], nil
	case len(others) > 0:
		return nil, otherPlatform(strings.Join(others, " and "))
	}
	return nil, errors.New("it holds no image")
}

// list goes through the whole archive, so that a damaged one is refused before anything starts.
func (a *archive) list() error {
	if info, err := os.Stat(a.file); err != nil {
		return errors.Unwrap(err)
	} else if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := decompress(os.Open(a.file))
	if err != nil {
		return err
	}
	defer file.Close()
	for members := tar.NewReader(file); len(a.members) < maxMembers; {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && len(a.members) == 0:
			return errors.New("it is not a tar file; for a program, use --binary")
		case err != nil:
			return err
		}
		name, err := within(header.Name)
		a.members[name] = name
		if err == nil && header.Typeflag == tar.TypeSymlink {
			a.members[name], err = within(path.Dir(name) + "/" + header.Linkname)
		}
		if err != nil {
			return err
		}
	}
	return errNoImage
}

var errNoImage = errors.New("it has neither " + dockerManifest + " nor " + ociIndex +
	", so it is cut off, or was not written by `docker save` or as an OCI archive")

func (a *archive) open(name string) (io.ReadCloser, error) {
	file, err := decompress(os.Open(a.file))
	if err != nil {
		return nil, err
	}
	for members := tar.NewReader(file); ; {
		header, err := members.Next()
		if err != nil {
			_ = file.Close()
			return nil, lacks(name)
		}
		if found, _ := within(header.Name); found == a.members[path.Clean(name)] {
			return stream{members, []io.Closer{file}}, nil
		}
	}
}

func lacks(name string) error { return fmt.Errorf("it lacks %s, so it is cut off or incomplete", name) }

func (a *archive) document(name string) ([]byte, error) {
	member, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer member.Close()
	return io.ReadAll(io.LimitReader(member, maxDocument))
}

func (a *archive) decode(name string, into any) error {
	data, err := a.document(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("its %s is damaged: %w", name, err)
	}
	return nil
}

// descriptors prefers Docker's list where there are both, since that names only the platforms that were saved.
func (a *archive) descriptors() (listed tarball.Manifest, err error) {
	switch {
	case a.members[dockerManifest] != "":
		err = a.decode(dockerManifest, &listed)
		return listed[:min(len(listed), maxManifests)], err
	case a.members[ociIndex] != "":
		return a.follow(ociIndex)
	}
	return nil, errNoImage
}

// follow returns the images below an OCI index or manifest.
func (a *archive) follow(name string) (listed tarball.Manifest, err error) {
	a.manifests++
	if a.manifests > maxManifests {
		return nil, fmt.Errorf("it has over %d manifests; save only the operator's image", maxManifests)
	}
	var document struct {
		Manifests, Layers []v1.Descriptor
		Config            *v1.Descriptor
	}
	if err := a.decode(name, &document); err != nil {
		return nil, err
	}
	member := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	if document.Config != nil {
		image := tarball.Descriptor{Config: member(*document.Config)}
		for _, l := range document.Layers {
			image.Layers = append(image.Layers, member(l))
		}
		return tarball.Manifest{image}, nil
	}
	for _, d := range document.Manifests {
		if d.Platform != nil && !d.Platform.Satisfies(platform) && a.members[member(d)] == "" {
			continue // An index may list platforms that were not saved.
		}
		more, err := a.follow(member(d))
		if err != nil {
			return nil, err
		}
		listed = append(listed, more...)
	}
	return listed, nil
}

func (a *archive) read(d tarball.Descriptor) (*Image, error) {
	config, err := a.document(d.Config)
	if err != nil {
		return nil, err
	}
	var blobs []blob
	var missing error
	for _, name := range d.Layers {
		if a.members[path.Clean(name)] == "" {
			missing = lacks(name)
		}
		blobs = append(blobs, func(context.Context) (io.ReadCloser, error) { return a.open(name) })
	}
	i, err := newImage(a.file, config, blobs)
	if err != nil {
		return nil, err
	}
	return i, missing
}
