// Package docker asks the Docker engine what it has, and runs an image in the place of a child process. It never pulls.
// Questions go through the docker command, as kind's do, and containers through testcontainers-go.
package docker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// Install is the advice for a machine with no engine.
const Install = "install Docker (https://docs.docker.com/engine/install/) and start it"

// answerTimeout bounds a question that takes the engine no work.
const answerTimeout = 30 * time.Second

// Version returns the engine's version, or why there is no engine to use.
func Version(ctx context.Context) (string, error) {
	if _, err := exec.LookPath("docker"); err != nil {
		return "", errors.New("there is no docker command on PATH")
	}
	version, err := ask(ctx, "version", "--format", "{{.Server.Version}}")
	if err != nil {
		return "", fmt.Errorf("the docker command reaches no engine (%w)", err)
	}
	return version, nil
}

// CgroupVersion returns "1" or "2".
func CgroupVersion(ctx context.Context) (string, error) {
	return ask(ctx, "info", "--format", "{{.CgroupVersion}}")
}

// Check says what to install if there is no engine to use.
func Check(ctx context.Context) error {
	if _, err := Version(ctx); err != nil {
		return fmt.Errorf("this needs a container engine, and %w: %s", err, Install)
	}
	return nil
}

// Image is an image in the engine.
type Image struct {
	// ID names it whatever happens to its tags.
	ID string `json:"id"`
	// Digest is that of its manifest in a registry, or else its ID.
	Digest string `json:"digest"`
}

// Inspect finds an image that the engine holds.
func Inspect(ctx context.Context, ref string) (Image, error) {
	if err := Check(ctx); err != nil {
		return Image{}, err
	}
	answer, err := ask(ctx, "image", "inspect", "--format", "{{json .}}", "--", ref)
	if err != nil {
		return Image{}, fmt.Errorf("the engine has no image %s; build or pull it first (%w)", ref, err)
	}
	var found struct {
		ID          string
		RepoDigests []string
	}
	if err := json.Unmarshal([]byte(answer), &found); err != nil {
		return Image{}, fmt.Errorf("inspecting %s: %w", ref, err)
	}
	return Image{ID: found.ID, Digest: cmp.Or(digestOf(ref, found.RepoDigests), found.ID)}, nil
}

// digestOf prefers the digest that ref itself names, since an image may have been pushed to several places.
func digestOf(ref string, repoDigests []string) string {
	if len(repoDigests) > 0 && !strings.Contains(ref, "@") {
		ref = repoDigests[0]
	}
	_, digest, _ := strings.Cut(ref, "@")
	return digest
}

// Save writes an image as an archive.
func Save(ctx context.Context, id, path string) error {
	return run(ctx, io.Discard, "image", "save", "--output", path, "--", id)
}

// Load gives the engine the image in an archive.
func Load(ctx context.Context, path string) error {
	return run(ctx, io.Discard, "image", "load", "--input", path)
}

// ImageOf returns the image that a container was started from, as it was named then.
func ImageOf(ctx context.Context, container string) (string, error) {
	return ask(ctx, "container", "inspect", "--format", "{{.Config.Image}}", "--", container)
}

func ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var answer bytes.Buffer
	err := run(ctx, &answer, args...)
	return strings.TrimSpace(answer.String()), err
}

func run(ctx context.Context, out io.Writer, args ...string) error {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, &complaint, time.Second
	err := cmd.Run()
	switch said := strings.TrimSpace(complaint.String()); {
	case err == nil:
		return nil
	case said != "":
		return errors.New(said)
	}
	return fmt.Errorf("docker %s: %w", args[0], cmp.Or(ctx.Err(), err))
}
