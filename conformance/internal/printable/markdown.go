package printable

import (
	"net/url"
	"regexp"
	"strings"
)

var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#$]")

// GitHub looks for mentions after it has read the Markdown, so no backslash stops one. An invisible character does.
var mention = regexp.MustCompile(`(^|[^A-Za-z0-9])@([A-Za-z0-9])`)

// Markdown is Line for the middle of a Markdown line or a table cell.
func Markdown(s string) string {
	return mention.ReplaceAllString(markdownSyntax.ReplaceAllString(Line(s), `\$0`), "${1}@&#8288;${2}")
}

// MarkdownCode is a code span, in which not even an address or a mention comes alive. It is not for tables.
func MarkdownCode(s string) string {
	fence := fenceFor(s, "`")
	return fence + " " + Line(s) + " " + fence
}

// MarkdownBlock is a code block that its text cannot close.
func MarkdownBlock(s string) string {
	fence := fenceFor(s, "```")
	return fence + "text\n" + Text(s) + "\n" + fence
}

func fenceFor(s, fence string) string {
	for strings.Contains(s, fence) {
		fence += "`"
	}
	return fence
}

// MarkdownLink links to a web address under a short name. Any other source stays text.
func MarkdownLink(source string) string {
	name, ok := LinkName(source)
	if !ok {
		return Markdown(source)
	}
	return "[" + Markdown(name) + "](" + strings.NewReplacer("(", "%28", ")", "%29").Replace(source) + ")"
}

var (
	githubThread = regexp.MustCompile(`^/([^/]+/[^/]+)/(?:issues|pull)/(\d+)$`)
	githubFile   = regexp.MustCompile(`^/([^/]+/[^/]+)/(?:blob|tree)/.*/([^/]+)$`)
)

// LinkName shortens a web address, as in "kubeflow/trainer#774". It reports false for what is not safe to link to.
func LinkName(source string) (string, bool) {
	u, err := url.Parse(source)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || Text(source) != source || strings.ContainsAny(source, " \n\t<>|\\`\"") {
		return source, false
	}
	if m := githubThread.FindStringSubmatch(u.Path); m != nil && u.Host == "github.com" {
		return m[1] + "#" + m[2], true
	}
	if m := githubFile.FindStringSubmatch(u.Path); m != nil && u.Host == "github.com" {
		return m[1] + " " + m[2], true
	}
	return u.Host + strings.TrimSuffix(u.Path, "/"), true
}
