package model

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

const lawful = Rule("")

type example struct {
	title string
	spec  history.JobSpec
	tell  func(*tale)
	want  Rule
}

func diesAndReturns(t *tale, times int) {
	for range times {
		t.wait(1)
		t.exit("worker-0", 1)
		t.replace("worker-0")
	}
}

func TestWhatAnOperatorMustNotDo(t *testing.T) {
	pair, hanging := "worker=Never ps=Never", "chief=OnFailure ps=Never worker=Never"
	for _, c := range []example{
		{"success once the chief is done", spec("chief=Never worker=Never"), func(t *tale) { t.exit("chief-0", 0); t.succeed() }, lawful},
		{"success while the chief runs", spec("chief=Never worker=Never"),
			func(t *tale) { t.exit("worker-0", 0); t.succeed() }, "hung-chief-is-no-success"},
		{"success for worker 1", spec("2worker=Never"), func(t *tale) { t.exit("worker-1", 0); t.succeed() }, "worker0-exit-not-success"},
		{"success before all workers", spec("2worker=Never", waitsForAll),
			func(t *tale) { t.exit("worker-0", 0); t.succeed() }, "all-workers-policy"},
		{"success for a server", spec(pair), func(t *tale) { t.exit("ps-0", 0); t.succeed() }, "ps-and-evaluator-never-decide"},
		{"success from nowhere", spec(pair), (*tale).succeed, "verdict-without-cause"},
		{"success for a drained pod", spec(pair), func(t *tale) { t.drain("worker-0", 0); t.succeed() }, "stopped-pod-taken-as-success"},
		{"success for a pod that ended before its drain", spec(pair),
			func(t *tale) { t.exit("worker-0", 0); t.drain("worker-0", 0); t.succeed() }, lawful},
		{"success for a drained pod beside a lost worker", spec("2worker=Never", dynamic),
			func(t *tale) { t.exit("worker-0", 1); t.drain("worker-1", 0); t.succeed() }, "stopped-pod-taken-as-success"},
		{"success for a shutdown", spec(pair),
			func(t *tale) { t.byKubelet("worker-0", 0, t.actions.Stopped); t.succeed() }, "node-shutdown-taken-as-success"},
		{"success for an eviction", spec(pair),
			func(t *tale) { t.byKubelet("worker-0", 0, t.actions.Evicted); t.succeed() }, "pressure-eviction-taken-as-success"},
		{"success for a removed worker", spec("2worker=Never", dynamic),
			func(t *tale) { t.exit("worker-1", 0); t.scale(1); t.succeed() }, "removed-worker-counts-as-succeeded"},
		{"success once the rest is scaled away", spec("2worker=Never", dynamic, waitsForAll),
			func(t *tale) { t.exit("worker-0", 0); t.scale(1); t.succeed() }, lawful},

		{"failure for a worker beside a chief", spec("chief=Never worker=Never"),
			func(t *tale) { t.exit("worker-0", 1); t.fail() }, lawful},
		{"failure for a code in doubt", spec("worker=ExitCode"), func(t *tale) { t.exit("worker-0", 139); t.fail() }, lawful},
		{"failure for a retryable code", spec("worker=ExitCode"),
			func(t *tale) { t.exit("worker-0", 137); t.fail() }, "exitcode-retry-fails-job"},
		{"failure for a drained pod", spec(pair), func(t *tale) { t.drain("ps-0", 143); t.fail() }, "stopped-pod-fails-job"},
		{"failure for a drain that nobody recorded", spec(pair),
			func(t *tale) { t.drain("ps-0", 143); t.fail(); t.actions = Actions{} }, lawful},
		{"failure after that pod has been replaced", spec(pair), func(t *tale) {
			t.drain("ps-0", 143)
			t.create("ps-0")
			t.fail()
			t.actions = Actions{}
		}, "verdict-without-cause"},
		{"a breach after one that is waived", spec(pair, clean("None")), func(t *tale) {
			t.actions.Waived = map[Rule]bool{"stopped-pod-fails-job": true}
			t.drain("ps-0", 143)
			t.fail()
			t.remove("worker-0")
		}, "clean-policy-none"},
		{"failure for an eviction under Never", spec(pair),
			func(t *tale) { t.byKubelet("ps-0", 143, t.actions.Evicted); t.fail() }, lawful},
		{"failure for a dynamic worker", spec("2worker=Never", dynamic),
			func(t *tale) { t.exit("worker-1", 1); t.fail() }, "dynamic-worker-loss-fails-job"},
		{"failure for a worker that was scaled away", spec("2worker=Never", dynamic),
			func(t *tale) { t.scale(1); t.remove("worker-1"); t.fail() }, "scaling-spares-survivors"},
		{"failure for the pods of a suspension", spec("worker=Never"),
			func(t *tale) { t.suspend(true); t.remove("worker-0"); t.suspend(false); t.fail() }, "suspend-not-supported"},
		{"failure for those that a resumption still finds", spec("worker=Never"),
			func(t *tale) { t.suspend(true); t.suspend(false); t.remove("worker-0"); t.fail() }, "quick-resume-fails-job"},
		{"a late pod for a worker that was scaled away", spec("2worker=Never", dynamic),
			func(t *tale) { t.scale(1); t.replace("worker-1") }, lawful},
		{"pod after pod for it", spec("2worker=Never", dynamic),
			func(t *tale) { t.scale(1); t.replace("worker-1"); t.replace("worker-1"); t.replace("worker-1") }, "scale-in-past-a-gap-wedges-job"},
		{"or for a role that was scaled to nothing", spec("chief=Never worker=Never", dynamic),
			func(t *tale) { t.scale(0); t.replace("worker-0"); t.replace("worker-0"); t.replace("worker-0") }, "zero-replicas-pod-churn"},
		{"failure at the limit", spec("2worker=OnFailure", limit(3)),
			func(t *tale) { t.restart("worker-0", 2); t.restart("worker-1", 1); t.fail() }, lawful},
		{"failure for a retryable code below the limit", spec("worker=ExitCode", limit(3)),
			func(t *tale) { t.exit("worker-0", 137); t.fail() }, "exitcode-retry-fails-job"},
		{"failure below the limit", spec("2worker=OnFailure", limit(3)),
			func(t *tale) { t.restart("worker-0", 2); t.fail() }, "in-place-restarts-reach-backoff-limit"},
		{"failure at a limit of 0 with no restart", spec("worker=OnFailure", limit(0)), (*tale).fail, "verdict-without-cause"},
		{"failure at the deadline", spec(pair, deadline(60)), func(t *tale) { t.wait(60); t.fail() }, lawful},
		{"failure at a deadline that has just been raised", spec(pair, deadline(60)),
			func(t *tale) { t.edit(deadline(600)); t.wait(60); t.fail() }, lawful},
		{"failure at a deadline that was raised before a restart", spec(pair, deadline(60)),
			func(t *tale) { t.edit(deadline(600)); t.elapse(120); t.fail() }, "deadline-never-fires"},
		{"failure a second early", spec(pair, deadline(60)), func(t *tale) { t.wait(59); t.fail() }, "deadline-never-fires"},
		{"failure at a deadline that overflows", spec(pair, deadline(math.MaxInt64)), (*tale).fail, "huge-deadline-fails-at-once"},
		{"failure on time spent suspended", spec(pair, deadline(60)), func(t *tale) {
			t.suspend(true)
			t.say(history.Suspended)
			t.wait(600)
			t.suspend(false)
			t.fail()
		}, "deadline-runs-while-suspended"},
		{"failure after a suspension that went unseen", spec(pair, deadline(60)),
			func(t *tale) { t.wait(600); t.suspend(true); t.suspend(false); t.fail() }, lawful},

		{"a retry of 137", spec("worker=ExitCode"), func(t *tale) { t.exit("worker-0", 137); t.replace("worker-0") }, lawful},
		{"a retry of a server's exit 1", spec("worker=Never ps=ExitCode"),
			func(t *tale) { t.exit("ps-0", 1); t.replace("ps-0") }, "exitcode-range-mismatch"},
		{"two retries after a peer was drained", spec(pair), func(t *tale) { t.drain("ps-0", 143); diesAndReturns(t, 2) }, lawful},
		{"a third", spec(pair), func(t *tale) { t.drain("ps-0", 143); diesAndReturns(t, 3) }, "never-means-no-retry"},
		{"a retry long after", spec(pair),
			func(t *tale) { t.drain("ps-0", 143); t.wait(600); diesAndReturns(t, 1) }, "never-means-no-retry"},
		{"a retry after its own drain", spec(pair),
			func(t *tale) { t.drain("worker-0", 143); t.create("worker-0"); diesAndReturns(t, 1) }, "never-means-no-retry"},
		{"a second run of a chief that hangs", spec(hanging),
			func(t *tale) { t.exit("worker-0", 0); t.wait(600); t.replace("chief-0") }, lawful},
		{"or has only just outlived its worker", spec(hanging),
			func(t *tale) { t.exit("worker-0", 0); t.wait(60); t.replace("chief-0") }, "pod-deleted-without-cause"},
		{"failure for a chief that hangs twice", spec(hanging), func(t *tale) {
			t.exit("worker-0", 0)
			t.wait(600)
			t.replace("chief-0")
			t.wait(600)
			t.fail()
		}, lawful},
		{"failure for one that hangs once", spec(hanging),
			func(t *tale) { t.exit("worker-0", 0); t.wait(3600); t.fail() }, "verdict-without-cause"},
		{"a retry that looks like a clean-up", spec(pair, clean("All")),
			func(t *tale) { t.exit("ps-0", 1); t.replace("ps-0") }, "never-means-no-retry"},
		{"a retry after the clean-up for a limit", spec(pair, clean("All"), limit(0)),
			func(t *tale) { t.exit("ps-0", 1); t.replace("ps-0") }, "limit-failure-lost-with-its-write"},
		{"a second run of a counted success", spec("2worker=Never"), func(t *tale) {
			t.exit("worker-1", 0)
			t.say(history.Running)
			t.drain("worker-1", 0)
			t.create("worker-1")
		}, "finished-worker-rerun-after-gc"},
		{"a second run of a success that went unseen", spec("2worker=Never"),
			func(t *tale) { t.exit("worker-1", 0); t.drain("worker-1", 0); t.create("worker-1") }, lawful},
		{"deleting a healthy pod", spec(pair, clean("All")), func(t *tale) { t.remove("ps-0") }, "pod-deleted-without-cause"},
		{"deleting for a suspension", spec(pair), func(t *tale) { t.suspend(true); t.suspend(false); t.remove("ps-0") }, lawful},
		{"deleting the survivor of a resize", spec("2worker=Never", dynamic),
			func(t *tale) { t.scale(1); t.remove("worker-0") }, "scaling-spares-survivors"},
		{"cleaning up ahead of the verdict", spec(pair, clean("Running")),
			func(t *tale) { t.exit("worker-0", 0); t.remove("ps-0") }, lawful},
		{"cleaning up an ended pod", spec(pair, clean("Running")),
			func(t *tale) { t.exit("worker-0", 0); t.succeed(); t.remove("worker-0") }, "clean-policy-running"},
		{"cleaning up under None", spec(pair), func(t *tale) { t.exit("worker-0", 0); t.succeed(); t.remove("ps-0") }, "clean-policy-none"},
		{"expiry ahead of the verdict", spec(pair, ttl(0), deadline(60)),
			func(t *tale) { t.wait(60); t.showJob(history.Deleted) }, "expired-without-verdict"},
		{"a clean-up for a deadline that overflows", spec(pair, clean("All"), deadline(math.MaxInt64)),
			func(t *tale) { t.remove("ps-0"); t.fail() }, "huge-deadline-fails-at-once"},
		{"that clean-up under None", spec(pair, deadline(math.MaxInt64)),
			func(t *tale) { t.remove("ps-0") }, "huge-deadline-fails-at-once"},
		{"expiry on time", spec(pair, ttl(60)),
			func(t *tale) { t.exit("ps-0", 1); t.fail(); t.wait(60); t.showJob(history.Deleted) }, lawful},
		{"expiry from the start", spec(pair, ttl(60)),
			func(t *tale) { t.wait(60); t.exit("ps-0", 1); t.fail(); t.showJob(history.Deleted) }, "ttl-not-honoured"},
		{"expiry of a running job", spec(pair, ttl(0)), func(t *tale) { t.showJob(history.Deleted) }, "ttl-counts-from-finish"},
		{"disbanding a gang for a retry", spec("worker=ExitCode"), func(t *tale) {
			t.actions.Gang = "volcano"
			t.exit("worker-0", 137)
			t.show(history.Object{Kind: history.PodGroup, Change: history.Deleted})
		}, "podgroup-churn-after-finish"},
		{"a new startTime", spec(pair),
			func(t *tale) { t.wait(1); t.job.Status.StartTime = new(t.now); t.say(history.Running) }, "status-follows-pods"},
		{"anything of a job outside the contract", spec(pair), func(t *tale) { t.job.Spec = nil; t.succeed() }, lawful},
	} {
		t.Run(c.title, func(t *testing.T) {
			story := newTale(c.spec)
			c.tell(story)
			// Watches lag apart, so only the revisions give the order.
			slices.Reverse(story.versions)
			got := history.Breach{}
			if _, breach := Follow(story.versions, story.actions); breach != nil {
				got = *breach
			}
			if Rule(got.Requirement) != c.want {
				t.Errorf("want %q, got %+v", c.want, got)
			}
		})
	}
}

func owed(t *testing.T, story *tale, reading Reading) history.Breach {
	job, breach := Follow(story.versions, story.actions)
	if breach != nil {
		t.Fatalf("the tale itself is unlawful: %+v", breach)
	}
	if debt := job.Owed(story.now, reading); debt != nil {
		return debt.Breach
	}
	return history.Breach{}
}

func TestWhatAnOperatorOwes(t *testing.T) {
	pair := "worker=Never ps=Never"
	counted := func(tell func(*tale)) func(*tale) { return func(t *tale) { tell(t); t.say(history.Running) } }
	for _, c := range []example{
		{"nothing to a running job", spec(pair), func(*tale) {}, lawful},
		{"success for the master", spec("master=Never worker=Never"), func(t *tale) { t.exit("master-0", 0) }, "chief-exit-not-success"},
		{"no success yet, with AllWorkers and a chief", spec("chief=Never worker=Never", waitsForAll),
			counted(func(t *tale) { t.exit("chief-0", 0) }), lawful},
		{"failure for a server", spec(pair), func(t *tale) { t.exit("ps-0", 137) }, "ps-failure-ignored"},
		{"no failure for a worker beside a chief", spec("chief=Never worker=Never"),
			counted(func(t *tale) { t.exit("worker-0", 1) }), lawful},
		{"a count", spec("2worker=Never"), func(t *tale) { t.exit("worker-1", 0) }, "status-follows-pods"},
		{"a retry", spec("worker=ExitCode"), func(t *tale) { t.exit("worker-0", 143) }, "exitcode-retry-fails-job"},
		{"a retry or a failure", spec("worker=ExitCode"), func(t *tale) { t.exit("worker-0", 255) }, "exitcode-range-mismatch"},
		{"a new pod after a drain", spec(pair), func(t *tale) { t.drain("ps-0", 143) }, "missed-pod-deletion"},
		{"a new pod after a shutdown", spec("worker=Never ps=Always"),
			func(t *tale) { t.byKubelet("ps-0", 0, t.actions.Stopped) }, "node-shutdown-strands-replica"},
		{"a Service", spec(pair), func(t *tale) { t.service("ps-0", history.Deleted) }, "deleted-service-comes-back"},
		{"nothing at the limit", spec("worker=OnFailure", limit(2)), func(t *tale) { t.restart("worker-0", 2) }, lawful},
		{"nothing for a sidecar's restart", spec("worker=Never", limit(0)), func(t *tale) { t.restart("worker-0", 1) }, lawful},
		{"failure past the limit", spec("2worker=OnFailure", limit(2)),
			func(t *tale) { t.restart("worker-0", 2); t.restart("worker-1", 1) }, "in-place-restarts-reach-backoff-limit"},
		{"failure past the limit of retries", spec("worker=ExitCode", limit(1)),
			func(t *tale) { t.exit("worker-0", 137); t.replace("worker-0"); t.exit("worker-0", 137) }, "exitcode-ignores-backoff-limit"},
		{"failure for restarts that it has cleaned up", spec("worker=OnFailure", limit(0), clean("All")),
			func(t *tale) { t.restart("worker-0", 1); t.replace("worker-0") }, "limit-failure-lost-with-its-write"},
		{"nothing before the deadline", spec(pair, deadline(60)), func(t *tale) { t.wait(60) }, lawful},
		{"failure after the deadline", spec(pair, deadline(60)), func(t *tale) { t.wait(62) }, "deadline-never-fires"},
		{"a clean-up", spec(pair, clean("Running")), func(t *tale) { t.exit("worker-0", 0); t.succeed() }, "clean-policy-running"},
		{"the Service of a cleaned pod", spec(pair, clean("Running")),
			func(t *tale) { t.exit("worker-0", 0); t.succeed(); t.remove("ps-0") }, "service-outlives-cleaned-pod"},
		{"the Service of a cleaned pod, after a fault", spec(pair, clean("Running")), func(t *tale) {
			t.actions.Faulted = true
			t.exit("worker-0", 0)
			t.succeed()
			t.remove("ps-0")
		}, "failed-service-delete-not-retried"},
		{"no clean-up of an evaluator at work", spec("worker=Never evaluator=Never", clean("Running"), ttl(0)),
			func(t *tale) { t.exit("worker-0", 0); t.succeed(); t.wait(1) }, lawful},
		{"expiry", spec(pair, ttl(60)), func(t *tale) { t.exit("worker-0", 0); t.succeed(); t.wait(61) }, "ttl-not-honoured"},
		{"a suspension", spec(pair), func(t *tale) { t.suspend(true); t.say(history.Suspended) }, "suspend-not-supported"},
		{"the status of a suspension with a TTL", spec("worker=Never", ttl(60)),
			func(t *tale) { t.suspend(true); t.remove("worker-0") }, "suspend-with-ttl"},
		{"no new startTime for a suspension that went unseen", spec(pair),
			func(t *tale) { t.wait(600); t.suspend(true); t.suspend(false) }, lawful},
		{"the removal of a worker beyond a lost one", spec("3worker=Never", dynamic),
			func(t *tale) { t.drain("worker-1", 143); t.scale(1) }, "scale-in-past-a-gap-wedges-job"},
		{"a pod for an index that comes back, though it had finished", spec("2worker=Never", dynamic),
			func(t *tale) { t.exit("worker-1", 0); t.scale(1); t.remove("worker-1"); t.scale(2) }, "scaling-spares-survivors"},
		{"the removal of a worker", spec("2worker=Never", dynamic), func(t *tale) { t.scale(1) }, "scaling-spares-survivors"},
		{"no pod while another finds no room", spec(pair), func(t *tale) {
			t.actions.NoRoom = true
			t.drain("worker-0", 143)
			t.change("ps-0", func(o *history.Object) { o.Pod = &history.PodState{Phase: "Pending"} })
		}, lawful},
		{"a PodGroup", spec(pair), func(t *tale) { t.actions.Gang = "volcano" }, "podgroup-stale-after-resize"},
	} {
		t.Run(c.title, func(t *testing.T) {
			story := newTale(c.spec)
			c.tell(story)
			if got := owed(t, story, Reading{}); Rule(got.Requirement) != c.want {
				t.Errorf("want %q, got %+v", c.want, got)
			}
		})
	}
}

func TestAnOperatorIsHeldToItsOwnReading(t *testing.T) {
	shown := newTale(spec("chief=Never worker=Never"))
	shown.exit("worker-0", 1)
	shown.fail()
	job, _ := Follow(shown.versions, shown.actions)

	for policy, want := range map[string]Rule{tfjob.Never: "failure-ends-only-some-jobs", tfjob.ExitCode: lawful} {
		story := newTale(spec("chief=Never evaluator=" + policy))
		story.exit("evaluator-0", 1)
		story.say(history.Running)
		if got := owed(t, story, Reading{}.With(job)); Rule(got.Requirement) != want {
			t.Errorf("under %s want %q, got %+v", policy, want, got)
		}
	}
}

func TestBothVerdictsCanBeLawful(t *testing.T) {
	story := newTale(spec("chief=Never ps=Never"))
	story.exit("chief-0", 0)
	story.exit("ps-0", 1)
	job, _ := Follow(story.versions, story.actions)

	if !job.maySucceed() || !job.mayFail(story.now) || job.mustEnd(story.now, Reading{}).rule != "chief-exit-not-success" {
		t.Errorf("want it to end either way, as %s", job)
	}
}

func TestEveryRuleIsInTheCatalogueAndTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/contract.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range Rules {
		r, err := requirement.Find(string(rule))
		if err != nil || r.ID != string(rule) {
			t.Errorf("%s is now %q: %v", rule, r.ID, err)
		}
		link := "(requirements.md#" + r.ID + ")"
		if !strings.Contains(string(manual), link) || strings.Contains(string(manual), link+"†") == r.Level.Denies() {
			t.Errorf("docs/contract.md must link to %s, and mark it with † just if it is recommended", r.ID)
		}
	}
}

func TestTheChecksNameJustTheListedRules(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	named := map[Rule]bool{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, quoted := range regexp.MustCompile(`"([a-z0-9]+(?:-[a-z0-9]+){2,})"`).FindAllSubmatch(source, -1) {
			if file != "rules.go" && !strings.HasSuffix(file, "_test.go") {
				named[Rule(quoted[1])] = true
			}
		}
	}
	if got, want := slices.Sorted(maps.Keys(named)), slices.Sorted(slices.Values(Rules)); !slices.Equal(got, want) {
		t.Errorf("the checks name\n%v\nand Rules lists\n%v", got, want)
	}
}

func TestAJobThatAdoptsAPodIsNotJudged(t *testing.T) {
	story := newTale(spec("worker=Never"))
	story.change("worker-0", func(pod *history.Object) { pod.Owner = "" })
	heir := history.Object{Change: history.Added, Kind: history.TFJob, Name: "train", UID: "heir", Job: &history.JobState{Spec: story.job.Spec}}
	story.show(heir)
	story.change("worker-0", func(pod *history.Object) { pod.Owner = "heir" })
	heir.Change, heir.Job = history.Modified, &story.job
	story.show(heir)
	jobs := NewJobs(nil)
	for _, v := range story.versions {
		jobs.Note(history.Record{Time: v.Seen, Object: &v.Object})
	}

	if job, breach := jobs.Follow("heir"); breach != nil || !job.Unjudged {
		t.Errorf("it rightly says Running, and got %+v", breach)
	}
}
