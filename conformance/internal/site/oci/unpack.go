package oci

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	whiteout = ".wh."
	opaque   = whiteout + whiteout + ".opq"
	// maxUnpacked keeps a small archive from filling the disk.
	maxUnpacked = 8 << 30
)

// within returns a member's name as a clean relative path.
func within(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(clean) {
		return "", fmt.Errorf("the path %q escapes from the image", name)
	}
	return clean, nil
}

// Unpack makes dir, and lays the image's file system out in it. All of it belongs to this user, and devices are left out.
// The layers must be those that the image's ID stands for.
func (i *Image) Unpack(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := unpacker{root: root}
	for n, l := range i.layers {
		if err := u.apply(ctx, l); err != nil {
			return fmt.Errorf("layer %d of the image %s: %w", n+1, i.source, explainEOF(err))
		}
	}
	return nil
}

// unpacker writes only through root, which follows no link out of the folder.
type unpacker struct {
	root *os.Root
	size int64
	// fresh holds what the current layer has written, which its own whiteouts spare.
	fresh map[string]bool
}

func (u *unpacker) apply(ctx context.Context, l layer) error {
	content, err := decompress(l.open(ctx))
	if err != nil {
		return err
	}
	defer content.Close()
	hash := sha256.New()
	hashed := io.TeeReader(io.LimitReader(content, 2*maxUnpacked), hash)
	u.fresh = map[string]bool{}
	for members := tar.NewReader(hashed); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err = cmp.Or(ctx.Err(), err); err == nil {
			err = u.add(header, members)
		}
		if err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return err
	}
	if found := fmt.Sprintf("sha256:%x", hash.Sum(nil)); found != l.diffID.String() {
		return fmt.Errorf("it is damaged: its digest is %s, and should be %s", found, l.diffID)
	}
	return nil
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	const block = 4096
	u.size += min(header.Size, maxUnpacked) + block
	if u.size > maxUnpacked {
		return fmt.Errorf("the image unpacks to over %d GiB", maxUnpacked>>30)
	}
	name, err := within(header.Name)
	if err != nil || name == "." {
		return err
	}
	dir, base := path.Dir(name), path.Base(name)
	if err := u.root.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if base == opaque {
		return u.empty(dir)
	}
	if gone, ok := strings.CutPrefix(base, whiteout); ok {
		return u.hide(strings.TrimPrefix(dir+"/"+gone, "./"))
	}
	for at := name; at != "."; at = path.Dir(at) {
		u.fresh[at] = true
	}
	if earlier, err := u.root.Lstat(name); err == nil && earlier.IsDir() && header.Typeflag == tar.TypeDir {
		return nil
	}
	if err := u.root.RemoveAll(name); err != nil {
		return err
	}
	return u.create(name, header, content)
}

func (u *unpacker) create(name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return u.root.Mkdir(name, 0o755)
	case tar.TypeSymlink:
		target := header.Linkname
		if path.IsAbs(target) { // It means the image's root, also while a later layer writes through it.
			target, _ = filepath.Rel(path.Dir("/"+name), target) // Both are absolute.
		}
		return u.root.Symlink(target, name)
	case tar.TypeLink:
		original, err := within(header.Linkname)
		if err != nil {
			return err
		}
		return u.root.Link(original, name)
	case tar.TypeReg:
		mode := fs.FileMode(0o644)
		if header.Mode&0o111 != 0 {
			mode = 0o755
		}
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return nil
}

// empty removes what earlier layers have put below dir.
func (u *unpacker) empty(dir string) error {
	entries, err := fs.ReadDir(u.root.FS(), dir)
	for _, entry := range entries {
		err = errors.Join(err, u.hide(path.Join(dir, entry.Name())))
	}
	return err
}

// hide removes what earlier layers have put at or below name.
func (u *unpacker) hide(name string) error {
	if !u.fresh[name] {
		return u.root.RemoveAll(name)
	}
	if info, err := u.root.Lstat(name); err != nil || !info.IsDir() {
		return err
	}
	return u.empty(name)
}
