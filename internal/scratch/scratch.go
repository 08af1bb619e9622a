// Package scratch makes temporary folders that a later run removes if their owner was killed.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	prefix = "tfjoblab-"
	// The kernel holds the lock on this file for as long as the folder's owner lives.
	lockName = ".owner-v1"
)

// Dir is a private temporary folder.
type Dir struct {
	Path string
	lock *flock.Flock
}

var sweepOnce sync.Once

// New makes a folder. A process's first call also removes the abandoned ones.
func New(purpose string) (*Dir, error) {
	root, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	sweepOnce.Do(func() { sweep(root) })
	path, err := os.MkdirTemp(root, prefix+purpose+"-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary folder: %w", err)
	}
	// The file gets its name only once it is locked, or a concurrent sweep could take it.
	lock := flock.New(filepath.Join(path, lockName+".new"))
	if err = lock.Lock(); err == nil {
		err = os.Rename(lock.Path(), filepath.Join(path, lockName))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), lock.Close(), os.RemoveAll(path))
	}
	return &Dir{Path: path, lock: lock}, nil
}

// TempDir is New for a caller that wants only a path, and a way to remove it.
func TempDir(purpose string) (path string, remove func() error, err error) {
	dir, err := New(purpose)
	if err != nil {
		return "", nil, err
	}
	return dir.Path, dir.Remove, nil
}

// Remove deletes the folder and all in it.
func (d *Dir) Remove() error {
	return errors.Join(os.RemoveAll(d.Path), d.lock.Close())
}

// sweep is best effort: another user's folder, or one that another sweep is at, is left alone.
func sweep(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(root, entry.Name())
		lock := flock.New(filepath.Join(path, lockName), flock.SetFlag(os.O_RDWR))
		if abandoned, _ := lock.TryLock(); abandoned {
			_ = os.RemoveAll(path)
			_ = lock.Close()
		}
	}
}
