package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// splitFlags sets apart what follows "--", which is for certify.
func splitFlags(args []string) (names, flags []string) {
	if i := slices.Index(args, "--"); i >= 0 {
		return args[:i], args[i+1:]
	}
	return args, nil
}

// checkFaulty tries the mutants that are named, those of the requirements that are, or all.
// A round gives each requirement one of its mutants.
func checkFaulty(ctx context.Context, s suite, args []string) error {
	requirements, flags := splitFlags(args)
	waiting := map[string][]string{}
	tried := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(variants)) {
		for _, id := range variants[name].caughtBy {
			if len(requirements) == 0 || slices.Contains(requirements, id) || slices.Contains(requirements, name) {
				waiting[id], tried[name] = append(waiting[id], name), true
			}
		}
	}
	for _, id := range requirements {
		if waiting[id] == nil && !tried[id] {
			return fmt.Errorf("no mutant names %s", id)
		}
	}

	covered, survivors := len(waiting), 0
	for round := 1; len(waiting) > 0; round++ {
		ids := slices.Sorted(maps.Keys(waiting))
		// Those that take something out of the manifests wait until the others are done.
		takesAway := func(id string) bool { return amendments[waiting[id][0]].takesAway() }
		if others := slices.DeleteFunc(slices.Clone(ids), takesAway); len(others) > 0 {
			ids = others
		}
		var cast []string
		for _, id := range ids {
			cast = append(cast, id+"="+waiting[id][0])
		}
		fmt.Fprintf(s.log, "Round %d: %d requirements\n", round, len(ids))
		focused := append([]string{"--focus", strings.Join(ids, ",")}, flags...)
		results, err := s.certify(ctx, fmt.Sprint(round), strings.Join(cast, " "), focused...)
		if err != nil {
			return err
		}
		for _, r := range results {
			if !slices.Contains(ids, r.ID) { // The flags may add to the focus.
				continue
			}
			name := waiting[r.ID][0]
			if why := whyNotCaught(r); why != "" {
				survivors++
				fmt.Fprintf(s.log, "  %-45s MISSES  %s: %s\n", r.ID, name, why)
			} else {
				fmt.Fprintf(s.log, "  %-45s catches %s\n", r.ID, name)
			}
			if waiting[r.ID] = waiting[r.ID][1:]; len(waiting[r.ID]) == 0 {
				delete(waiting, r.ID)
			}
		}
	}
	fmt.Fprintf(s.log, "%d mutants against %d requirements, %d misses\n", len(tried), covered, survivors)
	if survivors > 0 {
		return fmt.Errorf("a mutant survived; the evidence is in %s", s.out)
	}
	return nil
}

// whyNotCaught is empty only for a failure on the spec's own assertion, in its own history.
func whyNotCaught(r result) string {
	switch {
	case r.Outcome == "blocked" && strings.HasPrefix(r.ID, "table-of-"): // A table reports the rule that one of its own rows broke.
	case r.Outcome != "failed" || r.Failure.Precondition:
		return strings.TrimSpace(r.Outcome + " " + r.Message)
	case !strings.HasPrefix(r.Failure.History, "specs/"+r.ID+"/"):
		return "it failed only in " + r.Failure.History
	}
	return ""
}

// checkHarmless runs the whole suite on the variants named, or on all.
func checkHarmless(ctx context.Context, s suite, args []string) error {
	names, flags := splitFlags(args)
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(variants)), func(name string) bool { return variants[name].caughtBy != nil })
	if len(names) == 0 {
		names = known
	}
	accused := 0
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the harmless variants are %v, and not %s", known, name)
		}
		results, err := s.certify(ctx, name, "*="+name, flags...)
		if err != nil {
			return err
		}
		wrong := slices.DeleteFunc(slices.Clone(results), variants[name].deserves)
		fmt.Fprintf(s.log, "%s gets the right verdict in %d of %d\n", name, len(results)-len(wrong), len(results))
		for _, r := range wrong {
			fmt.Fprintf(s.log, "  %s %s: %s\n", r.ID, r.Outcome, r.Message)
		}
		accused += len(wrong)
	}
	if accused > 0 {
		return fmt.Errorf("a harmless variant did not pass; the evidence is in %s", s.out)
	}
	return nil
}

// exploreHarmless is checkHarmless with generated scenarios in place of the specs.
func exploreHarmless(ctx context.Context, s suite, args []string) error {
	s.command = "explore"
	return checkHarmless(ctx, s, args)
}

// deserves reports whether a harmless variant has passed, or has failed only advice that it declines.
func (v variant) deserves(r result) bool {
	if slices.Contains(v.declines, r.ID) {
		return r.Outcome == "failed" && r.Level == "recommended"
	}
	return r.Outcome == "passed"
}
