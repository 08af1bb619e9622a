// Package image makes container images of static binaries, with no engine. Its archives have the format of `docker save`.
package image

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Ref names an image by its content, so that a changed one rolls out. No registry is asked for a name under localhost.
func Ref(name, digest string) string {
	return fmt.Sprintf("localhost/tfjoblab/%s:%.12s", name, strings.TrimPrefix(digest, "sha256:"))
}

// IsLocal reports a name that no registry serves.
func IsLocal(ref string) bool { return strings.HasPrefix(ref, "localhost/") }

// Alias is a name for the latest build that can be written in a manifest.
func Alias(name string) string { return Ref(name, "dev") }

// Image holds one program and an empty /tmp. The same command always gives the same bytes.
type Image struct {
	Ref        string
	Entrypoint []string

	image v1.Image
}

// Build makes an image that runs command, whose binary becomes /name, as an unprivileged user.
func Build(name string, command []string) (*Image, error) {
	binary, err := os.ReadFile(command[0])
	if err != nil {
		return nil, err
	}
	architecture, err := inspect(binary)
	if err != nil {
		return nil, fmt.Errorf("%s cannot run alone in a container, as %w; build it with CGO_ENABLED=0 GOOS=linux", command[0], err)
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	err = errors.Join(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}),
		archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(binary))}))
	_, written := archive.Write(binary)
	if err := errors.Join(err, written, archive.Close()); err != nil {
		return nil, err
	}
	i := &Image{Entrypoint: append([]string{"/" + name}, command[1:]...)}
	i.image, err = mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		Architecture: architecture, OS: "linux", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: "65532:65532", Entrypoint: i.Entrypoint},
	})
	if err == nil {
		// Compressing would cost a reload seconds, and the archive seldom leaves the machine.
		i.image, err = mutate.AppendLayers(i.image, static.NewLayer(files.Bytes(), types.DockerUncompressedLayer))
	}
	if err != nil {
		return nil, err
	}
	id, err := i.image.ConfigName()
	i.Ref = Ref(name, id.Hex)
	return i, err
}

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func inspect(binary []byte) (architecture string, err error) {
	file, err := elf.NewFile(bytes.NewReader(binary))
	switch {
	case err != nil:
		return "", errors.New("it is not a Linux binary")
	case slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return "", errors.New("it is dynamically linked")
	case architectures[file.Machine] == "":
		return "", errors.New("it is for neither amd64 nor arm64")
	}
	return architectures[file.Machine], nil
}

// WriteArchive writes the image under its Ref and any other names.
func (i *Image) WriteArchive(w io.Writer, otherRefs ...string) error {
	return write(w, i.image, append([]string{i.Ref}, otherRefs...)...)
}

// Rename copies the archive of one image at path, and gives that the name ref and no other.
func Rename(w io.Writer, path, ref string) error {
	saved, err := tarball.ImageFromPath(path, nil)
	if err != nil {
		return err
	}
	return write(w, saved, ref)
}

func write(w io.Writer, image v1.Image, refs ...string) error {
	named := map[name.Reference]v1.Image{}
	for _, ref := range refs {
		tag, err := name.NewTag(ref)
		if err != nil {
			return err
		}
		named[tag] = image
	}
	return tarball.MultiRefWrite(named, w)
}
