package faketf_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// published is a membership file. The tests hand it to each pod separately,
// which is how they make copies lag and skip.
type published struct {
	epoch, generation int
	members           []incarnation
}

type incarnation struct{ index, since int }

func (p published) to(pods ...*replica) {
	var members []string
	for _, m := range p.members {
		members = append(members, fmt.Sprintf(`{"index":%d,"address":%q,"since":%d}`, m.index, address(fmt.Sprint("worker-", m.index)), m.since))
	}
	text := fmt.Sprintf(`{"version":1,"epoch":%d,"generation":%d,"members":[%s]}`, p.epoch, p.generation, strings.Join(members, ","))
	for _, r := range pods {
		must(r, os.WriteFile(filepath.Join(r.root, "next"), []byte(text), 0o644))
		must(r, os.Rename(filepath.Join(r.root, "next"), filepath.Join(r.root, "membership.json")))
	}
}

// member starts the worker of that rank. A joiner's name does not resolve, as it is not ready.
func (j *job) member(role string, p published, rank int) *replica {
	start := j.start
	if role == "joiner" {
		start = j.startNameless
	}
	m := p.members[rank]
	r := start(fmt.Sprint("worker-", m.index), "TFJOBLAB_MEMBERSHIP_FILE=/membership.json", "TFJOBLAB_MEMBER_ROLE="+role,
		fmt.Sprint("TFJOBLAB_MEMBER_SINCE=", m.since), fmt.Sprint("TFJOBLAB_EPOCH=", p.epoch))
	p.to(r)
	return r
}

var (
	one      = published{0, 1, []incarnation{{0, 1}}}
	two      = published{0, 2, []incarnation{{0, 1}, {1, 2}}}
	oneAgain = published{0, 3, []incarnation{{0, 1}}}
	twoAgain = published{0, 4, []incarnation{{0, 1}, {1, 4}}}
	founders = published{0, 1, []incarnation{{0, 1}, {1, 1}}}
)

func stops(who string) faketf.Script {
	return script(faketf.Elastic, gate(who, 4, "a"), gate(who, 8, "b"), gate(who, 12, "c"))
}

func TestElastic_ResizesAtGatesWhileFilesLag(t *testing.T) {
	j := newJob(t, stops(""))
	leader := j.member("founder", one, 0)
	leader.at("a")

	joiner := j.member("joiner", two, 1)
	equal(t, "readiness before the leader's file changes", joiner.waitsFor("the leader to see").Ready, false)
	two.to(leader)
	if s := joiner.at("a"); !s.Ready || s.Version != 1 || s.Step != 4 || s.Value != faketf.ExpectedValue(4) {
		t.Fatalf("the joiner is at %+v", s)
	}
	leader.open("a")
	joiner.open("a")
	equal(t, "the joiner's gradients", joiner.at("b").Gradients, 4)

	oneAgain.to(leader) // the leaver's own copy never changes
	joiner.exits(0, "leaving")
	leader.sees(0)
	leader.open("b")
	leader.at("c")

	twoAgain.to(leader) // this time the leader knows first
	leader.waitsFor("1 of 2")
	joiner = j.member("joiner", twoAgain, 1)
	if s := joiner.at("c"); s.Version != 3 || s.Generation != 4 { // and it skipped a and b
		t.Fatalf("the second joiner is at %+v", s)
	}
	joiner.open("c")
	leader.open("c")
	equal(t, "the resumed step", leader.succeeds().ResumedFrom, 0)
	joiner.exits(0)
}

func TestElastic_JoinersThatStartAsFoundersClash(t *testing.T) {
	for _, leaderKnowsFirst := range []bool{false, true} {
		j := newJob(t, stops("worker-0"))
		leader := j.member("founder", one, 0)
		leader.at("a")
		rival := j.member("founder", two, 1)
		two.to(leader)
		equal(t, "the version that they share by luck", rival.sees(0, 1).Version, 1)
		leader.open("a")
		leader.at("b")
		oneAgain.to(leader)
		rival.exits(0)
		if leaderKnowsFirst {
			twoAgain.to(leader)
			leader.waitsFor("1 of 2")
		}
		j.member("founder", twoAgain, 1).exits(1, "inconsistent update detected")
		leader.exits(1, "inconsistent update detected")
	}
}

func TestElastic_JoinersAloneStartNothing(t *testing.T) {
	s := newJob(t, stops("")).member("joiner", one, 0).waitsFor("worker-0")
	equal(t, "readiness", s.Ready, false)
}

func TestElastic_LeaderSkipsAShrinkAndTheLeaverIsDeleted(t *testing.T) {
	j := newJob(t, script(faketf.Elastic, gate("worker-0", 4, "a")))
	leader, leaver := j.member("founder", founders, 0), j.member("founder", founders, 1)
	leader.at("a")
	oneAgain.to(leaver) // it must stay until the leader lets it go
	leader.inject(gate("worker-0", 8, "b"))
	leader.open("a")
	leader.at("b")
	leaver.kill()
	leader.waitsFor("worker-1")
	joiner := j.member("joiner", twoAgain, 1)
	twoAgain.to(leader)
	equal(t, "the version", joiner.sees(0, 1).Version, 1)
	leader.open("b")
	leader.succeeds()
}

func TestElastic_ADeathBlocksTheRestUntilANewEpoch(t *testing.T) {
	j := newJob(t, script(faketf.Elastic, gate("worker-0", 7, "a")))
	leader, other := j.member("founder", founders, 0), j.member("founder", founders, 1)
	leader.at("a")
	other.kill()
	leader.open("a")
	next := published{1, 2, []incarnation{{0, 2}, {1, 2}}}
	next.to(leader)
	leader.waitsFor("worker-1")
	leader.kill()

	j.script.Faults = nil
	leader, other = j.member("founder", next, 0), j.member("founder", next, 1)
	equal(t, "the resumed step", leader.succeeds().ResumedFrom, 5)
	other.exits(0)
	j.member("founder", next, 1).exits(0)
	j.member("founder", next, 0).succeeds()
}

func TestElastic_ALeaverCanBeSlowOrHung(t *testing.T) {
	three := published{0, 1, []incarnation{{0, 1}, {1, 1}, {2, 1}}}
	j := newJob(t, script(faketf.Elastic, gate("worker-0", faketf.AtEnd, "end"), gate("worker-1", faketf.OnLeave, "bye")))
	leader, slow, hung := j.member("founder", three, 0), j.member("founder", three, 1), j.member("founder", three, 2)
	leader.at("end")
	hung.inject(faketf.Fault{Action: faketf.Hang})
	oneAgain.to(leader)
	leader.sees(0)
	slow.at("bye")
	leader.open("end")
	leader.succeeds()
	hung.in(faketf.Hung)
	slow.open("bye")
	slow.exits(0)
}

func TestElastic_TheLeadPassesToASurvivor(t *testing.T) {
	j := newJob(t, script(faketf.Elastic, gate("worker-0", 7, "a")))
	leader, heir := j.member("founder", founders, 0), j.member("founder", founders, 1)
	leader.at("a")
	published{0, 2, []incarnation{{1, 1}}}.to(leader) // the heir's older copy must not undo it
	leader.exits(0, "leaving")
	heir.succeeds()
}

func TestElastic_AWorkerDroppedBeforeItJoinedExitsZero(t *testing.T) {
	j := newJob(t, stops(""))
	joiner := j.member("joiner", two, 1)
	joiner.waitsFor("worker-0")
	one.to(joiner) // older than the joiner, so it means nothing
	joiner.waitsFor("covers this process")
	oneAgain.to(joiner)
	joiner.exits(0, "leaving")
}
