package record

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// secrets holds the values of the jobs' environment variables, longest first. Summaries have no field for one,
// but an operator or the API server may quote one in a message.
type secrets []string

const (
	// shortestSecret spares values such as "1" and "true", which any message may hold by chance.
	shortestSecret = 8
	hidden         = "[hidden]"
)

var token = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)

// learn takes the values of every list called env, at any depth, so that it also reads an invalid job.
func (s *secrets) learn(data any) {
	switch data := data.(type) {
	case []any:
		for _, item := range data {
			s.learn(item)
		}
	case map[string]any:
		variables, _ := data["env"].([]any)
		for _, variable := range variables {
			fields, _ := variable.(map[string]any)
			if value, _ := fields["value"].(string); len(value) >= shortestSecret && !slices.Contains(*s, value) {
				*s = append(*s, value)
				slices.SortFunc(*s, func(a, b string) int { return len(b) - len(a) })
			}
		}
		for _, value := range data {
			s.learn(value)
		}
	}
}

func (s secrets) hideIn(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	if strings.Contains(text, "eyJ") {
		return token.ReplaceAllString(text, hidden)
	}
	return text
}

// hide returns a copy of a record whose free text is fit for a file.
func (s secrets) hide(r history.Record) history.Record {
	r.Step, r.Panic = s.hideIn(r.Step), s.hideIn(r.Panic)
	if r.Operator != nil {
		r.Operator = new(*r.Operator)
		r.Operator.Detail = s.hideIn(r.Operator.Detail)
	}
	if r.Object != nil && r.Object.Event != nil {
		r.Object = new(*r.Object)
		r.Object.Event = new(*r.Object.Event)
		r.Object.Event.Message = s.hideIn(r.Object.Event.Message)
	}
	if r.Object != nil && r.Object.Job != nil {
		r.Object = new(*r.Object)
		r.Object.Job = new(*r.Object.Job)
		conditions := slices.Clone(r.Object.Job.Status.Conditions)
		for i := range conditions {
			conditions[i].Message = s.hideIn(conditions[i].Message)
		}
		r.Object.Job.Status.Conditions = conditions
	}
	return r
}
