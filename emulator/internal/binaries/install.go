package binaries

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfjoblab/tfjoblab/internal/child"
)

// install fills a staging folder and renames it, so that readers need no lock and
// never see half an installation.
func (s Store) install(ctx context.Context, want string, progress io.Writer) error {
	lock, err := s.lock(ctx, progress)
	if err != nil {
		return err
	}
	defer lock.Close()
	if s.cached(want).Complete() {
		return nil
	}

	staging := filepath.Join(s.Cache, "staging")
	defer os.RemoveAll(staging)
	if err := s.fetch(ctx, want, staging, progress); err != nil {
		return err
	}
	set := inFolder(filepath.Join(staging, "bin"))
	if !set.Complete() {
		return fmt.Errorf("the installation lacks %s or %s", apiServer, controllerManager)
	}
	got, err := versionOf(ctx, set.APIServer)
	if err != nil {
		return err
	}
	if !matches(got, want) {
		return fmt.Errorf("the installed %s has version %s", apiServer, got)
	}
	final := filepath.Join(s.Cache, got)
	if err := os.RemoveAll(final); err != nil {
		return err
	}
	if err := os.Rename(staging, final); err != nil {
		return err
	}
	fmt.Fprintf(progress, "Installed Kubernetes %s in %s\n", got, final)
	return nil
}

func (s Store) lock(ctx context.Context, progress io.Writer) (*flock.Flock, error) {
	if err := os.MkdirAll(s.Cache, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.Cache, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintln(progress, "Waiting for another command to finish installing Kubernetes")
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return lock, nil
}

func (s Store) fetch(ctx context.Context, want, dir string, progress io.Writer) error {
	var condaErr error
	if s.Micromamba != "" {
		fmt.Fprintf(progress, "Installing Kubernetes %s from conda-forge (first use only)\n", want)
		if condaErr = s.fromConda(ctx, want, dir, progress); condaErr == nil || ctx.Err() != nil {
			return condaErr
		}
		// conda-forge lacks many releases.
		fmt.Fprintln(progress, "micromamba failed; trying the official release")
	}
	if err := s.fromRelease(ctx, want, dir, progress); err != nil {
		return errors.Join(err, condaErr)
	}
	return nil
}

func (s Store) fromConda(ctx context.Context, want, dir string, progress io.Writer) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	var out bytes.Buffer
	cmd := child.Command(ctx, s.Micromamba, "create", "--yes", "--quiet", "--prefix", dir,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+want, "kubernetes-client="+want)
	cmd.Stdout, cmd.Stderr = &out, &out
	start := time.Now()
	err := reporting(func() error { return child.Run(cmd) }, func() {
		fmt.Fprintf(progress, "  still installing (%s)\n", time.Since(start).Round(time.Second))
	})
	if err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, bytes.TrimSpace(out.Bytes()))
	}
	return nil
}

// reporting calls report every few seconds until work returns.
func reporting(work func() error, report func()) error {
	done := make(chan error)
	go func() { done <- work() }()
	tick := time.NewTicker(5 * time.Second)
	defer tick.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-tick.C:
			report()
		}
	}
}
