package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/gomega"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tarOf takes "name=content", "name->symlink" and "name=>hardlink", apart by spaces.
func tarOf(members string) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for member := range strings.FieldsSeq(members) {
		if name, link, ok := strings.Cut(member, "->"); ok {
			_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: link})
		} else if name, link, ok := strings.Cut(member, "=>"); ok {
			_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: link})
		} else {
			name, content, _ := strings.Cut(member, "=")
			_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
			_, _ = io.WriteString(w, content)
		}
	}
	_ = w.Close()
	return data.Bytes()
}

func imageOf(architecture string, layers ...string) v1.Image {
	config := &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: v1.Config{Entrypoint: []string{"/manager"}}}
	image := must(mutate.ConfigFile(empty.Image, config))
	for _, members := range layers {
		image = must(mutate.AppendLayers(image, static.NewLayer(tarOf(members), types.DockerUncompressedLayer)))
	}
	return image
}

func dockerArchive(images ...v1.Image) []byte {
	var data bytes.Buffer
	named := map[name.Reference]v1.Image{}
	for i, image := range images {
		named[must(name.NewTag(fmt.Sprint("localhost/operator:", i)))] = image
	}
	must(0, tarball.MultiRefWrite(named, &data))
	return data.Bytes()
}

func indexOf(images ...v1.Image) (index v1.ImageIndex) {
	index = empty.Index
	for _, image := range images {
		described := v1.Descriptor{Platform: must(image.ConfigFile()).Platform()}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: described})
	}
	return index
}

func ociArchive(t *testing.T, images ...v1.Image) []byte {
	dir := t.TempDir()
	must(0, must(layout.Write(dir, empty.Index)).AppendIndex(indexOf(images...)))
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	must(0, errors.Join(w.AddFS(os.DirFS(dir)), w.Close()))
	return data.Bytes()
}

func gzipped(plain []byte) []byte {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	must(must(w.Write(plain)), w.Close())
	return data.Bytes()
}

func unpack(t *testing.T, archive []byte) (_ *Image, dir string, err error) {
	file, dir := filepath.Join(t.TempDir(), "image.tar"), filepath.Join(t.TempDir(), "root")
	must(0, os.WriteFile(file, archive, 0o600))
	i, err := Open(file)
	if err != nil {
		return nil, dir, err
	}
	return i, dir, i.Unpack(t.Context(), dir)
}

func TestEveryFormOfAnImageHasOneID(t *testing.T) {
	image, foreign := imageOf(platform.Architecture, "manager=ours"), imageOf("s390x", "manager=theirs")
	var rewritten bytes.Buffer
	first, _, err := unpack(t, ociArchive(t, image))
	must(0, must(first, err).Write(t.Context(), &rewritten, "localhost/again:1"))
	for form, archive := range map[string][]byte{
		"docker": dockerArchive(image), "compressed": gzipped(dockerArchive(image)), "oci": ociArchive(t, image),
		"two platforms": ociArchive(t, foreign, image), "written by us": rewritten.Bytes(),
	} {
		g := NewWithT(t)
		i, dir, err := unpack(t, archive)
		g.Expect(err).NotTo(HaveOccurred(), form)
		g.Expect(i.ID).To(Equal(must(image.ConfigName()).String()), form)
		g.Expect(i.Program()).To(ConsistOf("/manager"))
		g.Expect(os.ReadFile(filepath.Join(dir, "manager"))).To(BeEquivalentTo("ours"), form)
	}
}

func TestLaterLayersReplaceEarlierOnes(t *testing.T) {
	g := NewWithT(t)
	_, dir, err := unpack(t, dockerArchive(imageOf(platform.Architecture,
		"./bin/tool=1 gone/a=1 etc/old=1 etc/sub/old=1 run/x=1 lib/old=1 var/run->/run",
		"/bin/tool=2 bin/same=>bin/tool .wh.gone= etc/sub/new=2 etc/.wh..wh..opq= var/run/ko/data=2 "+
			"lib/new=2 .wh.lib= own=2 .wh.own=",
	)))

	g.Expect(err).NotTo(HaveOccurred())
	for _, kept := range []string{"bin/tool", "bin/same", "etc/sub/new", "run/ko/data", "lib/new", "own"} {
		g.Expect(os.ReadFile(filepath.Join(dir, kept))).To(BeEquivalentTo("2"), kept)
	}
	for _, gone := range []string{"gone", ".wh.gone", "etc/old", "etc/sub/old", "lib/old"} {
		g.Expect(filepath.Join(dir, gone)).NotTo(BeAnExistingFile())
	}
}

func TestABadArchiveIsRefusedWithItsCause(t *testing.T) {
	with := func(members string) []byte { return dockerArchive(imageOf(platform.Architecture, members)) }
	sound := with("manager=original")
	for want, archives := range map[string][][]byte{
		"is for linux/s390x":                   {dockerArchive(imageOf("s390x", "a=1")), ociArchive(t, imageOf("s390x", "a=1"))},
		"holds 2 images":                       {dockerArchive(imageOf(platform.Architecture, "a=1"), imageOf(platform.Architecture, "a=2"))},
		"escapes":                              {with("../outside=1"), with("a=>../outside"), with("up->.. up/outside=1"), tarOf("../outside=1")},
		"is damaged: its digest":               {bytes.Replace(sound, []byte("original"), []byte("modified"), 1)},
		"not a tar file":                       {[]byte("#!/bin/sh\n")},
		"neither manifest.json nor index.json": {tarOf("bin/sh=1"), nil},
		"cut off":                              {sound[:1100], sound[:len(sound)/2], sound[:len(sound)-1500], gzipped(sound)[:400]},
	} {
		for n, archive := range archives {
			g := NewWithT(t)
			_, dir, err := unpack(t, archive)
			g.Expect(err).To(MatchError(ContainSubstring(want)), "%s %d", want, n)
			g.Expect(filepath.Join(dir, "..", "outside")).NotTo(BeAnExistingFile())
		}
	}
}

func TestAPullUsesDockersCredentialsAndThisPlatform(t *testing.T) {
	g, config, images := NewWithT(t), t.TempDir(), registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "buyer" || password != "word" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	defer server.Close()
	host, image := server.Listener.Addr().String(), imageOf(platform.Architecture, "manager=ours")
	index, buyer := indexOf(imageOf("s390x", "manager=theirs"), image), &authn.Basic{Username: "buyer", Password: "word"}
	g.Expect(remote.WriteIndex(must(name.NewTag(host+"/operator:1")), index, remote.WithAuth(buyer))).To(Succeed())
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "REGISTRY_AUTH_FILE"} {
		t.Setenv(variable, config)
	}
	g.Expect(Pull(t.Context(), host+"/operator:1")).Error().To(MatchError(ContainSubstring("401")))
	login := fmt.Appendf(nil, `{"auths": {%q: {"username": "buyer", "password": "word"}}}`, host)
	g.Expect(os.WriteFile(filepath.Join(config, "config.json"), login, 0o600)).To(Succeed())

	i, err := Pull(t.Context(), host+"/operator:1")

	g.Expect(i, err).To(And(HaveField("ID", must(image.ConfigName()).String()), HaveField("Digest", must(index.Digest()).String())))
	g.Expect(i.Unpack(t.Context(), config)).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(config, "manager"))).To(BeEquivalentTo("ours"))
}
