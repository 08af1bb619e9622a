package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// volume is a folder for containers to mount. A mount cannot follow a swapped link, so as on a kubelet the link is inside.
type volume string

func (v volume) show(files map[string][]byte) error {
	const current = "..data"
	for name := range files {
		if err := os.Symlink(filepath.Join(current, name), filepath.Join(string(v), name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return swapIn(string(v), filepath.Join(string(v), current), files)
}

// swapIn writes files to a new folder in store, and turns a link to it. So a key is never seen beside another's certificate.
func swapIn(store, link string, files map[string][]byte) error {
	dir, err := os.MkdirTemp(store, "..")
	if err != nil {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	// A link within the store must hold wherever that is mounted.
	target := dir
	if filepath.Dir(link) == filepath.Clean(store) {
		target = filepath.Base(dir)
	}
	if err := os.Symlink(target, dir+".link"); err != nil {
		return err
	}
	return os.Rename(dir+".link", link)
}

func (v volume) giveBack() error { return os.RemoveAll(string(v)) }
