package child

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// Go never ends the main thread, so no test may land on it.
func init() { runtime.LockOSThread() }

func TestChildOutlivesTheThreadThatAskedForIt(t *testing.T) {
	g := NewWithT(t)
	cmd := Command(t.Context(), "cat")
	input, err := cmd.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	started, thread := make(chan error), ""
	go func() {
		runtime.LockOSThread() // the thread ends with this goroutine
		thread = fmt.Sprintf("/proc/self/task/%d", syscall.Gettid())
		started <- Start(cmd)
	}()
	g.Expect(<-started).To(Succeed())
	g.Eventually(func() error { _, err := os.Stat(thread); return err }, time.Minute).Should(MatchError(os.ErrNotExist))
	g.Expect(input.Close()).To(Succeed())
	g.Expect(cmd.Wait()).To(Succeed())
}

func TestCancelKillsTheWholeGroup(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := Command(ctx, "sh", "-c", "(echo started; sleep 60; echo survived) & wait")
	pipe, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Start(cmd)).To(Succeed())
	output := bufio.NewReader(pipe)
	g.Expect(output.ReadString('\n')).To(Equal("started\n"))
	cancel()
	g.Expect(io.ReadAll(output)).To(BeEmpty())
	g.Expect(cmd.Wait()).To(HaveOccurred())
}
