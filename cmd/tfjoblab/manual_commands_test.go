//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// command is one command of a shell block, with the lines that the manual shows it printing.
type command struct {
	line   string
	output []string
}

var (
	// whyNotRun is the first line of a shell block that no test can run.
	whyNotRun = regexp.MustCompile(`^# (Needs|Takes) \w`)
	exitsWith = regexp.MustCompile(`# exits with (\d)$`)
	// invocation finds one of our programs with its arguments, up to a comment or the next command.
	invocation = regexp.MustCompile(`(?:^|[(|&] *|bin/|run:? |entry: )(tfjoblab|tfjob-operator|make) ([^#|&)]+)`)
	checkedIn  = regexp.MustCompile(`(?:^|\s)(scripts/\S+|\./(?:cmd|conformance|emulator|operator)\S*)`)
)

// commands is empty for a block of another language. In a console block, "$ " begins a command.
func (b block) commands() (commands []command) {
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", "")) {
		line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case b.language == "sh", b.language == "console" && prompted:
			commands = append(commands, command{line: line})
		case len(commands) > 0:
			last := &commands[len(commands)-1]
			last.output = append(last.output, line)
		}
	}
	return commands
}

// checkout makes a folder that looks like a checkout after `make build`, for commands to write in.
func checkout(t *testing.T) string {
	g, dir := NewWithT(t), t.TempDir()
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.Mkdir(filepath.Join(dir, "bin"), 0o700)).To(Succeed())
	g.Expect(os.Symlink(self, filepath.Join(dir, "bin", "tfjoblab"))).To(Succeed())
	for _, name := range []string{"conformance", "fixtures"} {
		g.Expect(os.Symlink(fixture(t, name), filepath.Join(dir, name))).To(Succeed())
	}
	return dir
}

func (c command) run(t *testing.T, dir string) {
	g := NewWithT(t)
	cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", c.line)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PATH="+filepath.Join(dir, "bin")+":"+os.Getenv("PATH"), "DOCKER_HOST=unix://"+dir+"/no-engine")
	want := "0"
	if match := exitsWith.FindStringSubmatch(c.line); match != nil {
		want = match[1]
	}

	output, err := cmd.CombinedOutput()

	g.Expect(strconv.Itoa(cmd.ProcessState.ExitCode())).To(Equal(want), "%s: %v\n%s", c.line, err, output)
	for _, line := range c.output {
		// The manual writes … for text that it leaves out, and columns are as wide as their content.
		pattern := strings.ReplaceAll(strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +"), "…", ".*")
		g.Expect(string(output)).To(MatchRegexp(`(?m)^ *`+pattern+`$`), c.line)
	}
}

// The commands of a page run in order and in one folder, as its reader would type them.
func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	for _, p := range readManual(t) {
		var commands []command
		for _, b := range p.blocks {
			if !slices.Contains([]string{"sh", "console", "go", "json", "text", "yaml"}, b.language) {
				t.Errorf("%s: commands belong in a block of sh or console, and this one is of %q:\n%s", p.path, b.language, b.text)
			}
			if !whyNotRun.MatchString(b.text) {
				commands = append(commands, b.commands()...)
			}
		}
		if len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			dir := checkout(t)
			for _, c := range commands {
				c.run(t, dir)
			}
		})
	}
}

// code has every line of the page that may hold a command, whether or not a test can run it.
func (p page) code() (lines []string) {
	for _, span := range inlineCode.FindAllString(p.prose, -1) {
		lines = append(lines, strings.Trim(span, "`"))
	}
	for _, b := range p.blocks {
		for _, c := range b.commands() {
			lines = append(lines, c.line)
		}
		if b.language == "yaml" {
			lines = append(lines, strings.Split(b.text, "\n")...)
		}
	}
	return lines
}

func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	makefile, err := os.ReadFile(fixture(t, "Makefile"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	helps := map[string]string{}
	help := func(args ...string) string {
		key := strings.Join(args, " ")
		if helps[key] == "" {
			cmd, output := tfjoblab(t, append(args, "--help")...)
			_ = cmd.Run() // An unknown command shows in the output.
			helps[key] = output.String()
		}
		return helps[key]
	}
	for _, p := range readManual(t) {
		for _, line := range p.code() {
			expect := func(text, pattern, name string) {
				if !regexp.MustCompile(`(?m)` + strings.Replace(pattern, "NAME", regexp.QuoteMeta(name), 1)).MatchString(text) {
					t.Errorf("%s: %s does not exist, in: %s", p.path, name, line)
				}
			}
			for _, match := range invocation.FindAllStringSubmatch(line, -1) {
				ours, _, _ := strings.Cut(match[2], " -- ")
				args := strings.Fields(ours)
				switch match[1] {
				case "make":
					expect(string(makefile), `^NAME:`, args[0])
				case "tfjoblab":
					expect(help(), `^  NAME `, args[0])
					for _, flag := range flagsIn(args) {
						expect(help(args[0]), `^ +(-\w, )?--NAME `, flag)
					}
				case "tfjob-operator":
					for _, flag := range flagsIn(args) {
						expect(help("internal", "operator"), `^  -NAME\s`, flag)
					}
				}
			}
			for _, match := range checkedIn.FindAllStringSubmatch(line, -1) {
				if _, err := os.Stat(fixture(t, match[1])); err != nil {
					t.Errorf("%s: %s does not exist, in: %s", p.path, match[1], line)
				}
			}
		}
	}
}

func flagsIn(args []string) (names []string) {
	for _, arg := range args {
		if flag, ok := strings.CutPrefix(arg, "--"); ok {
			name, _, _ := strings.Cut(flag, "=")
			names = append(names, name)
		}
	}
	return names
}
