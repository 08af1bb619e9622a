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

func TestMarkdown(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Markdown("a|b\n<i>*[x](y)"), `a\|b \<i\>\*\[x\](y)`},
		{Markdown("@all, ask _@org/team, not a@b.example"), `@&#8288;all, ask \_@&#8288;org/team, not a@b.example`},
		{MarkdownCode("`@all\n``"), "``` `@all `` ```"},
		{MarkdownBlock("```\n# out"), "````text\n```\n# out\n````"},
		{MarkdownLink("https://github.com/kubeflow/trainer/issues/774"), `[kubeflow/trainer\#774](https://github.com/kubeflow/trainer/issues/774)`},
		{MarkdownLink("https://github.com/a/b/blob/v1/pkg/job.go#L3"), `[a/b job.go](https://github.com/a/b/blob/v1/pkg/job.go#L3)`},
		{MarkdownLink("https://example.com/a)b"), `[example.com/a)b](https://example.com/a%29b)`},
		{MarkdownLink("javascript:alert(1)"), "javascript:alert(1)"},
		{MarkdownLink("https://example.com/<b>"), `https://example.com/\<b\>`},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
