package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// paste is where the reading stands in text that is meant for people: descriptions, tables, logs, and the prose between them.
type paste struct {
	// begun is true once there was such text, and told once any of it was of use.
	begun, told bool
	// namespace, resource and the job in a selector are those of the last kubectl command that the text shows.
	namespace, resource, selected string
	// source is whose log the plain lines are, and prefixed whose the last line with a prefix was.
	source, prefixed logKey
	container        string
	header           []string
	description      description
}

func (r *reading) takeText(text string, wrapped bool) {
	p, content := &r.paste, strings.TrimSpace(text)
	switch {
	case content == "":
		p.description.gap = true
		return
	case content[0] == '#' && !strings.Contains(content, "kubectl "), content == "---", content == "...",
		strings.HasPrefix(content, "%YAML"):
		return
	}
	r.found = true
	if r.takePrefixed(content) {
		return
	}
	// kubectl's own output may follow a comment that gives the command.
	p.begun = p.begun || content[0] != '#'
	p.prefixed = logKey{}
	switch {
	case r.takeCommand(content), r.takeRow(content):
	case r.describe(text, wrapped):
	case r.takeNoPods(content), r.addLoggedEvent(content), r.takeLoggedJob(content), r.addQuotedFailure(content):
		p.told = true
	case strings.HasPrefix(content, "```"), strings.HasPrefix(content, "'''"):
		p.header = nil
		if r.logs[p.source] != nil { // What follows is no longer that pod's log.
			p.source, p.container = logKey{key{namespace: p.namespace}, r.name}, ""
		}
	default:
		r.addLog(p.source, p.container, content)
	}
}

func (r *reading) takeLeniently(p piece) {
	if r.decodeExcerpt(p.text, true) != nil {
		r.takeAsText(p)
	}
}

// takeAsText reads what is no sound object as it would a description, which goes by the keys and not by the syntax.
func (r *reading) takeAsText(p piece) {
	for line := range strings.Lines(string(p.text)) {
		r.countText()
		r.takeText(strings.TrimSuffix(line, "\n"), false)
	}
	r.endText()
}

// decodeExcerpt adds an object that is no item of a list. No decoder may be running.
func (r *reading) decodeExcerpt(text []byte, amongText bool) error {
	r.excerpt = amongText
	defer func() { r.excerpt = false }()
	return r.decodePiece(text, "", false)
}

// takeNoPods reads kubectl's answer that a job has none.
func (r *reading) takeNoPods(content string) bool {
	p := &r.paste
	ofPods := slices.Contains([]string{"po", "pod", "pods"}, p.resource)
	if p.selected == "" || !ofPods || !strings.HasPrefix(content, "No resources found") {
		return false
	}
	j := unseenJob(key{p.namespace, p.selected})
	j.Podless = true
	r.parts = append(r.parts, j)
	return true
}

// takeLoggedJob reads a job that a client, such as Argo's, has logged as a string of JSON.
func (r *reading) takeLoggedJob(content string) bool {
	start := strings.Index(content, `"{\"apiVersion\"`)
	if start < 0 {
		return false
	}
	quoted, _ := strconv.QuotedPrefix(content[start:]) // Unquote fails on what this does.
	object, err := strconv.Unquote(quoted)
	return err == nil && r.decodeExcerpt([]byte(object), true) == nil
}

// endText completes what is open, before an object or the end of the file.
func (r *reading) endText() {
	r.endDescription()
	r.paste.header = nil
}

func (r *reading) addLog(at logKey, container, text string) {
	log, line := r.log(at, container), parseLine(text)
	log.add(line)
	r.observe("log of "+cmp.Or(at.pod.name, at.part), line.Time)
	r.paste.told = r.paste.told || at.pod.name != "" || log.hasSigns()
}

// takePrefixed reads a line of `kubectl logs --prefix`, which starts with [pod/POD/CONTAINER], or one of kubetail, with [POD].
func (r *reading) takePrefixed(content string) bool {
	p := &r.paste
	prefix, text, closed := strings.Cut(strings.TrimPrefix(content, "["), "]")
	source, isPod := strings.CutPrefix(prefix, "pod/")
	switch pod, container, _ := strings.Cut(source, "/"); {
	case content[0] == '[' && closed && (isPod || jobOf(pod) != ""):
		r.endDescription()
		p.prefixed = logKey{key{p.namespace, pod}, container}
	case r.overwrites && p.prefixed != logKey{}: // A progress bar goes on.
		text = content
	default:
		return false
	}
	r.addLog(p.prefixed, p.prefixed.part, text)
	return true
}

var command = regexp.MustCompile(`^(?:\S*(?: \S+)?\s?[$#%>❯➜] *|` + "`" + `)?` + // A prompt may come first.
	`(?:sudo |microk8s[. ])?(?:kubectl|oc|k) +(.*\b(?:get|describe|logs?|top)\b.*)`)

// takeCommand learns from a command line what the text after it is.
func (r *reading) takeCommand(content string) bool {
	if !strings.Contains(content, "kubectl ") && !strings.Contains(content, "oc ") && !strings.Contains(content, "k ") {
		return false
	}
	m := command.FindStringSubmatch(content)
	if m == nil {
		return false
	}
	r.endText()
	line, _, _ := strings.Cut(m[1], "|")
	args := strings.Fields(strings.NewReplacer("=", " ", "`", " ").Replace(line))
	after := func(words ...string) string {
		if i := slices.IndexFunc(args, func(arg string) bool { return slices.Contains(words, arg) }); i >= 0 && i+1 < len(args) {
			return args[i+1]
		}
		return ""
	}
	p := &r.paste
	p.namespace, p.resource = after("-n", "--namespace"), strings.ToLower(after("get"))
	p.selected = after("training.kubeflow.org/job-name")
	p.source, p.container = logKey{key{namespace: p.namespace}, r.name}, ""
	if pod := PodIn(line); pod != "" && after("logs", "log") != "" {
		p.container = after("-c", "--container")
		p.source = logKey{key{p.namespace, pod}, p.container}
	}
	return true
}
