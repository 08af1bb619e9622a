package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega/matchers"
	"github.com/onsi/gomega/types"
)

// Matcher is a Gomega matcher of a Snapshot, so And, Or and Not combine them.
type Matcher = types.GomegaMatcher

// statement is a Matcher whose description reads on from "expected the job to".
type statement struct {
	description string
	check       func(Snapshot) (ok bool, detail string)
}

// Showing makes a matcher whose check may add a detail to what a failure shows of the job.
func Showing(description string, check func(Snapshot) (ok bool, detail string)) Matcher {
	return statement{description, check}
}

// To makes a matcher from a predicate.
func To(description string, holds func(Snapshot) bool) Matcher {
	return Showing(description, func(s Snapshot) (bool, string) { return holds(s), "" })
}

// Have holds a part of the job against a Gomega matcher. A failure shows that part.
func Have[T any](description string, part func(Snapshot) T, want types.GomegaMatcher) Matcher {
	return Showing("have "+description, func(s Snapshot) (bool, string) {
		value := part(s)
		ok, err := want.Match(value)
		return ok && err == nil, "found " + Plain(value)
	})
}

func (m statement) Match(actual any) (bool, error) {
	viewed, isSnapshot := actual.(interface{ snapshot() Snapshot })
	if !isSnapshot {
		return false, fmt.Errorf("%q is said of a job's Snapshot, not of a %T", m.description, actual)
	}
	s := viewed.snapshot()
	ok, detail := m.check(s)
	if s.details != nil && detail != "" && !slices.Contains(*s.details, detail) {
		*s.details = append(*s.details, detail)
	}
	return ok, nil
}

func (m statement) FailureMessage(actual any) string {
	return fmt.Sprintf("the job to %s\n%v", m.description, Plain(actual))
}

func (m statement) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("the job not to %s\n%v", m.description, Plain(actual))
}

// View is embedded in the public package's Snapshot, so that statements can be made about that too.
type View struct{ of Snapshot }

func (s Snapshot) View() View         { return View{s} }
func (s Snapshot) snapshot() Snapshot { return s }
func (v View) snapshot() Snapshot     { return v.of }

// SeenAs returns the job with matchers held against what convert makes of each snapshot.
func (j Job) SeenAs(convert func(Snapshot) any) *Job {
	j.convert = convert
	return &j
}

// Satisfies reports whether a matcher holds.
func (s Snapshot) Satisfies(m Matcher) bool {
	ok, err := m.Match(s)
	return ok && err == nil
}

// unmet words the first of the matchers that does not hold, with the detail of each statement that was tried in it.
func (s Snapshot) unmet(all []Matcher, convert func(Snapshot) any) (expected, seen string, found bool) {
	for _, m := range all {
		if and, ok := m.(*matchers.AndMatcher); ok {
			if expected, seen, found = s.unmet(and.Matchers, convert); found {
				return expected, seen, true
			}
			continue
		}
		s.details = new([]string)
		var actual any = s
		if convert != nil {
			actual = convert(s)
		}
		ok, err := m.Match(actual)
		if err != nil {
			panic(fmt.Errorf("a matcher does not fit a Snapshot: %w", err))
		}
		if !ok {
			return "to " + describe(m, false, actual), strings.Join(append(*s.details, s.String()), "; "), true
		}
	}
	return "", "", false
}

// describe words Gomega's combinators, whose own messages print their parts as Go values.
func describe(m Matcher, negated bool, actual any) string {
	list := func(parts []Matcher, all bool) string {
		var words []string
		for _, part := range parts {
			words = append(words, describe(part, negated, actual))
		}
		if all != negated {
			return strings.Join(words, " and ")
		}
		return strings.Join(words, ", or to ")
	}
	not := ""
	if negated {
		not = "not "
	}
	switch m := m.(type) {
	case *matchers.AndMatcher:
		return list(m.Matchers, true)
	case *matchers.OrMatcher:
		return list(m.Matchers, false)
	case *matchers.NotMatcher:
		return describe(m.Matcher, !negated, actual)
	case statement:
		return not + m.description
	}
	// Another's matcher has a message only for the way in which it last went.
	message := m.FailureMessage
	if ok, _ := m.Match(actual); ok {
		message = m.NegatedFailureMessage
	}
	return "satisfy a matcher (" + plainMessage(message(actual)) + ")"
}
