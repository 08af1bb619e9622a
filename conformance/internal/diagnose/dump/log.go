package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// Sign is what a line of a log can show.
type Sign int

// The signs.
const (
	// Trained says that training has ended.
	Trained Sign = iota
	// Connecting is the last line before a replica waits for its peers in silence. It tells something only if nothing follows.
	Connecting
	// Clash is of elastic workers that disagree on their group.
	Clash
	// AwaitsPeer holds while nothing later in the log shows progress.
	AwaitsPeer
	OutOfMemory
	// Crash is the last line of a traceback, or a fatal error that leaves none.
	Crash
	// Refused is the API server's answer to a job that it does not store.
	Refused
	OperatorFails
	signs
)

var phrases = [signs][]string{
	// An Estimator logs the first as it ends, and faketf the second.
	Trained:    {"Loss for final step", "faketf result:"},
	Connecting: {"Graph was finalized"},
	// These are KungFu's words in https://github.com/lsds/KungFu/issues/297.
	Clash: {"inconsistent update detected", "New root can't not be a new worker"},
	AwaitsPeer: {
		"still waiting for response from worker", "tasks to connect", "Waiting for model to be ready", "failed to connect to all addresses",
		"DNS resolution failed", "Name or service not known", ": no such host", "connect: connection refused", "Connect Failed",
		// A replica that has been restarted alone is refused by its group.
		"incarnation doesn't match", "with a different incarnation",
	},
	OutOfMemory: {
		"ResourceExhaustedError", "OOM when allocating", "CUDA_ERROR_OUT_OF_MEMORY", "std::bad_alloc", "MemoryError", ": out of memory",
	},
	Crash:   {"Check failed: ", "Non-OK-status: ", "Segmentation fault", "Fatal Python error", "can't open file '", "exec format error"},
	Refused: {"error validating data", "strict decoding error", "denied the request", `" is invalid: `},
	OperatorFails: {
		"failed calling webhook", `no matches for kind "TFJob"`, `resource type "tfjob`, "Observed a panic", "panic: runtime error",
		"Failed to list *", "Failed to watch *", "failed to wait for tfjob-controller caches", "leader election lost",
	},
}

// Log is what is kept of one container's log.
type Log struct {
	// Container is "" if the input does not say.
	Container string
	Last      Line
	// Signs holds the first line with each sign, and the last for a crash.
	Signs [signs]Line

	inTraceback bool
}

// Line has a time only with --timestamps.
type Line struct {
	Text string
	Time time.Time
}

// logKey has no pod for text of an unknown one. part is the container, or else the file.
type logKey struct {
	pod  key
	part string
}

var (
	progress = regexp.MustCompile(
		`(?i)\b(loss\s*[=:]|global_step|epoch:? \d|step:? \d|saving checkpoint|checkpoint of step|cluster has started)`)
	exception = regexp.MustCompile(`^[\w.]+(Error|Exception|Exit|Interrupt)(:|$)`)
)

func parseLine(text string) Line {
	text = strings.TrimSpace(text)
	if stamp, rest, _ := strings.Cut(text, " "); len(stamp) > len(time.DateTime) && stamp[len(time.DateOnly)] == 'T' {
		if at, err := time.Parse(time.RFC3339, stamp); err == nil {
			return Line{strings.TrimSpace(rest), at}
		}
	}
	return Line{Text: text}
}

var (
	errorLine  = regexp.MustCompile(`^([EF]\d{4} |(\S+\s+)?ERROR|[Ee]rror\b)|level"?[=:] ?"?(error|fatal)|\(post tfjobs\.`)
	blamesSpec = regexp.MustCompile(`(?i)valid|marshal|rejected|denied|must |required|unknown field`)
	// routine are the errors that a working operator logs too, and those that are about a job's children.
	routine = regexp.MustCompile(`cannot be fulfilled|not found|already exists|pod|Pod|[Ss]ervice`)
)

// isErrorOfJobs holds for a line in which kubectl, a client or an operator fails over a TFJob, in whatever words.
func isErrorOfJobs(line string) bool {
	mentions := slices.ContainsFunc([]string{"TFJob", "tfjob", "TfJob"}, func(kind string) bool { return strings.Contains(line, kind) })
	return mentions && errorLine.MatchString(line) && !routine.MatchString(line)
}

var forbiddenUser = regexp.MustCompile(`forbidden: .*User \\?"([^"\\]+)\\?" cannot (create (resource \\?")?tfjobs)?`)

// Shows reports whether a line has a sign by itself.
func Shows(line string, sign Sign) bool {
	if sign == Refused || sign == OperatorFails {
		// What RBAC forbids is the trouble of whoever asked.
		if strings.Contains(line, "forbidden: ") {
			if m := forbiddenUser.FindStringSubmatch(line); m != nil {
				return sign == OperatorFails && operatorName.MatchString(m[1]) || sign == Refused && m[2] != ""
			}
		}
		if isErrorOfJobs(line) && blamesSpec.MatchString(line) == (sign == Refused) {
			return true
		}
	}
	return slices.ContainsFunc(phrases[sign], func(phrase string) bool { return strings.Contains(line, phrase) })
}

func (l *Log) add(line Line) {
	text := line.Text
	if len(text) > 300 {
		line.Text = printable.Clip(text[:min(len(text), 1200)], 300)
	}
	line.Time = cmp.Or(line.Time, l.Last.Time)
	l.Last.Time = line.Time
	if text == "" {
		return
	}
	l.Last = line
	l.Signs[Connecting] = Line{}
	waits := false
	for sign := range signs {
		if Shows(text, sign) {
			l.Signs[sign], waits = cmp.Or(l.Signs[sign], line), waits || sign == AwaitsPeer
		}
	}
	if l.inTraceback && exception.MatchString(text) {
		l.Signs[Crash], l.inTraceback = line, false
		if !waits { // It has died of something else.
			l.Signs[AwaitsPeer] = Line{}
		}
	}
	l.inTraceback = l.inTraceback || strings.Contains(text, "Traceback (most recent call last)")
	// A program that trains on has got over whatever it logged before.
	if !waits && cmp.Or(l.Signs[AwaitsPeer], l.Signs[OutOfMemory], l.Signs[Crash]).Text != "" &&
		progress.MatchString(text) && !l.inTraceback {
		l.Signs[AwaitsPeer] = Line{}
		if !line.Time.IsZero() {
			l.Signs[OutOfMemory], l.Signs[Crash] = Line{}, Line{}
		}
	}
}

// after keeps what an earlier part of the same log has shown for good.
func (l *Log) after(earlier *Log) *Log {
	if earlier != nil {
		l.Signs[Trained], l.Signs[Clash] = cmp.Or(earlier.Signs[Trained], l.Signs[Trained]), cmp.Or(earlier.Signs[Clash], l.Signs[Clash])
	}
	return l
}

func (l *Log) hasSigns() bool { return l.Signs != [signs]Line{} }

func (l *Log) showsTrouble() bool {
	return slices.ContainsFunc(l.Signs[Connecting:OperatorFails], func(line Line) bool { return line.Text != "" })
}

func (s *store) log(at logKey, container string) *Log {
	if s.logs[at] == nil {
		s.logs[at] = &Log{Container: container}
	}
	return s.logs[at]
}

var (
	jobMention = regexp.MustCompile(`\b(?:TFJob (?:([a-z0-9-]+)/)?([a-z0-9][a-z0-9.-]*) (?:is|has|succ)` +
		`|(?:PodGroup|Workload): (?:([a-z0-9-]+)/tfjob-)?([a-z0-9][a-z0-9.-]*))`)
	replicaMention = regexp.MustCompile(`\b[a-z0-9][a-z0-9-]*-(?:chief|master|ps|worker|evaluator)-\d+\b`)
)

// PodIn returns the first replica's name in a message, or "".
func PodIn(text string) string { return replicaMention.FindString(text) }

// mention returns the job that an operator's or Kueue's message speaks of.
func mention(text string) key {
	switch m := jobMention.FindStringSubmatch(text); {
	case m == nil:
		return key{"", jobOf(PodIn(text))}
	case m[3] != "":
		return key{m[3], jobOfWorkload("tfjob-" + m[4])}
	default:
		return key{m[1], m[2] + m[4]}
	}
}

// jobOfWorkload undoes Kueue's naming, which is KIND-JOB-HASH.
func jobOfWorkload(name string) string {
	name, ok := strings.CutPrefix(name, "tfjob-")
	if end := strings.LastIndexByte(name, '-'); ok && end > 0 {
		return name[:end]
	}
	return ""
}

// failureWords are those of Kubeflow's condition, which clients print in every notation.
var failureWords = regexp.MustCompile(`TFJob (?:([a-z0-9-]+)/)?([a-z0-9][a-z0-9.-]*) has failed because [^'"\\]+`)

func (s *store) addQuotedFailure(text string) bool {
	if !strings.Contains(text, " has failed because ") {
		return false
	}
	m := failureWords.FindStringSubmatch(text)
	if m != nil {
		j := unseenJob(key{m[1], m[2]})
		j.Status.Conditions, j.NoStatus = Conditions{{Type: "Failed", Status: "True", Message: m[0]}}, false
		s.parts = append(s.parts, j)
	}
	return m != nil
}

// loggedEvent matches the line that client-go logs for each event that an operator records.
var loggedEvent = regexp.MustCompile(
	`Kind:\W+TFJob\W+Namespace:\W+([\w-]*)\W+Name:\W+([\w.-]*).*?type: '(\w+)' reason: '(\w+)' (.*?)(?:["'](?:,["']\w+["']:.*|\})|"?$)`)

func (s *store) addLoggedEvent(text string) bool {
	if !strings.Contains(text, "v1.ObjectReference{") {
		return false
	}
	m := loggedEvent.FindStringSubmatch(text)
	if m != nil {
		s.keepPastedEvent(&Event{
			About: Reference{Kind: "TFJob", Name: m[2]}, namespace: m[1], Type: m[3], Reason: m[4], Count: 1,
			Message: strings.ReplaceAll(m[5], `\"`, `"`),
		})
	}
	return m != nil
}
