package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
)

// projectSecrets keeps the target's Secrets as files until s.projected stops.
func (s *Site) projectSecrets(ctx context.Context, progress io.Writer) error {
	for _, secret := range s.Target.Secrets {
		stop, err := s.project(ctx, secret, progress)
		if err != nil {
			return fmt.Errorf("presenting Secret %s as files in %s: %w", secret.Name, secret.Folder, err)
		}
		s.projected.Defer(stop)
	}
	return nil
}

// project keeps a Secret's keys as files in a folder, as a kubelet would.
func (s *Site) project(ctx context.Context, secret target.Secret, progress io.Writer) (stop func() error, err error) {
	api, err := kubernetes.NewForConfig(s.Config())
	if err != nil {
		return nil, err
	}
	empty := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secret.Name}}
	_, err = api.CoreV1().Secrets(s.Account.Namespace).Create(ctx, empty, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	folder, err := s.folderFor(ctx, secret, progress)
	if err != nil {
		return nil, err
	}

	var failure error
	write := func(object any) {
		if stored, ok := object.(*corev1.Secret); ok {
			failure = errors.Join(failure, folder.show(stored.Data))
		}
	}
	byName := fields.OneTermEqualSelector("metadata.name", secret.Name)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api.CoreV1().RESTClient(), "secrets", s.Account.Namespace, byName),
		ObjectType:    &corev1.Secret{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: write, UpdateFunc: func(_, object any) { write(object) }},
	})
	running, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		informer.RunWithContext(running)
	}()
	return func() error {
		cancel()
		<-done
		return errors.Join(failure, folder.giveBack())
	}, nil
}

// secretFolder is where an operator finds a Secret's files.
type secretFolder interface {
	show(files map[string][]byte) error
	giveBack() error
}

func (s *Site) secrets() string { return filepath.Join(s.Temp, "secrets") }

func (s *Site) folderFor(ctx context.Context, secret target.Secret, progress io.Writer) (secretFolder, error) {
	if s.Target.Image == nil && !s.Sandboxed {
		return borrow(ctx, filepath.Clean(secret.Folder), progress)
	}
	dir := filepath.Join(s.secrets(), secret.Name)
	return volume(dir), os.MkdirAll(dir, 0o700)
}

// borrowed is a path that an operator has built in, and that may hold someone's files.
// Where there is no sandbox, they wait beside it while it is a link to a folder of ours.
type borrowed struct {
	path string
	lock *flock.Flock
}

func (b borrowed) ours() string  { return b.path + ".tfjoblab" }
func (b borrowed) saved() string { return b.path + ".tfjoblab-saved" }

func borrow(ctx context.Context, path string, progress io.Writer) (borrowed, error) {
	b := borrowed{path: path, lock: flock.New(path + ".tfjoblab-lock")}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return b, err
	}
	locked, err := b.lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintf(progress, "Waiting for another tfjoblab to finish with %s\n", path)
		_, err = b.lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	if err != nil {
		return b, err
	}
	if err := b.take(); err != nil {
		return b, errors.Join(err, b.giveBack())
	}
	return b, nil
}

func (b borrowed) take() error {
	if err := b.restore(); err != nil { // A killed run may have left its link.
		return err
	}
	if err := os.Rename(b.path, b.saved()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.Mkdir(b.ours(), 0o700)
}

func (b borrowed) show(files map[string][]byte) error { return swapIn(b.ours(), b.path, files) }

func (b borrowed) restore() error {
	if link, err := os.Readlink(b.path); err == nil && filepath.Dir(link) == b.ours() {
		if err := os.Remove(b.path); err != nil {
			return err
		}
	}
	if err := os.Rename(b.saved(), b.path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.RemoveAll(b.ours())
}

func (b borrowed) giveBack() error { return errors.Join(b.restore(), b.lock.Unlock()) }
