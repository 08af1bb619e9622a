package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The output of `kubectl describe` is no YAML, and people paste parts of it, with or without its indentation.
// So it is read by its keys, and indentation serves only to pass over what is of no interest.

// entry is one line. Its key is in lower case and has no spaces, so that it is the same as in YAML. It is "" for a line that has none.
type entry struct {
	indent           int
	key, value, text string
}

// longestMessage bounds one that is put together from several lines.
const longestMessage = 4096

// description holds the lines of one that is being read.
type description struct {
	entries []entry
	events  []*Event
	// gap is true after a blank line, and inEvents after a row of events.
	gap, inEvents bool
}

var (
	keyLine        = regexp.MustCompile(`^(?:- +)?([A-Za-z][\w ./()-]{0,62}):(?:\s+(.*))?$`)
	describedEvent = regexp.MustCompile(`^(Normal|Warning)\s+(\w+)\s+` + eventAge + `\s+([^\s,]+)(?:, \S+)?\s+(.*)$`)
	eventHeader    = regexp.MustCompile(`^(Type\s+Reason\s+Age\b|----)`)

	// openers start a description or a part of one. The first take no value.
	bareOpeners = []string{
		"status", "spec", "metadata", "conditions", "events", "containers", "initcontainers", "replicastatuses", "tfreplicastatuses",
		"tfreplicaspecs",
	}
	valuedOpeners = []string{"name", "apiversion", "kind", "state", "laststate"}
	// jsonLine is a key with its value, or with the bracket that opens it.
	jsonLine = regexp.MustCompile(`^"(\w+)" *: *(?:[{\[][}\]]?|(.*?)),?$`)
)

func parseEntry(text string) entry {
	content := strings.TrimSpace(text)
	e := entry{indent: strings.Index(text, content), text: content}
	if strings.HasPrefix(content, `"`) {
		content = strings.TrimSpace(jsonLine.ReplaceAllString(content, "$1: $2"))
	}
	if colon := strings.IndexByte(content, ':'); colon < 0 || colon > 66 ||
		colon+1 < len(content) && !strings.ContainsRune(" \t", rune(content[colon+1])) {
		return e
	}
	if m := keyLine.FindStringSubmatch(content); m != nil {
		e.indent += strings.Index(content, m[1])
		e.key, e.value = strings.ToLower(strings.ReplaceAll(m[1], " ", "")), m[2]
		if n := len(e.value); n > 1 && e.value[0] == e.value[n-1] && strings.ContainsRune(`"'`, rune(e.value[0])) {
			e.value = e.value[1 : n-1]
		}
	}
	return e
}

func (e entry) opens() bool {
	if e.value == "" || e.value == "<none>" {
		return slices.Contains(bareOpeners, e.key)
	}
	return slices.Contains(valuedOpeners, e.key) || e.startsCondition() || e.isPodPhase()
}

func (e entry) isPodPhase() bool {
	return e.key == "status" && slices.Contains([]string{"Pending", "Running", "Succeeded", "Failed", "Unknown"}, e.value)
}

func (e entry) startsCondition() bool {
	return strings.HasPrefix(e.key, "last") && strings.HasSuffix(e.key, "time") ||
		e.key == "status" && (e.value == "True" || e.value == "False")
}

// holds reports whether a line lies inside the description, as an annotation in YAML may.
func (d *description) holds(line []byte) bool {
	return len(d.entries) > 0 && !d.gap && indentOf(line) > d.entries[0].indent
}

// describe reports whether the line is part of a description.
func (r *reading) describe(text string, wrapped bool) bool {
	d, e := &r.paste.description, parseEntry(text)
	if strings.HasPrefix(e.text, "Normal ") || strings.HasPrefix(e.text, "Warning ") {
		if m := describedEvent.FindStringSubmatch(e.text); m != nil {
			event := pastedEvent(m[1], m[2], m[3], m[4], m[5], m[7])
			event.Source, d.events, d.gap, d.inEvents = m[6], append(d.events, event), false, true
			return true
		}
	}
	inside := len(d.entries) > 0 && e.indent > d.entries[0].indent
	switch {
	case len(d.entries)+len(d.events) == 0 && !e.opens():
		return false
	case eventHeader.MatchString(e.text):
		return true
	case d.inEvents && !d.gap && !e.opens() && (wrapped || inside): // A box has wrapped the message.
		if last := d.events[len(d.events)-1]; len(last.Message) < longestMessage {
			last.Message += " " + e.text
		}
		return true
	case e.opens() && (d.inEvents || d.gap && !inside && (e.key == "name" || e.key == "apiversion")):
		r.endDescription()
	case d.inEvents, !e.opens() && !inside && !d.continuedBy(e, wrapped):
		r.endDescription()
		return false
	}
	d.entries, d.gap = append(d.entries, e), false
	return true
}

// continuedBy is for a line at the margin. A message may have several lines, of which only the first is indented.
func (d *description) continuedBy(e entry, wrapped bool) bool {
	if d.gap {
		return e.key != "" && d.entries[len(d.entries)-1].key == "message"
	}
	return e.key != "" || wrapped || strings.Contains(e.text, "=") || len(strings.Fields(e.text)) <= 2
}

func (r *reading) endDescription() {
	d := r.paste.description
	r.paste.description = description{}
	if len(d.entries)+len(d.events) == 0 {
		return
	}
	// Several objects may follow each other with no blank line. The events are those of the last.
	for start, i := 0, 1; ; i++ {
		if i >= len(d.entries) {
			r.keepDescribed(d.entries[start:], d.events)
			return
		}
		if e := d.entries[i]; e.key == "name" && e.text[0] == 'N' && i+1 < len(d.entries) && d.entries[i+1].key == "namespace" &&
			e.indent <= d.entries[0].indent {
			r.keepDescribed(d.entries[start:i], nil)
			start = i
		}
	}
}

// podSources are the components whose events are about pods.
var podSources = regexp.MustCompile(
	`kubelet|scheduler|volcano|autoscaler|karpenter|attachdetach|node-controller|resource_claim|multus|taint`)

// kindDescribed goes by the keys where the line Kind is left out, as it always is for a pod.
func kindDescribed(entries []entry, events []*Event) string {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return slices.Contains(keys, e.key) })
	}
	kind := slices.IndexFunc(entries, func(e entry) bool { return e.key == "kind" && e.indent <= entries[0].indent })
	switch {
	case kind >= 0:
		return entries[kind].value
	case has("tfreplicaspecs", "replicastatuses", "tfreplicastatuses"):
		return "TFJob"
	case has("controlledby", "containerid", "laststate", "restartcount", "qosclass", "exitcode", "containerstatuses"),
		has("state") && has("reason", "started"), has("node") && has("name"),
		has("reason") && slices.ContainsFunc(entries, entry.isPodPhase):
		return "Pod"
	case slices.ContainsFunc(entries, func(e entry) bool { return strings.Contains(e.value, "TFJob") && e.key != "name" }):
		return "TFJob"
	case has("minmember"):
		return "PodGroup"
	case slices.ContainsFunc(events, func(e *Event) bool { return !podSources.MatchString(e.Source) }) && !has("name"),
		slices.ContainsFunc(events, func(e *Event) bool { return strings.Contains(e.Source, "tf") }):
		return "TFJob"
	case len(events) > 0:
		return "Pod"
	}
	return ""
}

func (r *reading) keepDescribed(entries []entry, events []*Event) {
	kind := kindDescribed(entries, events)
	o := readOutline(entries)
	id := &o.Metadata.Identity
	id.Namespace = cmp.Or(id.Namespace, r.paste.namespace)
	switch kind {
	case "TFJob":
		r.keepDescribedJob(o, events)
	case "Pod":
		r.keepDescribedPod(*id, entries, events)
	case "PodGroup":
		api, _, _ := strings.Cut(o.other["apiversion"], "/")
		keepNewer(r.groups, &PodGroup{
			Identity: *id, API: api, Queue: o.other["queue"], Phase: o.other["phase"], MinMember: number(o.other["minmember"]),
			Created: o.Metadata.CreationTimestamp.Time, Conditions: o.Status.Conditions,
		})
		r.keepEventsOf(kind, *id, events)
	case "Workload":
		keepNewer(r.workloads, &Workload{Identity: *id, Conditions: o.Status.Conditions, job: jobOfWorkload(id.Name)})
	case "":
		for _, e := range entries {
			r.addLog(r.paste.source, r.paste.container, e.text)
		}
		return
	default:
		return
	}
	r.paste.told = true
}

func (r *reading) keepEventsOf(kind string, id Identity, events []*Event) {
	for _, e := range events {
		e.About, e.namespace = Reference{Kind: kind, Name: id.Name}, id.Namespace
		r.keepPastedEvent(e)
	}
}

func (r *reading) keepDescribedJob(o *outline, events []*Event) {
	j, messages := &o.Job, []string{}
	for _, c := range j.Status.Conditions {
		messages = append(messages, c.Message)
	}
	for _, e := range events {
		messages = append(messages, e.Message)
	}
	for _, message := range messages {
		if at := mention(message); j.Metadata.Name == "" || j.Metadata.Name == at.name {
			j.Metadata.Name, j.Metadata.Namespace = at.name, cmp.Or(j.Metadata.Namespace, at.namespace)
		}
	}
	for _, e := range events {
		e.About = Reference{Kind: "TFJob", Name: j.Metadata.Name}
		if e.telling() {
			j.Events = append(j.Events, e)
		}
	}
	j.Pasted, j.NoSpec = true, j.Spec.Roles == nil
	// A description that goes from the spec on to the events shows that there is no status.
	j.NoStatus = len(j.Status.Conditions) == 0 && (!o.hasSpec || !o.reachesEvents)
	j.manifest = j.isManifest() && !j.NoSpec && !o.reachesEvents && len(events) == 0
	r.parts = append(r.parts, j)
}
