package specs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var membershipSpecs = []spec{
	survivorsHangAfterScaleDown, leaverHasADeadline, joinerHangsAfterScaleUp, joinerHasADeadline, oneResizeAtATime,
	generationOnlyRises, deathStartsANewEpoch, wipedStatusResetsGeneration, growthPastQuotaEndsTraining,
}

const (
	leaveGrace = "tfjoblab.io/leave-grace"
	joinGrace  = "tfjoblab.io/join-grace"
)

// membership is the file that the operator publishes for an elastic job.
type membership struct {
	Epoch      int `json:"epoch"`
	Generation int `json:"generation"`
	Members    []struct {
		Index int `json:"index"`
	} `json:"members"`
}

// published returns the zero value unless the job has a membership that parses.
func published(s Snapshot) (m membership) {
	for _, configMap := range s.ConfigMaps {
		if json.Unmarshal([]byte(configMap.Data["membership.json"]), &m) == nil {
			return m
		}
	}
	return membership{}
}

// publishMembers holds if the membership lists these workers, in this order.
func publishMembers(indexes ...int) Matcher {
	return Have("published the members "+Plain(indexes), func(s Snapshot) (listed []int) {
		for _, member := range published(s).Members {
			listed = append(listed, member.Index)
		}
		return listed
	}, Equal(indexes))
}

func publishEpoch(epoch int) Matcher {
	return Have(fmt.Sprintf("published epoch %d", epoch), published, HaveField("Epoch", epoch))
}

func publishGeneration(comparator string, generation int) Matcher {
	return Have(fmt.Sprintf("published a generation %s %d", comparator, generation), published,
		HaveField("Generation", BeNumerically(comparator, generation)))
}

// startAs holds if a worker's pod is told that it is a "founder" or a "joiner".
func startAs(replica, role string) Matcher {
	return Have("started "+replica+" as a "+role, func(s Snapshot) string {
		told, _ := s.Env(replica, "TFJOBLAB_MEMBER_ROLE")
		return told
	}, Equal(role))
}

// startGroup returns once n founders have trained together up to worker 0's gate "0".
func startGroup(s *Scenario, manifest Manifest, n int) *Job {
	job := s.Start(manifest.Workers(n))
	job.Given(job.Replica("worker-0").AtGate("0"), haveMembers(job, n))
	return job
}

// finishTraining lets a group that waits at the gate "0" go on to the end.
func finishTraining(job *Job) {
	job.Replica("worker-0").Open("0")
	job.Eventually(BeSucceeded(), HaveTrained("worker-0", steps))
}

var slowToLeave = faketf.Fault{Step: new(faketf.OnLeave), Action: faketf.Gate, Gate: "leave"}

var survivorsHangAfterScaleDown = spec{id: "survivors-hang-after-scale-down", body: func(s *Scenario) {
	job := startGroup(s, elastic(1).Faults(slowToLeave).Restart(EveryRole, "OnFailure"), 2)
	leaver := job.Replica("worker-1")

	job.Scale("Worker", 1)
	job.Eventually(haveMembers(job, 1), leaver.AtGate("leave"))
	job.Consistently(HaveRunning("worker-1"))

	// One worker is wanted and one now exits 0, but that is no success.
	leaver.Open("leave")
	job.EventuallyUnfinished(HavePods("worker-0"), HaveServices("worker-0"))
	finishTraining(job)
	job.Expect(HaveIncarnations("worker-0", 1), HaveIncarnations("worker-1", 1))
}}

var leaverHasADeadline = spec{id: "leaver-has-a-deadline", body: func(s *Scenario) {
	job := startGroup(s, elastic(1).Faults(slowToLeave).Annotate(leaveGrace, "2s"), 2)

	job.Scale("Worker", 1)

	job.EventuallyUnfinished(HavePods("worker-0"), Not(HaveProcess("worker-1")))
	finishTraining(job)
	job.Expect(HaveIncarnations("worker-0", 1))
}}

var joinerHangsAfterScaleUp = spec{id: "joiner-hangs-after-scale-up", body: func(s *Scenario) {
	job := startGroup(s, elastic(1), 1)
	inStep := func(state faketf.State) bool { return state.Version == 1 && slices.Equal(state.Members, []int{0, 1}) }

	job.Scale("Worker", 2)

	job.EventuallyUnfinished(startAs("worker-1", "joiner"), publishMembers(0, 1))
	for _, replica := range []string{"worker-0", "worker-1"} {
		job.EventuallyUnfinished(job.Replica(replica).Reach("at version 1 with the members 0 and 1", inStep))
	}
	finishTraining(job)
	job.Expect(HaveIncarnations("worker-0", 1))
}}

var joinerHasADeadline = spec{id: "joiner-has-a-deadline", body: func(s *Scenario) {
	neverJoins := faketf.Fault{Index: new(1), Attempt: new(0), Action: faketf.Hang}
	job := startGroup(s, elastic(1).Faults(neverJoins).Restart(EveryRole, "OnFailure").Annotate(joinGrace, "1h"), 1)
	epoch := published(job.Snapshot()).Epoch
	job.Scale("Worker", 2)
	job.Given(job.Replica("worker-1").Reach("hung", func(state faketf.State) bool { return state.Phase == faketf.Hung }))

	job.Set("3s", "metadata", "annotations", joinGrace)

	job.EventuallyUnfinished(publishEpoch(epoch+1), HaveReplaced("worker-0"), HaveReplaced("worker-1"), haveMembers(job, 2))
	finishTraining(job)
}}

var oneResizeAtATime = spec{id: "one-resize-at-a-time", body: func(s *Scenario) {
	job := startGroup(s, elastic(1), 1)
	release := s.HoldPods("worker-1")
	job.Scale("Worker", 2)
	job.Given(publishMembers(0, 1), HavePods("worker-0", "worker-1"))

	job.Scale("Worker", 3)
	awaitWitness(s)
	job.Consistently(publishMembers(0, 1), HavePods("worker-0", "worker-1"))

	release()
	job.EventuallyUnfinished(publishMembers(0, 1, 2), haveMembers(job, 3), HaveIncarnations("worker-0", 1))
	finishTraining(job)
}}

var generationOnlyRises = spec{id: "generation-only-rises", body: func(s *Scenario) {
	job := startGroup(s, elastic(1), 2)

	for _, members := range [][]int{{0}, {0, 1}} {
		before := published(job.Snapshot()).Generation
		// Neither the operator's memory nor the file may be the only record.
		s.Operator().Kill()
		s.Do("delete the membership", func(ctx context.Context, api client.Client) error {
			return api.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: job.Name + "-membership"}})
		})
		job.Scale("Worker", len(members))
		s.Operator().Start()

		job.EventuallyUnfinished(publishMembers(members...), publishGeneration(">", before))
		job.EventuallyUnfinished(haveMembers(job, len(members)), HavePods([]string{"worker-0", "worker-1"}[:len(members)]...))
	}

	job.Expect(startAs("worker-1", "joiner"), HaveIncarnations("worker-0", 1))
	finishTraining(job)
}}

var deathStartsANewEpoch = spec{id: "death-starts-a-new-epoch", body: func(s *Scenario) {
	job := startGroup(s, elastic(1).Restart(EveryRole, "OnFailure"), 2)
	before := published(job.Snapshot())
	policy := job.Replica("worker-1").Pod().Spec.RestartPolicy
	Expect(policy).To(Equal(corev1.RestartPolicyNever), "no restart in place, which would reuse the dead member's identity")

	job.Replica("worker-1").OOMKill()

	job.EventuallyUnfinished(HaveReplaced("worker-0"), HaveReplaced("worker-1"))
	job.Expect(publishEpoch(before.Epoch+1), publishGeneration(">", before.Generation),
		startAs("worker-0", "founder"), startAs("worker-1", "founder"))
	job.EventuallyUnfinished(haveMembers(job, 2), resumeFrom(job, steps/2))
	finishTraining(job)
}}

// resumeFrom holds if worker 0 took up training from the checkpoint of that step.
func resumeFrom(job *Job, step int) Matcher {
	return job.Replica("worker-0").Reach(fmt.Sprintf("resumed from step %d", step), func(state faketf.State) bool {
		return state.ResumedFrom == step
	})
}

var wipedStatusResetsGeneration = spec{id: "wiped-status-resets-generation", body: func(s *Scenario) {
	job := startGroup(s, elastic(1), 1)
	job.Scale("Worker", 2)
	job.Given(haveMembers(job, 2), HaveActive(2))
	before := published(job.Snapshot()).Generation

	job.PatchStatus("wipe the status", `[{"op":"replace","path":"/status","value":{}}]`)

	job.EventuallyUnfinished(BeRunning())
	job.Consistently(publishGeneration(">=", before), HaveIncarnations("worker-0", 1))
	finishTraining(job)
}}

var growthPastQuotaEndsTraining = spec{id: "growth-past-quota-ends-training", body: func(s *Scenario) {
	job := startGroup(s, elastic(1).Annotate(joinGrace, "0s"), 1)
	refusal := s.Refuse(Calls{Verb: "create", Resource: "pods"}, overQuota("pods", "train-worker-1"), UntilLifted)

	job.Scale("Worker", 2)

	refusal.Await()
	job.Consistently(keepItsFirstPod("worker-0"), publishMembers(0))
	job.Set("1h", "metadata", "annotations", joinGrace)
	refusal.Lift()
	job.EventuallyUnfinished(haveMembers(job, 2), HaveIncarnations("worker-0", 1))
	finishTraining(job)
}}
