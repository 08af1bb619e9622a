package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/tfjoblab/tfjoblab/internal/child"
)

// envtest takes only a path, and its children outlive a killed parent. So the path that it gets is
// a link with this suffix to our own binary, which then runs the component as a child of its own.
const launcherSuffix = ".tfjoblab-launcher"

// This is in init so that no program has to make room for it in its main function.
func init() {
	if len(os.Args) > 0 && strings.HasSuffix(os.Args[0], launcherSuffix) {
		os.Exit(launch(os.Args[0], os.Args[1:]))
	}
}

func launch(link string, flags []string) int {
	// envtest looks in the help for two flags, and we need neither.
	if slices.Equal(flags, []string{"--help"}) {
		return 0
	}
	var o order
	data, err := os.ReadFile(link + ".json")
	if err != nil || json.Unmarshal(data, &o) != nil {
		return 1
	}
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		_ = flock.New(o.Lifeline).RLock() // an error means that the folder is gone, which is as good
		cancel()
	}()
	if !o.TakesFlags {
		flags = nil
	}
	o.run(ctx, flags, o.Env)
	return 0
}

// component is one program of the control plane.
type component struct {
	Name, Dir, Log string
	Args           []string
	// Lifeline is a file that the cluster's owner keeps locked for as long as it lives.
	// A parent-death signal would not do: it comes when the thread on which envtest forked ends.
	Lifeline string
}

// order is what a launcher reads beside its link.
type order struct {
	component
	TakesFlags bool // those that envtest gives
	Env        []string
}

// launcher prepares a start, and returns the path for envtest.
func (c component) launcher(takesFlags bool, env ...string) (string, error) {
	link := filepath.Join(c.Dir, c.Name+launcherSuffix)
	data, _ := json.Marshal(order{c, takesFlags, env}) // no field can fail to encode
	_, _ = os.Remove(link), os.Remove(c.exitFile())    // left by an earlier try, if at all
	// Unlike our path, this still leads to our binary after a rebuild.
	return link, errors.Join(os.WriteFile(link+".json", data, 0o600), os.Symlink("/proc/self/exe", link))
}

// run kills the program when ctx ends: there is no state worth a graceful end. Any other end is left for err to find.
func (c component) run(ctx context.Context, flags, env []string) {
	if err := c.execute(ctx, flags, env); ctx.Err() == nil {
		_ = os.WriteFile(c.exitFile(), fmt.Append(nil, cmp.Or(err, errors.New("exit status 0"))), 0o600) // there is nobody else to tell
	}
}

func (c component) execute(ctx context.Context, flags, env []string) error {
	log, err := os.OpenFile(c.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	path, err := child.Find(c.Args[0])
	if err != nil {
		return err
	}
	cmd := child.Command(ctx, path, slices.Concat(c.Args[1:], flags)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, log, log
	// Memory for CPU: these heaps are small, and collecting them is much of the start-up.
	cmd.Env = slices.Concat([]string{"GOGC=400", "GOMEMLIMIT=1500MiB"}, os.Environ(), env)
	return child.Run(cmd)
}

// exitFile says how the program ended, if it did so by itself.
func (c component) exitFile() string { return filepath.Join(c.Dir, c.Name+".ended") }

// err is non-nil if the program ended by itself.
func (c component) err() error {
	how, err := os.ReadFile(c.exitFile())
	if err != nil {
		return nil
	}
	return fmt.Errorf("%s ended (%s); %s", c.Name, how, c.logTail())
}

func (c component) logTail() string {
	data, err := os.ReadFile(c.Log)
	if err != nil {
		return "its log is unreadable: " + err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return "the end of its log:\n" + strings.Join(lines[max(0, len(lines)-15):], "\n")
}
