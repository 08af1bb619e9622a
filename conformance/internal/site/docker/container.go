package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	mobycontainer "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

// callTimeout is generous, for a busy engine.
const callTimeout = 2 * time.Minute

// Spec describes a container.
type Spec struct {
	// Image must be in the engine.
	Image string
	// Entrypoint defaults to the image's, or to its command if it has none. Args follow.
	Entrypoint, Args, Env []string
	// Dir is a folder to write to, at the same path inside and out. It must exist for as long as the container is wanted.
	Dir string
	// ReadOnly maps more folders of the container to this machine's.
	ReadOnly map[string]string
}

// Container shares this machine's network, so it reaches loopback and needs no other listener.
// It can be started again once it has ended, and does not outlive this process.
type Container struct {
	api      client.APIClient
	made     testcontainers.Container
	watchdog *watchdog
}

var connect = sync.OnceValues(func() (client.APIClient, error) {
	// Its reaper is an image that would have to be pulled, and a prefix would turn an image's ID into a name to pull.
	err := errors.Join(os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"), os.Unsetenv("TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX"))
	if err != nil {
		return nil, err
	}
	if testcontainers.ReadConfig().Config.HubImageNamePrefix != "" {
		return nil, errors.New("hub.image.name.prefix in ~/.testcontainers.properties would rename the image; " +
			"set it in the environment instead")
	}
	log.SetDefault(log.NewNoopLogger())
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	info, err := provider.Client().Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, err
	}
	if info.Info.OperatingSystem == "Docker Desktop" || slices.Contains(info.Info.SecurityOptions, "name=rootless") {
		return nil, errors.New("the containers of Docker Desktop and of rootless Docker cannot reach " +
			"the local cluster on this machine's loopback; use --cluster kind, or --binary")
	}
	sweep(ctx, provider.Client())
	return provider.Client(), nil
})

// Create makes a container, and does not start it.
func Create(spec Spec) (*Container, error) {
	api, err := connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	request, err := spec.request(ctx, api)
	if err != nil {
		return nil, err
	}
	c := &Container{api: api}
	if c.watchdog, err = watch(api.DaemonHost(), request.Name); err != nil {
		return nil, err
	}
	if c.made, err = testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{ContainerRequest: request}); err != nil {
		c.watchdog.release(false)
		return nil, err
	}
	return c, nil
}

func (s Spec) request(ctx context.Context, api client.APIClient) (testcontainers.ContainerRequest, error) {
	// This also keeps testcontainers from pulling.
	image, err := api.ImageInspect(ctx, s.Image)
	if err != nil {
		return testcontainers.ContainerRequest{}, err
	}
	program := s.Entrypoint
	if len(program) == 0 && image.Config != nil {
		program = image.Config.Entrypoint
		if len(program) == 0 {
			program = image.Config.Cmd
		}
	}
	if len(program) == 0 {
		return testcontainers.ContainerRequest{}, errors.New("the image has neither an entrypoint nor a command")
	}
	mounts := []mount.Mount{{Type: mount.TypeBind, Source: s.Dir, Target: s.Dir}}
	for inside, outside := range s.ReadOnly {
		mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: outside, Target: inside, ReadOnly: true})
	}
	return testcontainers.ContainerRequest{
		Name: "tfjoblab-" + strings.ToLower(rand.Text()), Image: s.Image, Entrypoint: program, Cmd: s.Args,
		Labels: map[string]string{dirLabel: s.Dir},
		ConfigModifier: func(config *mobycontainer.Config) {
			// Only our user may read the mounted credentials.
			config.User = fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
			config.Env = s.Env
			config.Healthcheck = &mobycontainer.HealthConfig{Test: []string{"NONE"}}
		},
		HostConfigModifier: func(host *mobycontainer.HostConfig) {
			host.NetworkMode, host.Mounts, host.LogConfig.Type = "host", mounts, "none"
			// SELinux would hide the mounts.
			host.CapDrop, host.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges", "label=disable"}
		},
	}, nil
}

// Start runs the container. wait returns once it has ended and output is complete, or once the engine has failed.
// Ending ctx kills it with SIGKILL.
func (c *Container) Start(ctx context.Context, output io.Writer) (wait func() (exitCode int64, err error), err error) {
	id := c.made.GetContainerID()
	following, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	slow := time.AfterFunc(callTimeout, func() { giveUp(errors.New("the engine does not answer")) })
	defer slow.Stop()
	attached, err := c.api.ContainerAttach(following, id, client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		giveUp(err)
		return nil, err
	}
	context.AfterFunc(following, attached.Close)
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = stdcopy.StdCopy(output, output, attached.Reader) // A cut log changes no verdict.
	}()
	exit := c.api.ContainerWait(following, id, client.ContainerWaitOptions{Condition: mobycontainer.WaitConditionNextExit})
	if err := c.made.Start(following); err != nil {
		giveUp(err)
		return nil, err
	}
	spare := context.AfterFunc(ctx, func() {
		time.AfterFunc(callTimeout, func() { giveUp(errors.New("the engine did not kill the container")) })
		_, _ = c.api.ContainerKill(following, id, client.ContainerKillOptions{Signal: "KILL"}) // It may just have ended.
	})
	return func() (int64, error) {
		defer giveUp(nil)
		defer spare()
		select {
		case err := <-exit.Error:
			return 0, cmp.Or(context.Cause(following), err)
		case result := <-exit.Result:
			if result.Error != nil {
				return 0, errors.New(result.Error.Message)
			}
			<-copied
			return result.StatusCode, nil
		}
	}, nil
}

// Terminate sends SIGTERM to the container's program.
func (c *Container) Terminate() error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_, err := c.api.ContainerKill(ctx, c.made.GetContainerID(), client.ContainerKillOptions{Signal: "TERM"})
	return err
}

// Remove deletes the container, whether or not it runs.
func (c *Container) Remove() {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	c.watchdog.release(c.made.Terminate(ctx, testcontainers.StopTimeout(0)) == nil)
}
