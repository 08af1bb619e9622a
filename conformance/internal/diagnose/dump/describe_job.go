package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// outline is the description of a custom resource, read as far as it is like a job.
type outline struct {
	Job
	// other holds the first value of each key that a job does not have.
	other                  map[string]string
	hasSpec, reachesEvents bool

	section, role string
	// fields are those that the last condition has.
	fields []string
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // What is no number counts as none.
	return n
}

func optional(text string) *int64 {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return &n
	}
	return nil
}

func parseTime(text string) Time {
	for _, layout := range []string{time.RFC3339, time.RFC1123Z} {
		if t, err := time.Parse(layout, text); err == nil {
			return Time{t.UTC()}
		}
	}
	return Time{}
}

var (
	passedOver = []string{"template", "managedfields", "ownerreferences", "schedulingpolicy", "annotations", "podsets"}
	sections   = []string{
		"metadata", "spec", "status", "conditions", "tfreplicaspecs", "replicastatuses", "tfreplicastatuses", "finalizers",
	}
	queueLabel = regexp.MustCompile(`kueue\.x-k8s\.io/queue-name(?:=|: +"?)([\w.-]+)`)
)

func readOutline(entries []entry) *outline {
	o, below := &outline{other: map[string]string{}}, -1
	if len(entries) > 0 && entries[0].startsCondition() {
		o.section = "conditions"
	}
	for _, e := range entries {
		if below >= 0 && e.indent > below {
			continue
		}
		if m := queueLabel.FindStringSubmatch(e.text); m != nil {
			o.Metadata.Labels.Queue = m[1]
		}
		below = -1
		switch {
		case slices.Contains(passedOver, e.key):
			below = e.indent
		case slices.Contains(sections, e.key) && e.value == "":
			o.section, o.fields, o.hasSpec = e.key, nil, o.hasSpec || e.key == "spec"
		case e.key == "events":
			o.section, o.reachesEvents = "", true
		case o.section == "finalizers" && e.key == "":
			o.Metadata.Finalizers = append(o.Metadata.Finalizers, strings.TrimPrefix(e.text, "- "))
		case !o.takeField(e) && !o.takeRole(e) && !o.takeCondition(e):
			o.other[e.key] = cmp.Or(o.other[e.key], e.value)
		}
	}
	return o
}

func (o *outline) takeField(e entry) bool {
	meta, policy, status := &o.Metadata, &o.Spec.Policy, &o.Status
	words := map[string]*string{
		"namespace": &meta.Namespace, "uid": &meta.UID, "generatename": &meta.GenerateName,
		"cleanpodpolicy": &policy.CleanPodPolicy, "managedby": &policy.ManagedBy, "successpolicy": &o.Spec.SuccessPolicy,
	}
	if o.section == "" || o.section == "metadata" {
		words["name"] = &meta.Name
	}
	times := map[string]*Time{
		"creationtimestamp": &meta.CreationTimestamp, "deletiontimestamp": &meta.DeletionTimestamp,
		"starttime": &status.StartTime, "completiontime": &status.CompletionTime, "lastreconciletime": &status.LastReconcileTime,
	}
	limits := map[string]**int64{
		"ttlsecondsafterfinished": &policy.TTL, "activedeadlineseconds": &policy.Deadline, "backofflimit": &policy.BackoffLimit,
	}
	switch {
	case words[e.key] != nil:
		*words[e.key] = cmp.Or(*words[e.key], e.value)
	case times[e.key] != nil:
		*times[e.key] = cmp.Or(*times[e.key], parseTime(e.value))
	case limits[e.key] != nil:
		*limits[e.key] = cmp.Or(*limits[e.key], optional(e.value))
	case e.key == "suspend":
		policy.Suspend = e.value == "true"
	case e.key == "enabledynamicworker":
		o.Spec.EnableDynamicWorker = e.value == "true"
	case e.key == "generation":
		meta.Generation = int64(number(e.value))
	default:
		return false
	}
	return true
}

func (o *outline) takeRole(e entry) bool {
	// With no indentation, a template's own keys seem to end the list of roles.
	inSpec := o.section == "tfreplicaspecs" || o.Spec.Roles != nil && (o.section == "spec" || o.section == "metadata")
	inStatus := strings.HasSuffix(o.section, "replicastatuses")
	if tfjob.RoleKeys[e.key] != "" {
		o.role = tfjob.RoleKeys[e.key]
	} else if o.role == "" || !slices.Contains([]string{"replicas", "restartpolicy", "active", "succeeded", "failed", "selector"}, e.key) {
		return false
	}
	role, counts := o.Spec.Roles[o.role], o.Status.ReplicaStatuses[o.role]
	switch e.key {
	case "replicas":
		role.Replicas = new(number(e.value))
	case "restartpolicy":
		role.RestartPolicy = cmp.Or(role.RestartPolicy, e.value)
	case "active":
		counts.Active = number(e.value)
	case "succeeded":
		counts.Succeeded = number(e.value)
	case "failed":
		counts.Failed = number(e.value)
	case "selector":
		counts.Selector = e.value
	}
	if inSpec {
		o.Spec.Roles = with(o.Spec.Roles, o.role, role)
	} else if inStatus {
		o.Status.ReplicaStatuses = with(o.Status.ReplicaStatuses, o.role, counts)
	}
	return true
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// takeCondition starts a new one when a field comes again, since a description does not mark the items of a list.
func (o *outline) takeCondition(e entry) bool {
	all := &o.Status.Conditions
	switch known := slices.Contains([]string{"type", "status", "reason", "message", "lasttransitiontime", "lastupdatetime"}, e.key); {
	case o.section != "conditions":
		return false
	case !known && strings.Trim(e.text, "{}[], ") != "" && len(o.fields) > 0 && o.fields[len(o.fields)-1] == "message":
		if c := &(*all)[len(*all)-1]; len(c.Message) < longestMessage {
			c.Message += "\n" + e.text
		}
		return true
	case !known:
		return false
	case len(o.fields) == 0 || slices.Contains(o.fields, e.key):
		*all, o.fields = append(*all, Condition{}), nil
	}
	o.fields = append(o.fields, e.key)
	switch c := &(*all)[len(*all)-1]; e.key {
	case "type":
		c.Type = e.value
	case "status":
		c.Status = e.value
	case "reason":
		c.Reason = e.value
	case "message":
		c.Message = e.value
	case "lasttransitiontime":
		c.LastTransitionTime = parseTime(e.value)
	case "lastupdatetime":
		c.LastUpdateTime = parseTime(e.value)
	}
	return true
}
