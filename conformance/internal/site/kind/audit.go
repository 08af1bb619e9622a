package kind

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	kindexec "sigs.k8s.io/kind/pkg/exec"
)

// tailAudit streams the API server's audit log from now on, an audit.k8s.io/v1 Event a line, until ctx ends or it is closed.
// It reads through the engine, since the file is root's alone and may lie in a virtual machine.
func (c *Cluster) tailAudit(ctx context.Context) (io.ReadCloser, error) {
	printed, err := kindexec.Output(c.nodes[0].CommandContext(ctx, "stat", "--format=%s", auditLog))
	if err != nil {
		return nil, fmt.Errorf("finding the audit log: %w", explain(err))
	}
	size, err := strconv.ParseInt(strings.TrimSpace(string(printed)), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("finding the audit log: %w", err)
	}
	// A command in a container outlives its caller. This one ends with its input, which closes even if we are killed.
	input, keepOpen, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	tail := exec.CommandContext(ctx, "docker", "exec", "--interactive", c.Nodes[0],
		"sh", "-c", fmt.Sprintf("tail -c +%d -F %s & read -r _; kill $!", size+1, auditLog))
	events, sink := io.Pipe()
	var complaint strings.Builder
	tail.Stdin, tail.Stdout, tail.Stderr = input, sink, &complaint
	context.AfterFunc(ctx, func() { _ = sink.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		defer input.Close()
		defer keepOpen.Close()
		_ = tail.Run() // Any end is a failure, unless it was asked for.
		_ = sink.CloseWithError(cmp.Or(ctx.Err(), fmt.Errorf("the audit log was cut off (%s) %s", tail.ProcessState, complaint.String())))
	}()
	return stream{events, stop}, nil
}

type stream struct {
	io.Reader
	stop context.CancelFunc
}

func (s stream) Close() error {
	s.stop()
	return nil
}
