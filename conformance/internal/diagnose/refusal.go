package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
)

// invalid takes the operator's word first. Lint's is a suspicion, since another operator has other rules.
func (e *exam) invalid() {
	event, refused := e.lastEvent(e.Metadata.Name, invalidReasons...), e.sightings(dump.Refused)
	switch said := e.said("Invalid"); {
	case said != nil:
		e.reportInvalid(Confirmed, quote(said))
	case e.Unreadable != "":
		e.reportInvalid(Confirmed, e.Unreadable+", which no operator can read. Such a job can keep an operator from serving any other.")
	case event != nil && len(e.Pods) == 0:
		e.reportInvalid(Confirmed, e.describeEvent(event))
	case len(refused) > 0 && !e.attended() && strings.Contains(refused[0].Text, "is forbidden"):
		e.report(podRefused, time.Time{}, nil, Finding{
			Summary: "Whoever submits the job may not create it.", Evidence: quoteAll(refused),
			Next: e.kubectl("auth", "can-i", "create", "tfjobs", "--as", "USER"),
		})
	case len(refused) > 0 && !e.attended():
		e.reportInvalid(Suspected, quoteAll(refused)...)
	case e.size(e.leader.Role) == 0 && e.total() > 0 && !e.NoSpec:
		e.report(noDecider, e.Metadata.CreationTimestamp.Time, e.Pods, Finding{
			Summary: "The job can never end.", Next: e.lint(),
			Evidence: []string{"It has no chief, master or worker, and only those decide a job's outcome."},
		})
	case len(e.Mistakes) > 0 && len(e.Pods) == 0 && e.counted("").Active == 0 && e.refusal("Pod") == "":
		e.reportInvalid(Suspected)
	}
}

var invalidReasons = []string{"TFJobFailedValidation", "InvalidTFJobSpec"}

func (e *exam) reportInvalid(certainty Certainty, why ...string) {
	f := Finding{Summary: "The job's spec is not valid.", Certainty: certainty, Evidence: append(why, e.mistakes()...), Next: e.lint()}
	if certainty == Suspected {
		f.Settle = "kubectl apply --dry-run=server -f FILE"
	}
	if !e.attended() && e.Metadata.CreationTimestamp.IsZero() { // No cluster may have it.
		f.Next = "tfjoblab lint FILE"
	}
	e.report(invalidJob, e.Metadata.CreationTimestamp.Time, nil, f)
}

func (e *exam) mistakes() (lines []string) {
	for _, mistake := range e.Mistakes {
		lines = append(lines, "Lint says: "+clip(mistake))
	}
	return few(lines)
}

// refusal returns the words in which the API server last refused a kind of child, unless that has been overtaken.
func (e *exam) refusal(kind string) string {
	if c := e.said("Blocked"); c != nil && (c.Reason == "FailedCreate"+kind || kind == "Pod" && strings.Contains(c.Reason, "Quota")) {
		return quote(c)
	}
	event := e.lastEvent(e.Metadata.Name, "FailedCreate"+kind)
	if event == nil || e.ours() && !e.stillRefused(event) || strings.Contains(event.Message, "already exists") && event.Count < 5 {
		return "" // An operator whose cache lags tries to create what it has just created.
	}
	return e.describeEvent(event)
}

// stillRefused holds if the pod that an event names has not been created since.
func (e *exam) stillRefused(refusal *dump.Event) bool {
	pod := dump.PodIn(refusal.Message)
	madeLater := func(v *dump.Event) bool {
		return !v.Last.Before(refusal.Last) && slices.Contains(createdPods(v), pod)
	}
	return refusal.Reason == "FailedCreatePod" && pod != "" && e.podsKnown() && e.podNamed(pod) == nil &&
		!slices.ContainsFunc(e.events(e.Metadata.Name, "SuccessfulCreatePod"), madeLater)
}

// createdPods reads an event SuccessfulCreatePod, in which tfjoblab's operator names several pods, and then Services.
func createdPods(event *dump.Event) []string {
	names, _, _ := strings.Cut(strings.TrimPrefix(event.Message, "Created pod: "), ". ")
	return strings.Split(names, ", ")
}

func (e *exam) refusals() {
	e.takenNames()
	if why := e.refusal("Pod"); why != "" && e.mayLackPods() && !strings.Contains(why, "already exists") {
		evidence := append([]string{why}, e.mistakes()...)
		if e.podsKnown() && !e.NoSpec {
			lack := fmt.Sprintf("The job lacks %d of its %s.", e.missing(), printable.Count(e.total(), "pod"))
			evidence = slices.Insert(evidence, 0, lack)
		}
		e.refused("pod", why, evidence)
	}
	if why := e.refusal("PodGroup"); why != "" && e.Group == nil && e.mayLackPods() {
		e.report(gangRefused, e.Metadata.CreationTimestamp.Time, e.Pods, Finding{
			Summary: "The job's PodGroup cannot be created.", Evidence: []string{why}, Next: "kubectl api-resources | grep podgroups",
		})
	}
	if why := e.refusal("Service"); why != "" && (len(e.Services) < e.total() || e.NoSpec) {
		e.refusedService(why)
	}
}

func (e *exam) refusedService(why string) {
	since := e.Metadata.CreationTimestamp.Time
	f := Finding{
		Summary:  "The API server refuses the job's Services, so its replicas cannot find each other.",
		Evidence: []string{why}, Next: e.lint(),
	}
	switch {
	case strings.Contains(why, "no more than 63"):
		e.report(nameTooLong, since, e.Pods, f)
	case strings.Contains(why, "DNS-1035"):
		e.report(badName, since, e.Pods, f)
	case strings.Contains(why, "spec.ports") && strings.Contains(why, "name: Required"):
		e.report(unnamedPort, since, e.Pods, f)
	default:
		e.refused("Service", why, f.Evidence)
	}
}

func (e *exam) refused(kind, why string, evidence []string) {
	c, f := podRefused, Finding{
		Summary: fmt.Sprintf("The API server refuses the job's %ss.", kind), Evidence: evidence,
		Next: e.kubectl("get", "events", "--field-selector", "type=Warning,involvedObject.name="+e.Metadata.Name),
	}
	if strings.Contains(strings.ToLower(why), "quota") {
		c, f.Summary = overQuota, fmt.Sprintf("A ResourceQuota refuses the job's %ss.", kind)
		f.Next = e.kubectl("describe", "resourcequota")
	} else if strings.Contains(why, "is invalid") {
		f.Next = e.lint()
	}
	// With nothing but an event, the refusal may be over.
	f.Certainty = certainIf(e.ours() || e.podsKnown() || !e.NoSpec && !e.NoStatus)
	e.report(c, e.Metadata.CreationTimestamp.Time, e.Pods, f)
}

// takenNames finds pods of another owner, usually the last job of this name, that stand where the job's own should.
func (e *exam) takenNames() {
	var evidence []string
	if c := e.said("Blocked"); c != nil && c.Reason == "NameTaken" {
		evidence = append(evidence, quote(c))
	} else if why := e.refusal("Pod"); strings.Contains(why, "already exists") && e.mayLackPods() {
		evidence = append(evidence, why)
	}
	holders := slices.DeleteFunc(slices.Clone(e.NameHolders), func(p *dump.Pod) bool { return p.Index >= e.size(p.Role) })
	// An old pod may use its grace period.
	leaving := len(holders) > 0 && !slices.ContainsFunc(holders, func(p *dump.Pod) bool {
		return !p.Terminating || e.age(p.Deleted) >= prompt
	})
	if len(evidence)+len(holders) == 0 {
		return
	}
	f := Finding{Summary: "Something that is not the job's has the name of one of its pods.", Certainty: certainIf(!leaving)}
	name := dump.PodIn(strings.Join(evidence, " "))
	if len(holders) > 0 {
		name = holders[0].Name
	}
	f.Next = e.kubectl("get", "pod", cmp.Or(name, dump.UnnamedPod), "-o", "yaml")
	f.Evidence = append(evidence, each(holders, func(p *dump.Pod) string {
		if p.Terminating {
			return "belongs to an earlier job of this name. It " + e.describeHeld(p)
		}
		return "belongs to an earlier job of this name, and is not being deleted."
	})...)
	e.report(nameTaken, e.Metadata.CreationTimestamp.Time, slices.Concat(holders, e.Pods), f)
}
