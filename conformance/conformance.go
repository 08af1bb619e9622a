// Package conformance is a black-box suite for TFJob operators. [Run] certifies one from a Go test,
// [Describe] does so inside a Ginkgo suite, and [Main] is the tfjoblab command line.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tfjoblab/tfjoblab/conformance/internal/cli"
	"github.com/tfjoblab/tfjoblab/conformance/internal/lint"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
)

// BuiltIn is the operator that is tested when no target is named. The suite runs it as a black box like any other.
type BuiltIn struct {
	// Main runs it, in a process of its own.
	Main func(args []string) int
	// Manifests is its kustomization.
	Manifests fs.FS
	// Lint checks one TFJob, given as JSON.
	Lint func(job []byte) []Finding
}

// Finding is one thing wrong with a job.
type Finding = lint.Finding

// Main runs tfjoblab with the arguments after the program's name. It returns 0 if all
// is well, 1 if the subject failed, and 2 for bad usage, bad input or a fault of the harness.
func Main(args []string, version string, builtIn BuiltIn) int {
	if len(args) >= 2 && args[0] == role.Internal && args[1] == role.Operator {
		return builtIn.Main(args[2:])
	}
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	// A command whose reader has left, as head does, must still write its report and clean up. Children would inherit Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root := cli.New(cli.Program{Version: version, Manifests: builtIn.Manifests, Lint: builtIn.Lint})
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	var code cli.ExitCode
	if errors.Is(err, syscall.EPIPE) && errors.As(err, new(*fs.PathError)) {
		return 128 + int(syscall.SIGPIPE)
	} else if err != nil && !errors.As(err, &code) {
		fmt.Fprintln(os.Stderr, "tfjoblab:", printable.Text(err.Error()))
		return 2
	}
	return int(code)
}
