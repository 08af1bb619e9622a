package guard

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

// started returns once the script has printed a line. The output ends only when every process that holds it has.
func started(ctx context.Context, g Gomega, script string) (cmd *exec.Cmd, wait func() error, output io.Reader) {
	r, w, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	defer w.Close()
	cmd = exec.Command("sh", "-c", script)
	cmd.Stdout = w
	wait, err = Start(ctx, cmd)
	g.Expect(err).NotTo(HaveOccurred())
	lines := bufio.NewReader(r)
	g.Expect(lines.ReadString('\n')).To(Equal("up\n"))
	return cmd, wait, lines
}

func TestAKillReachesWhatLeftTheSession(t *testing.T) {
	g := NewWithT(t)
	ctx, kill := context.WithCancel(t.Context())
	_, wait, output := started(ctx, g, `setsid sh -c 'echo up; sleep 60; echo survived' & wait`)

	kill()

	g.Expect(wait()).To(MatchError("exit status 137"))
	g.Expect(io.ReadAll(output)).To(BeEmpty())
}

func TestACommandGetsSIGTERMAndTakesItsDescendantsAlong(t *testing.T) {
	g := NewWithT(t)
	cmd, wait, output := started(t.Context(), g, `trap 'exit 3' TERM; setsid sh -c 'echo up; sleep 60; echo survived' & wait`)

	g.Expect(cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())

	g.Expect(wait()).To(MatchError("exit status 3"))
	g.Expect(io.ReadAll(output)).To(BeEmpty())
}
