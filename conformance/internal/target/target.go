// Package target describes an operator build, and runs it as a black box.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/oci"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Version is the format of a target file.
const Version = 1

// builtInName is the preset of the operator that tfjoblab carries.
const builtInName = "tfjoblab"

// File is a target file.
type File struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Preset supplies the keys that the file leaves out.
	Preset string `json:"preset,omitempty"`
	// Binary, Manifests and an image's archive are relative to the file.
	Binary    string `json:"binary,omitempty"`
	ImageName string `json:"image,omitempty"`
	Manifests string `json:"manifests,omitempty"`
	// Entrypoint replaces an image's own.
	Entrypoint []string `json:"entrypoint,omitempty"`
	// Kustomization is the folder below Manifests to build, if it is there.
	Kustomization string `json:"kustomization,omitempty"`
	// CRDs, if set, names the only CRDs to install.
	CRDs              []string `json:"crds,omitempty"`
	KubernetesVersion string   `json:"kubernetesVersion,omitempty"`
	// ServiceAccount settles which identity the operator has, where the manifests leave a choice.
	ServiceAccount string            `json:"serviceAccount,omitempty"`
	Args           []string          `json:"args,omitempty"`
	Env            map[string]string `json:"env,omitempty"`
	Secrets        []Secret          `json:"secrets,omitempty"`
	// Files maps absolute paths to the text that the operator finds there.
	Files map[string]string `json:"files,omitempty"`
	// Grants are cluster-wide permissions that the operator needs beyond its manifests.
	Grants []rbacv1.PolicyRule `json:"grants,omitempty"`
	// Exclusive says that two copies cannot run at once, so specs run in turn.
	Exclusive bool                         `json:"exclusive,omitempty"`
	Features  []requirement.Profile        `json:"features,omitempty"`
	Modes     map[requirement.Profile]Mode `json:"modes,omitempty"`
}

// Mode is what turns a feature on.
type Mode struct {
	Args []string          `json:"args,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	// Grants are cluster-wide permissions that the mode needs beyond the manifests.
	Grants []rbacv1.PolicyRule `json:"grants,omitempty"`
}

// Secret is a Secret of the operator's namespace that it expects as files.
type Secret struct {
	Name   string `json:"name"`
	Folder string `json:"folder"`
}

// Target is a File with its paths settled.
type Target struct {
	File
	// Command starts the operator, before any arguments.
	Command []string `json:"command"`
	// Image, if set, holds the operator, and Command is empty.
	Image *oci.Image `json:"foundImage,omitempty"`
	// Dir is the folder of the target file.
	Dir string `json:"dir"`
	// BuiltIn says that tfjoblab's own manifests lie beneath any that were given.
	BuiltIn bool `json:"builtIn,omitempty"`
	// Sources are the absolute paths of the manifests. "-" stands for piped.
	Sources []string `json:"sources,omitempty"`
	piped   []object
	// given reads them once, so that what is installed is what the report identifies.
	given func() ([]object, error)
}

// Selection is how the user named a target. Binary, Image and Manifests override the file.
type Selection struct {
	Target, Binary, Image string
	// Pull allows an image to be fetched from its registry.
	Pull bool
	// Manifests are read in turn, and one of them may be "-".
	Manifests []string
	Stdin     io.Reader
	// BuiltIn is the command line of tfjoblab's own operator.
	BuiltIn []string
}

// Describe reads the selected target's file and finds its manifests, if it has any. It needs no operator.
func Describe(selection Selection) (Target, error) {
	if selection.Target == stdin && slices.Contains(selection.Manifests, stdin) {
		return Target{}, errors.New("--target and --manifests cannot both read standard input")
	}
	t, err := Load(selection)
	if err == nil {
		err = t.settleSources(selection)
	}
	t.given = sync.OnceValues(t.readSources)
	return t, err
}

// Resolve finds the selected target, and checks that its binary can run or that its image can be had.
func Resolve(selection Selection) (Target, error) {
	t, err := Describe(selection)
	if err == nil {
		err = t.FindProgram(selection)
	}
	switch {
	case err != nil:
		return Target{}, err
	case t.Image != nil || t.Binary != "":
	case t.BuiltIn:
		t.Command = selection.BuiltIn
	default:
		return Target{}, fmt.Errorf("target %s needs the operator's binary: pass --binary PATH or --image ARCHIVE", t.Name)
	}
	if len(t.Sources) == 0 && !t.BuiltIn {
		const format = "target %s needs the operator's CRD and RBAC: pass --manifests with that release's manifests folder"
		return Target{}, fmt.Errorf(format, t.Name)
	}
	return t, nil
}

// FindProgram sets Image or Command, if the selection or the file names one.
func (t *Target) FindProgram(selection Selection) (err error) {
	if ref := cmp.Or(selection.Image, t.imageOfFile()); ref != "" && selection.Binary == "" {
		t.Binary = ""
		t.Image, err = findImage(ref, selection.Pull)
		return err
	}
	if t.Binary, err = settle(selection.Binary, t.Dir, t.Binary); err != nil || t.Binary == "" {
		return err
	}
	t.Command, t.Entrypoint = []string{t.Binary}, nil
	return checkExecutable(t.Binary)
}

// settle returns the absolute form of the flag's path, or else of the file's.
func settle(fromFlag, dir, fromFile string) (string, error) {
	switch {
	case fromFlag != "":
		return filepath.Abs(fromFlag)
	case fromFile == "" || filepath.IsAbs(fromFile):
		return fromFile, nil
	}
	return filepath.Join(dir, fromFile), nil
}

func checkExecutable(path string) error {
	_, err := exec.LookPath(path)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("the operator's binary %s does not exist", path)
	}
	if err != nil {
		return fmt.Errorf("the operator's binary %s is not an executable file: %w", path, errors.Unwrap(err))
	}
	return nil
}

// Digest identifies the binary or the image under test.
func (t Target) Digest() (string, error) {
	if t.Image != nil {
		return t.Image.Digest, nil
	}
	sum, err := rundir.DigestFile(t.Command[0])
	return "sha256:" + sum, err
}
