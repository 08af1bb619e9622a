package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/moby/moby/client"
)

// watchdog is a shell that removes a container if its input ends with no line, as it does when this process dies.
// It has a session of its own, so that what kills our process group spares it.
type watchdog struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

// The second try is for a container that the engine was still creating.
const watchdogScript = `read -r _ || for pause in 0 3; do sleep $pause; docker --host "$1" rm --force --volumes "$2"; done`

func watch(host, name string) (*watchdog, error) {
	cmd := exec.Command("sh", "-c", watchdogScript, "tfjoblab-watchdog", host, name)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the container's watchdog: %w", err)
	}
	return &watchdog{cmd: cmd, input: input}, nil
}

// release ends the watch. Unless the container is known to be gone, the watchdog removes it.
func (w *watchdog) release(gone bool) {
	if gone {
		fmt.Fprintln(w.input)
	}
	_ = w.input.Close()
	go w.cmd.Wait() //nolint:errcheck // There is nothing more to try.
}

// dirLabel holds Spec.Dir.
const dirLabel = "io.tfjoblab.dir.v1"

// sweep removes the containers that died with their watchdogs, as in a power cut. Their folders have been swept before.
func sweep(ctx context.Context, api client.APIClient) {
	options := client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", dirLabel)}
	ours, _ := api.ContainerList(ctx, options) // Best effort.
	for _, c := range ours.Items {
		if _, err := os.Stat(c.Labels[dirLabel]); errors.Is(err, fs.ErrNotExist) {
			_, _ = api.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		}
	}
}
