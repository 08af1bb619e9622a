package binaries

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

// A download that brings no byte for this long is given up.
const stallLimit = time.Minute

func (s Store) fromRelease(ctx context.Context, want, dir string, progress io.Writer) error {
	if strings.Count(want, ".") == 1 {
		latest, err := firstWord(ctx, s.ReleaseURL+"/stable-"+want+".txt")
		if err != nil {
			return err
		}
		if want, err = parse(latest); err != nil {
			return err
		}
	}
	bin := filepath.Join(dir, "bin")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(bin, 0o755)); err != nil {
		return err
	}
	for _, name := range []string{apiServer, controllerManager, kubectl} {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", s.ReleaseURL, want, runtime.GOOS, runtime.GOARCH, name)
		fmt.Fprintf(progress, "Downloading %s\n", url)
		if err := download(ctx, url, filepath.Join(bin, name), progress); err != nil {
			return err
		}
	}
	return nil
}

func download(ctx context.Context, url, path string, progress io.Writer) error {
	want, err := firstWord(ctx, url+".sha256")
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	hash := sha256.New()
	var size atomic.Int64
	count := writerFunc(func(p []byte) { size.Add(int64(len(p))) })
	err = reporting(
		func() error { return get(ctx, url, io.MultiWriter(file, hash, count)) },
		func() { fmt.Fprintf(progress, "  %d MiB\n", size.Load()>>20) },
	)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has the checksum %s, but the release lists %.64s", url, got, want)
	}
	return nil
}

func firstWord(ctx context.Context, url string) (string, error) {
	var text strings.Builder
	if err := get(ctx, url, &text); err != nil {
		return "", err
	}
	words := strings.Fields(text.String())
	if len(words) == 0 {
		return "", fmt.Errorf("%s is empty", url)
	}
	return words[0], nil
}

func get(ctx context.Context, url string, to io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("no data for %s", stallLimit)) })
	defer stall.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, resp.Status)
	}
	alive := writerFunc(func([]byte) { stall.Reset(stallLimit) })
	if _, err := io.Copy(io.MultiWriter(to, alive), resp.Body); err != nil {
		return fmt.Errorf("get %s: %w", url, err)
	}
	return nil
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
