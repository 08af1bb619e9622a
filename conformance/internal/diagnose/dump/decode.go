package dump

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tfjoblab/tfjoblab/conformance/internal/input"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// wire is an object as the API server sends it.
type wire interface {
	// keep adds what a diagnosis reads. The caller holds the lock.
	keep(s *store)
}

// kinds are those that are read.
var kinds = map[string]func() wire{
	"TFJob":      func() wire { return &Job{} },
	"Pod":        func() wire { return &wirePod{} },
	"Service":    func() wire { return &wireService{} },
	"Event":      func() wire { return &wireEvent{} },
	"Lease":      func() wire { return &wireLease{} },
	"PodGroup":   func() wire { return &wireGroup{} },
	"Workload":   func() wire { return &wireWorkload{} },
	"ConfigMap":  func() wire { return &wireAttempts{} },
	"PodMetrics": func() wire { return &wireUsage{} },
}

var errNoObject = errors.New("this is no Kubernetes object, since it has no kind")

// add takes one object. listed says that it came with all others of its kind. It is safe for concurrent use.
func (s *store) add(kind string, from input.Piece, listed bool) error {
	if strings.EqualFold(kind, "TFJob") { // The first releases wrote TfJob.
		kind = "TFJob"
	}
	var object wire
	if create, known := kinds[kind]; known {
		object = create()
		if err := s.decode(kind, from, object); err != nil && kind == "ConfigMap" {
			object = nil // Anybody's may hold anything.
		} else if err != nil {
			return err
		}
	} else if kind == "" {
		return errNoObject
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if object != nil {
		s.listed = listed
		object.keep(s)
	}
	return s.count()
}

func (s *store) decode(kind string, from input.Piece, object wire) error {
	err := from.Decode(object)
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	j, isJob := object.(*Job)
	switch {
	case mistyped && isJob: // Some CRDs admit a job with a wrong type, and such a job is a cause to report.
		j.Unreadable = fmt.Sprintf("%s is a %s", wrong.Field, wrong.Value)
	case mistyped:
		return fmt.Errorf("in this %s, %s cannot be a %s", kind, wrong.Field, wrong.Value)
	case err != nil:
		return err
	}
	// A job that has run was valid enough, and one with no resourceVersion may have been trimmed.
	if isJob && s.lint != nil && j.Status.Conditions.Find("Running", "False") == nil && j.Status.Conditions.True("Running") == nil &&
		j.Status.Conditions.True("Succeeded") == nil && (j.Metadata.ResourceVersion != "" || j.isManifest()) {
		if whole := new(json.RawMessage); from.Decode(whole) == nil {
			j.Mistakes = s.lint(*whole)
		}
	}
	return nil
}

// share lets the many objects that have one word hold one copy of it.
func share(word string) string { return unique.Make(word).Value() }

// amount is a quantity, and zero if it cannot be read.
type amount struct{ quantity resource.Quantity }

func (a *amount) UnmarshalJSON(data []byte) error {
	*a = parseAmount(strings.Trim(string(data), `"`))
	return nil
}

func parseAmount(text string) (a amount) {
	if !input.HugeQuantity.MatchString(text) {
		a.quantity, _ = resource.ParseQuantity(text)
	}
	return a
}

func (j *Job) isManifest() bool {
	return j.Metadata.CreationTimestamp.IsZero() && j.Metadata.UID == "" && len(j.Status.Conditions)+len(j.Status.ReplicaStatuses) == 0
}

func (j *Job) keep(s *store) {
	// Builds that never had runPolicy keep these fields under spec, and the others drop them there.
	nested, flat := &j.Spec.Policy, j.Spec.RunPolicy
	nested.CleanPodPolicy, nested.Suspend = cmp.Or(nested.CleanPodPolicy, flat.CleanPodPolicy), nested.Suspend || flat.Suspend
	nested.TTL, nested.Deadline = cmp.Or(nested.TTL, flat.TTL), cmp.Or(nested.Deadline, flat.Deadline)
	nested.BackoffLimit = cmp.Or(nested.BackoffLimit, flat.BackoffLimit)
	if j.Status.ReplicaStatuses == nil {
		j.Status.ReplicaStatuses = j.Status.TFReplicaStatuses
	}
	j.NoSpec = j.Spec.Roles == nil && j.Metadata.ResourceVersion == "" && j.Unreadable == ""
	j.manifest = j.isManifest()
	if j.manifest || j.Metadata.Name == "" {
		j.Pasted, j.NoStatus = true, len(j.Status.Conditions) == 0
		s.parts = append(s.parts, j)
		return
	}
	j.excerpt = s.excerpt
	s.cover("TFJob", j.Metadata.Namespace)
	s.observe("TFJob "+j.Metadata.Namespace+"/"+j.Metadata.Name, j.LastChange())
	keepNewer(s.jobs, j)
}

type wireService struct {
	Metadata struct{ Name, Namespace string }
}

func (w *wireService) keep(s *store) {
	// Who saves Services asks for pods too, even if there are none. A cluster says for itself what it has listed.
	if s.answered.IsZero() {
		s.covered[key{w.Metadata.Namespace, "Service"}], s.covered[key{w.Metadata.Namespace, "Pod"}] = true, true
	}
	if jobOf(w.Metadata.Name) != "" {
		s.services[key{share(w.Metadata.Namespace), w.Metadata.Name}] = true
	}
}

// wireEvent has the fields of both API groups.
type wireEvent struct {
	Metadata struct {
		Name, Namespace   string
		CreationTimestamp Time
	}
	InvolvedObject, Regarding                         Reference
	Type, Reason, Message, Note                       string
	Source, DeprecatedSource                          struct{ Component, Host string }
	ReportingComponent, ReportingController           string
	Count, DeprecatedCount                            int
	EventTime, LastTimestamp, DeprecatedLastTimestamp Time
	FirstTimestamp, DeprecatedFirstTimestamp          Time
	Series                                            struct {
		Count            int
		LastObservedTime Time
	}
}

// tellingOfPods are the Normal events of a pod that say why it waits or went.
var tellingOfPods = []string{"TriggeredScaleUp", "Nominated", "Evicted", "Preempted", "TaintManagerEviction"}

func (e *Event) telling() bool {
	switch e.About.Kind {
	case "TFJob":
		return e.Reason != "SuccessfulCreateService" && e.Reason != "SuccessfulDeleteService"
	case "Pod":
		return e.Type == "Warning" || slices.Contains(tellingOfPods, e.Reason) ||
			e.Reason == "Killing" && strings.Contains(e.Message, tfjob.MainContainer)
	}
	return e.About.Kind == "PodGroup"
}

func (w *wireEvent) keep(s *store) {
	about, created := cmp.Or(w.InvolvedObject, w.Regarding), w.Metadata.CreationTimestamp.Time
	e := &Event{
		About: Reference{share(about.Kind), share(about.Name), share(about.UID)}, namespace: share(w.Metadata.Namespace),
		Type: share(w.Type), Reason: share(w.Reason), Message: cmp.Or(w.Message, w.Note),
		Source: share(cmp.Or(w.Source.Component, w.DeprecatedSource.Component, w.ReportingComponent, w.ReportingController)),
		Count:  max(1, w.Count, w.DeprecatedCount, w.Series.Count),
		Last:   Latest(created, w.EventTime.Time, w.LastTimestamp.Time, w.DeprecatedLastTimestamp.Time, w.Series.LastObservedTime.Time),
	}
	// A busy controller stores an event long after it has happened.
	e.First = cmp.Or(w.FirstTimestamp.Time, w.DeprecatedFirstTimestamp.Time, created, e.Last)
	s.cover("Event", e.namespace)
	if host := cmp.Or(w.Source.Host, w.DeprecatedSource.Host); host != "" {
		s.observe("node "+host, e.Last)
	} else {
		s.observe("Event "+e.namespace+"/"+w.Metadata.Name, e.Last)
	}
	if e.telling() {
		s.keepEvent(key{e.namespace, w.Metadata.Name}, e)
	}
}

type wireLease struct {
	Metadata Identity
	Spec     struct{ RenewTime Time }
}

var operatorName = regexp.MustCompile(`training-operator|tf-?job-operator|tf-operator|kubedl|^1ca428e5\.`)

func (w *wireLease) keep(s *store) {
	switch name, renewed := w.Metadata.Name, w.Spec.RenewTime.Time; {
	case w.Metadata.Namespace == "kube-system" && strings.HasPrefix(name, "apiserver-"):
		s.served = Latest(s.served, renewed)
	case w.Metadata.Namespace == "kube-node-lease":
		s.observe("node "+name, renewed)
	default:
		s.observe("Lease "+w.Metadata.Namespace+"/"+name, renewed)
		if operatorName.MatchString(name) {
			keepNewer(s.leases, &Lease{w.Metadata, renewed})
		}
	}
}

type wireGroup struct {
	APIVersion string
	Metadata   struct {
		Identity
		CreationTimestamp Time
	}
	Spec struct {
		MinMember        int
		Queue            string
		SchedulingPolicy struct{ Gang struct{ MinCount int } }
	}
	Status struct {
		Phase      string
		Conditions Conditions
	}
}

func (w *wireGroup) keep(s *store) {
	api, _, _ := strings.Cut(w.APIVersion, "/")
	g := &PodGroup{
		Identity: w.Metadata.Identity, API: api, Queue: w.Spec.Queue, Phase: w.Status.Phase, Conditions: w.Status.Conditions,
		MinMember: cmp.Or(w.Spec.MinMember, w.Spec.SchedulingPolicy.Gang.MinCount), Created: w.Metadata.CreationTimestamp.Time,
	}
	s.observe("PodGroup "+g.Namespace+"/"+g.Name, Latest(g.Created, g.Conditions.latest()))
	keepNewer(s.groups, g)
}

type wireWorkload struct {
	APIVersion string
	Metadata   struct {
		Identity
		OwnerReferences []Reference
	}
	Status struct{ Conditions Conditions }
}

func (w *wireWorkload) keep(s *store) {
	if !strings.HasPrefix(w.APIVersion, kueue) { // Kubernetes has a kind of that name too.
		return
	}
	s.cover("Workload", w.Metadata.Namespace)
	for _, owner := range w.Metadata.OwnerReferences {
		if owner.Kind == "TFJob" {
			keepNewer(s.workloads, &Workload{w.Metadata.Identity, w.Status.Conditions, owner.Name, owner.UID})
		}
	}
}

const kueue = "kueue.x-k8s.io"

type wireUsage struct {
	Metadata   struct{ Name, Namespace string }
	Timestamp  Time
	Containers []struct {
		Name  string
		Usage struct{ CPU *amount }
	}
}

// usage is a sample of one pod.
type usage struct {
	at         time.Time
	millicores map[string]int64
}

func (w *wireUsage) keep(s *store) {
	sample := usage{w.Timestamp.Time, map[string]int64{}}
	for _, c := range w.Containers {
		if c.Usage.CPU != nil {
			sample.millicores[c.Name] = c.Usage.CPU.quantity.MilliValue()
		}
	}
	if jobOf(w.Metadata.Name) != "" {
		s.usage[key{w.Metadata.Namespace, w.Metadata.Name}] = sample
	}
}
