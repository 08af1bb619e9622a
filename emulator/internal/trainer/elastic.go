package trainer

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// Elastic trains in a group that the operator resizes. Versions work as in KungFu.
func Elastic(h Host, o Options) error {
	t, err := newTask(h, o)
	switch {
	case err != nil:
		return err
	case t.Task.Type == tfconfig.Evaluator:
		return t.evaluate()
	case o.MembershipFile == "":
		return errors.New("TFJOBLAB_MEMBERSHIP_FILE is not set; an elastic worker needs an operator that publishes a membership")
	}
	role := os.Getenv("TFJOBLAB_MEMBER_ROLE")
	if role != "founder" && role != "joiner" {
		return fmt.Errorf("TFJOBLAB_MEMBER_ROLE is %q; it must be founder or joiner", role)
	}
	file := &membershipFile{path: o.MembershipFile}
	if file.since, err = numberFromEnv("TFJOBLAB_MEMBER_SINCE"); err != nil {
		return err
	}
	if file.epoch, err = numberFromEnv("TFJOBLAB_EPOCH"); err != nil {
		return err
	}

	var published membership
	t.await(Waiting, func() (err error) {
		published, err = file.read()
		return err
	})
	at := slices.IndexFunc(published.Members, func(m member) bool { return m.Index == o.Index && m.Since == file.since })
	if at < 0 {
		return t.leave()
	}
	g := newGroup(t, published.Members[at])
	g.file, g.epoch, g.joiner = file, file.epoch, role == "joiner"
	return g.run()
}

func numberFromEnv(name string) (int, error) {
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		return 0, fmt.Errorf("%s is %q; it must be a number", name, os.Getenv(name))
	}
	return n, nil
}

// seekGroup is one try of a worker that belongs to no group yet.
func (g *group) seekGroup() error {
	published, err := g.file.read()
	if err != nil {
		g.blockedBy(Waiting, err)
		return nil
	}
	last, err := g.latest()
	if err != nil {
		return err
	}
	// A founder takes those that were added with it for the whole job. If the
	// job is in fact running already, that makes it a rival at version 0.
	founders := slices.DeleteFunc(slices.Clone(published.Members), func(m member) bool { return m.Since != g.self.Since })
	switch {
	case !slices.Contains(published.Members, g.self):
		g.change(func() { g.view = &view{} }) // dropped before anyone counted on it
		return nil
	case !g.joiner && founders[0] == g.self:
		return g.found(view{Generation: g.self.Since, Members: founders})
	case last.Step >= g.Steps:
		g.change(func() { g.model, g.finished = last, true }) // too late: the group has gone
		return nil
	}
	if _, err = g.knock(published.Members[0]); err == nil {
		err = errors.New("the leader to see the new membership")
	}
	g.blockedBy(Waiting, err)
	return nil
}

// resized returns the view that follows from the leader's copy of the file.
// The version counts adopted changes, so it is not the generation.
func (g *group) resized(current view) view {
	published, err := g.file.read()
	if err != nil || published.Generation < current.Generation {
		return current // KungFu ignores an unreadable or older file too
	}
	next := view{Version: current.Version, Generation: published.Generation, Members: published.Members}
	if !slices.Equal(next.Members, current.Members) {
		next.Version++
	}
	return next
}

// remember is the check that fails when two groups count versions apart. It expects mu to be held.
func (g *group) remember(v view) error {
	if known, seen := g.seen[v.Version]; seen && !slices.Equal(known, v.Members) {
		return fmt.Errorf("inconsistent update detected: version %d was %v and is now announced as %v", v.Version, known, v.Members)
	}
	g.seen[v.Version] = v.Members
	return nil
}

func (t *task) leave() error {
	t.Logf("leaving: no longer a member")
	t.Leave()
	Pass(t)
	return nil
}
