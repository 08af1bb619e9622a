package printable

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"plain <b>é 训练\n\tmore":  "plain <b>é 训练\n\tmore",
		"\x1b[2J\r\x00":          `\x1b[2J\x0d\x00`,
		"bad \xff\xc3 \ufffd":    `bad \xff\xc3 ` + "\ufffd",
		"\u202eevil\u2028":       `\u202eevil\u2028`,
		"\u009b\uffff\U000e0041": `\u009b\uffff\U000e0041`,
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestAShellReadsACommandBack(t *testing.T) {
	args := []string{"--binary=/my operators/it's", "", "$HOME `id` *", "~", "a\nb\\n'\x1b1\xff", "é", "--seed=7"}
	line := Command(append([]string{"printf", `%s\0`}, args...))
	if Line(line) != line {
		t.Errorf("%q is not one printable line", line)
	}
	out, err := exec.Command("bash", "-c", line).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, args) {
		t.Errorf("%s gave %q, want %q", line, got, args)
	}
}
