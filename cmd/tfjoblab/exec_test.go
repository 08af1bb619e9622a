//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestExecRunsTheUsersProgramThroughADrain(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	program := script(t, `
		echo "$GREETING in $PWD with $EPOCHS and ${LD_PRELOAD:-no preload} as $TF_CONFIG"
		case $HOSTNAME in *-ps-*) exec sleep 600;; esac
		if [ -e "$MODEL_DIR/checkpoint" ]; then printf '  resumed\033[2J\n'; exit 0; fi
		trap 'touch "$MODEL_DIR/checkpoint"; exit 0' TERM
		echo "Epoch 2, loss 1"
		sleep 600 & wait`)
	job := strings.ReplaceAll(plainJob("j", "OnFailure", map[string]int{"Worker": 1, "PS": 1}), "image: example.com/train}]",
		`image: i, volumeMounts: [{name: v, mountPath: /train}], env: [{name: MODEL_DIR, value: /train}, {name: EPOCHS, value: "3"},`+
			` {name: GREETING, value: theirs}, {name: LD_PRELOAD, value: /x.so}]}], volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]`)
	cmd, output := tfjoblab(t, "run", "-", "--fault", "worker-0:drain,line=Epoch 2, loss", "--expect", "succeeded", "--exec", "--", program)
	cmd.Stdin, cmd.Env = strings.NewReader(job), append(os.Environ(), "GREETING=mine")

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(output.String()).To(MatchRegexp(`(?s)j-worker-0 +fault: drain.*j-worker-0 +\|   resumed\\x1b\[2J.*TFJob j Succeeded \(Succeeded, as expected\)`))
	configs := regexp.MustCompile(`\| mine in `+cmd.Dir+` with 3 and no preload as .*"ps":\["127.0.0.1:(\d+)"\],"worker":\["127.0.0.1:(\d+)"\]`).FindAllStringSubmatch(output.String(), -1)
	g.Expect(len(configs)).To(BeNumerically(">=", 2), output.String)
	for _, ports := range configs {
		g.Expect(ports[1:]).To(Equal(configs[0][1:]))
		g.Expect(ports[1]).NotTo(Equal(ports[2]))
	}
}

func TestExecPlaysFaultsOnTheProgram(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "run", "-", "--expect=Failed", "--fault=chief:exit=7,after=10ms", "--fault=master:oom,line=up", "--fault=worker:exit=9", "--exec", "--",
		"sh", "-c", `printf up; exec sleep 600`)
	cmd.Stdin = strings.NewReader(plainJob("a", "Never", map[string]int{"Chief": 1}) + plainJob("b", "Never", map[string]int{"Master": 1}) + plainJob("c", "Never", map[string]int{"Worker": 1}))

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(output.String()).To(And(
		MatchRegexp(`a-chief-0 +pod .*exited 7`), MatchRegexp(`b-master-0 +pod .*exited 137 \(OOMKilled\)`), MatchRegexp(`c-worker-0 +pod .*exited 9`), Not(MatchRegexp(`c-worker-0 +\| up`))))
}

func TestNoProcessOfExecOutlivesAKilledRun(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cmd, output := tfjoblab(t, "run", "-", "--exec", "--", "sh", "-c", `setsid sh -c 'echo "escaped as $$"; exec sleep 600' & wait`)
	cmd.Stdin, cmd.Stdout = strings.NewReader(plainJob("j", "Never", map[string]int{"Worker": 1})), nil
	stdout, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cmd.Start()).To(Succeed())
	var pid string
	for lines := bufio.NewScanner(stdout); pid == "" && lines.Scan(); {
		_, pid, _ = strings.Cut(lines.Text(), "| escaped as ")
	}
	g.Expect(pid).NotTo(BeEmpty(), output.String)
	g.Expect(filepath.Join("/proc", pid)).To(BeADirectory())

	g.Expect(cmd.Process.Kill()).To(Succeed())

	g.Expect(cmd.Wait()).To(MatchError("signal: killed"))
	g.Eventually(filepath.Join("/proc", pid), "2m").ShouldNot(BeAnExistingFile())
}

func TestAJobSurvivesEveryDisruption(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	// The chief waits for every worker, so it cannot end before each has been hit.
	names := []string{"drain", "delete", "preempt", "taint", "node-pressure", "shutdown", "lose-node", "delete-node"}
	args := []string{"run", "-", "--strategy=ParameterServer", "--fault=chief:save-on-sigterm", "--fault=chief:drain,step=7"}
	for i, name := range names {
		args = append(args, fmt.Sprintf("--fault=worker-%d:%s", i, name))
	}
	cmd, output := tfjoblab(t, args...)
	cmd.Stdin = strings.NewReader(plainJob("j", "OnFailure", map[string]int{"Chief": 1, "PS": 1, "Worker": len(names)}))

	g.Expect(cmd.Run()).To(Succeed(), output.String)

	g.Expect(output.String()).To(ContainSubstring("TFJob j Succeeded: 20 steps gave the right value"))
	for i, name := range names {
		g.Expect(output.String()).To(MatchRegexp(`(?s)j-worker-%d +fault: %s\n.*j-worker-%[1]d +pod deleted`, i, name))
	}
}

func TestAFaultThatNeverCameFailsTheRun(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string][]string{
		"of the cluster": {"--fault=worker:drain,line=never written"},
		"of faketf":      {"--fault=worker:exit=0,step=2", "--fault=worker:hang,step=9"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			cmd, output := tfjoblab(t, append([]string{"run", "-"}, faults...)...)
			cmd.Stdin = strings.NewReader(plainJob("j", "Never", map[string]int{"Worker": 1}))

			g.Expect(cmd.Run()).To(MatchError("exit status 1"), output.String)

			g.Expect(output.String()).To(And(ContainSubstring("was never played"), ContainSubstring("TFJob j Succeeded")))
		})
	}
}
