package v1

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Loss is why a run of a replica ended without success.
type Loss string

// The losses that a replica brings on itself.
const (
	LossFailed    Loss = "Failed"
	LossOOMKilled Loss = "OOMKilled"
	LossEvicted   Loss = "Evicted"
	LossStalled   Loss = "Stalled"
)

// The losses that are the cluster's doing.
const (
	LossPreempted   Loss = "Preempted"
	LossDeleted     Loss = "Deleted"
	LossNodeLost    Loss = "NodeLost"
	LossRejected    Loss = "Rejected"
	LossPeerStopped Loss = "PeerStopped"
)

// Losses lists every loss, the cluster's first.
var Losses = []Loss{
	LossPreempted, LossDeleted, LossNodeLost, LossRejected, LossPeerStopped,
	LossFailed, LossOOMKilled, LossEvicted, LossStalled,
}

// Own reports a loss that the replica may have brought on itself.
func (l Loss) Own() bool {
	return l == LossFailed || l == LossOOMKilled || l == LossEvicted || l == LossStalled
}

// RuleAction is what a failure rule does.
type RuleAction string

// The actions. Ignore retries at no cost, as in batch/v1.
const (
	FailJob    RuleAction = "FailJob"
	Retry      RuleAction = "Retry"
	Ignore     RuleAction = "Ignore"
	RestartAll RuleAction = "RestartAll"
)

// FailureRule takes the place of the restart policy for the losses that it matches.
type FailureRule struct {
	Action RuleAction
	// Limit is how often rules with a limit may have run a replica again for this one to match. Zero is no limit.
	Limit int

	roles   []Role
	codes   []codeRange
	reasons []Loss
}

type codeRange struct{ first, last int }

// Matches takes a rule that names no reason to be about a replica's own failures.
func (r FailureRule) Matches(role Role, loss Loss, exitCode *int32) bool {
	holdsCode := func(c codeRange) bool {
		return exitCode != nil && c.first <= int(*exitCode) && int(*exitCode) <= c.last
	}
	return (r.roles == nil || slices.Contains(r.roles, role)) &&
		(r.codes == nil || slices.ContainsFunc(r.codes, holdsCode)) &&
		(r.reasons == nil && loss.Own() || slices.Contains(r.reasons, loss))
}

// Roles returns the roles that the rule names.
func (r FailureRule) Roles() []Role { return r.roles }

const (
	// maxRules is batch/v1's limit too.
	maxRules = 20
	// MaxRuleLimit is the highest limit that a rule may have.
	MaxRuleLimit = 99
)

func failureRules(to *[]FailureRule) func(string) error {
	return func(text string) error {
		var rules []FailureRule
		for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ';' || c == '\n' }) {
			words := strings.FieldsFunc(line, func(c rune) bool { return c == ' ' || c == '\t' || c == '\r' })
			if len(words) == 0 {
				continue
			}
			if len(rules) == maxRules {
				return fmt.Errorf("must have at most %d rules", maxRules)
			}
			rule, err := parseRule(words)
			if err != nil {
				return fmt.Errorf("rule %d: %w", len(rules)+1, err)
			}
			rules = append(rules, rule)
		}
		*to = rules
		return nil
	}
}

func parseRule(words []string) (rule FailureRule, _ error) {
	if err := oneOf(&rule.Action, FailJob, Retry, Ignore, RestartAll)(words[0]); err != nil {
		return rule, fmt.Errorf("the action %w", err)
	}
	seen := map[string]bool{}
	for _, word := range words[1:] {
		key, values, _ := strings.Cut(word, "=")
		if seen[key] {
			return rule, fmt.Errorf("%s is given twice", key)
		}
		seen[key] = true
		for value := range strings.SplitSeq(values, ",") {
			if err := rule.add(key, value); err != nil {
				return rule, fmt.Errorf("%.40q: %w", word, err)
			}
		}
	}
	return rule, nil
}

var limitPattern = regexp.MustCompile(`^[1-9][0-9]?$`)

func (r *FailureRule) add(key, value string) error {
	switch key {
	case "role":
		role, known := ParseRole(value)
		if !known {
			return fmt.Errorf("a role must be one of %q", Roles)
		}
		r.roles = append(r.roles, role)
	case "reason":
		reasons := slices.DeleteFunc(slices.Clone(Losses), func(l Loss) bool { return l == LossStalled }) // That is for stall-action.
		if !slices.Contains(reasons, Loss(value)) {
			return fmt.Errorf("a reason must be one of %q", reasons)
		}
		r.reasons = append(r.reasons, Loss(value))
	case "exit":
		codes, ok := parseCodes(value)
		if !ok {
			return errors.New("an exit code must be from 1 to 255, or a range such as 128-255")
		}
		r.codes = append(r.codes, codes)
	case "limit":
		if r.Limit != 0 || !limitPattern.MatchString(value) {
			return errors.New("the limit must be one number from 1 to 99")
		}
		r.Limit, _ = strconv.Atoi(value) // It has matched.
	default:
		return errors.New("must begin with role=, exit=, reason= or limit=, and have no space after a comma")
	}
	return nil
}

var codesPattern = regexp.MustCompile(`^([1-9][0-9]{0,2})(?:-([1-9][0-9]{0,2}))?$`)

func parseCodes(text string) (codes codeRange, ok bool) {
	m := codesPattern.FindStringSubmatch(text)
	if m == nil {
		return codes, false
	}
	codes.first, _ = strconv.Atoi(m[1]) // Both have matched.
	codes.last = codes.first
	if m[2] != "" {
		codes.last, _ = strconv.Atoi(m[2])
	}
	return codes, codes.first <= codes.last && codes.last <= 255
}
