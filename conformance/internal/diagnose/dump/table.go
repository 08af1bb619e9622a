package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// eventAge matches when an event last came, how often, and since when.
const eventAge = `(\w+|<\w+>)(?: \(x(\d+) over (\w+|<\w+>)\))?`

// People cut the header off a table, or grep it away. So rows are known by their own form wherever that is enough.
var (
	podRow = regexp.MustCompile(`^(?:(\S+)\s+)??(?:pod/|po/)?([a-z0-9]\S*)` + // NAMESPACE and NAME
		`\s+(\d+)/(\d+)\s+([A-Z]\S*)\s+(\d+)(?: \((\w+) ago\))?` + // READY, STATUS and RESTARTS
		`\s+(\S+)(?:\s+\S+\s+(\S+))?`) // AGE, IP and NODE
	eventRow  = regexp.MustCompile(`^(?:([a-z0-9-]+)\s+)??` + eventAge + `\s+(Normal|Warning)\s+(\w+)\s+(\w+)/(\S+)\s+(.*)$`)
	usageRow  = regexp.MustCompile(`^(?:(\S+)\s+)??(\S+-\d+)\s+(?:(\S+)\s+)?(\d+)m\s+\d+[KMG]i$`)
	jobStates = []string{"Created", "Running", "Restarting", "Suspended", "Succeeded", "Failed"}
	rowKinds  = map[string]string{"pod": "Pod", "tfjob": "TFJob", "podgroup": "PodGroup"}
)

// takeRow reads a line of a table that `kubectl get` or `kubectl top` has printed.
func (r *reading) takeRow(content string) bool {
	if strings.HasPrefix(content, "NAME") || strings.HasPrefix(content, "LAST SEEN") {
		r.endDescription()
		r.paste.header = strings.Fields(content)
		return true
	}
	taken := r.takeEventRow(content) || len(content) < 1024 && (r.takePodRow(content) || r.takeUsageRow(content) || r.takeOtherRow(content))
	if taken {
		r.endDescription()
		r.paste.told = true
		r.fail(r.number, r.count())
	}
	return taken
}

var readyColumn = regexp.MustCompile(`\d/\d`)

func (r *reading) takePodRow(content string) bool {
	if !strings.Contains(content, "/") || !readyColumn.MatchString(content) {
		return false
	}
	m := podRow.FindStringSubmatch(content)
	if m == nil {
		return false
	}
	p := &Pod{
		Identity: Identity{Name: m[2], Namespace: cmp.Or(m[1], r.paste.namespace)}, job: jobOf(m[2]), Row: true, pasted: true,
		Created: parseAge(m[8]), Trainer: tfjob.MainContainer, Phase: corev1.PodRunning,
	}
	if m[9] != "<none>" {
		p.Node = m[9]
	}
	restarts := number(m[6]) // Too many digits give the largest number.
	c := Container{Name: p.Trainer, RestartCount: restarts}
	failure := &Exit{ExitCode: UnknownCode, FinishedAt: Time{parseAge(m[7])}}
	if restarts > 0 {
		// Older releases of kubectl do not say when the last one was, so it is put halfway into the mean time between two.
		c.LastState.Terminated = failure
		if failure.FinishedAt.IsZero() && !p.Created.IsZero() {
			failure.FinishedAt.Time = ageZero.Add(p.Created.Sub(ageZero) / time.Duration(restarts) / 2)
		}
	}
	p.PartlyReady = m[5] == "Running" && m[3] != "0" && m[3] != m[4]
	p.readStatus(m[5], &c, m[3] != "0", *failure)
	p.Containers = append(p.Containers, c)
	r.keepPod(p)
	return true
}

// readStatus undoes the column STATUS, in which kubectl puts the phase, the pod's reason or that of a container.
func (p *Pod) readStatus(status string, c *Container, someReady bool, failure Exit) {
	status, c.Init = strings.CutPrefix(status, "Init:")
	if c.Init {
		c.Name, p.Phase = "an init container", corev1.PodPending
	}
	switch {
	case status == "Running", c.Init && readyColumn.MatchString(status):
		c.State.Running = &Running{}
	case status == "Pending":
		p.Phase = corev1.PodPending
	case status == "SchedulingGated":
		p.Phase, p.Gates = corev1.PodPending, []string{"that the table does not name"}
	case status == "Terminating":
		p.Terminating = true
	case status == "Unknown", status == "NodeLost":
		p.Phase = corev1.PodUnknown
	case status == "Completed", status == "NotReady":
		c.State.Terminated = &Exit{}
		p.end(corev1.PodSucceeded, someReady)
	case status == "Error", status == "OOMKilled", status == "StartError", status == "ContainerCannotRun",
		strings.HasPrefix(status, "ExitCode:"):
		failure.Reason, c.State.Terminated = status, &failure
		if c.RestartCount == 0 {
			p.end(corev1.PodFailed, someReady)
		}
	case status == "CrashLoopBackOff":
		c.State.Waiting, c.LastState.Terminated = &Waiting{Reason: status}, &failure
	case strings.Contains(status, "Image"), strings.Contains(status, "Creat"), strings.Contains(status, "Run"), status == "PodInitializing":
		p.Phase, c.State.Waiting = corev1.PodPending, &Waiting{Reason: status}
	default:
		p.Phase, p.Reason = corev1.PodFailed, status
	}
}

// end is for a pod in which a container has exited. If another is ready, the pod runs on.
func (p *Pod) end(phase corev1.PodPhase, someReady bool) {
	if someReady {
		p.Containers = append(p.Containers, Container{Name: "another container", State: State{Running: &Running{}}})
	} else {
		p.Phase = phase
	}
}

func (r *reading) takeEventRow(content string) bool {
	if !strings.Contains(content, "Normal ") && !strings.Contains(content, "Warning ") {
		return false
	}
	m := eventRow.FindStringSubmatch(content)
	if m == nil {
		return false
	}
	e := pastedEvent(m[5], m[6], m[2], m[3], m[4], m[9])
	e.About, e.namespace = Reference{Kind: rowKinds[strings.ToLower(m[7])], Name: m[8]}, cmp.Or(m[1], r.paste.namespace)
	r.keepPastedEvent(e)
	return true
}

func pastedEvent(kind, reason, last, count, first, message string) *Event {
	n := number(count) // An event that came once has none.
	return &Event{
		Type: kind, Reason: reason, Message: message, Count: max(1, n),
		Last: parseAge(last), First: parseAge(cmp.Or(first, last)), pasted: true,
	}
}

func (r *reading) takeUsageRow(content string) bool {
	if !strings.HasSuffix(content, "i") {
		return false
	}
	m := usageRow.FindStringSubmatch(content)
	if m == nil {
		return false
	}
	at := key{cmp.Or(m[1], r.paste.namespace), m[2]}
	if r.usage[at].millicores == nil {
		r.usage[at] = usage{millicores: map[string]int64{}}
	}
	r.usage[at].millicores[m[3]], _ = strconv.ParseInt(m[4], 10, 64) // Too many digits give the largest number.
	return true
}

// takeOtherRow reads a row of TFJobs or of Volcano's PodGroups, which only the header, the command or a prefix tells from prose.
func (r *reading) takeOtherRow(content string) bool {
	p := &r.paste
	if p.header == nil && !strings.HasPrefix(p.resource, "tfjob") && !strings.Contains(content, "tfjob.") {
		return false
	}
	cells, namespace := strings.Fields(content), p.namespace
	if len(p.header) > 0 && p.header[0] == "NAMESPACE" && len(cells) > 1 {
		namespace, cells = cells[0], cells[1:]
	}
	age := slices.IndexFunc(cells, ageSyntax.MatchString)
	if age < 1 {
		return false
	}
	kind, name, prefixed := strings.Cut(cells[0], "/")
	if !prefixed {
		kind, name = p.resource, kind
	}
	switch isJob := strings.HasPrefix(kind, "tfjob") || kind == "" && slices.Contains(p.header, "STATE"); {
	case slices.Contains(p.header, "MINMEMBER") && age > 2:
		members := number(cells[2]) // With no number, nothing is known of the size.
		id := Identity{Name: name, Namespace: namespace}
		keepNewer(r.groups, &PodGroup{Identity: id, API: Volcano, Phase: cells[1], MinMember: members, Created: parseAge(cells[age])})
	case isJob && (age == 1 || age == 2 && slices.Contains(jobStates, cells[1])):
		j := unseenJob(key{namespace, name})
		j.Metadata.CreationTimestamp.Time, j.NoStatus = parseAge(cells[age]), !slices.Contains(p.header, "STATE") && age == 1
		if age == 2 {
			_, message, _ := strings.Cut(content, " TFJob ") // Our CRD has a column with the last condition's message.
			j.Status.Conditions = Conditions{{Type: cells[1], Status: "True", Message: message}}
		}
		r.parts = append(r.parts, j)
	default:
		return p.header != nil
	}
	return true
}

// Volcano is the API group of its PodGroups.
const Volcano = "scheduling.volcano.sh"
