package specs

import (
	"github.com/tfjoblab/tfjoblab/conformance/history"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// ending is one way for a job with no chief to finish. Its name is also the job's.
type ending struct {
	name    string
	verdict string
	prepare func(*Scenario, Manifest) Manifest
	trigger func(*Scenario, *Job)
}

// byExit is an ending in which a replica of the changed manifest exits.
func byExit(name, replica string, code int, change func(Manifest) Manifest) ending {
	verdict := history.Failed
	if code == 0 {
		verdict = history.Succeeded
	}
	return ending{
		name: name, verdict: verdict,
		prepare: func(_ *Scenario, m Manifest) Manifest { return change(m) },
		trigger: func(_ *Scenario, job *Job) { job.Replica(replica).Exit(code) },
	}
}

func unchanged(m Manifest) Manifest { return m }

var (
	bySuccess  = byExit("success", "worker-0", 0, unchanged)
	byFailure  = byExit("failure", "worker-0", 1, unchanged)
	byChief    = byExit("chief", "chief-0", 0, Manifest.Chief)
	byServer   = byExit("server", "ps-0", 1, func(m Manifest) Manifest { return m.PS(1) })
	byExitCode = byExit("exit-code", "worker-0", 1, func(m Manifest) Manifest { return m.Restart("Worker", "ExitCode") })
	// With a limit of 0 the first restart is too many, however an operator counts.
	byBackoff  = byExit("backoff", "worker-0", 1, func(m Manifest) Manifest { return m.Restart("Worker", "OnFailure").BackoffLimit(0) })
	byDeadline = ending{"deadline", history.Failed, withDeadline, func(s *Scenario, job *Job) { passDeadline(s, job) }}
)

// endEach runs a copy of the manifest for each ending, and returns the jobs once they have their verdicts.
func endEach(s *Scenario, manifest Manifest, endings ...ending) []*Job {
	jobs := triggerEach(s, manifest, endings...)
	for i, e := range endings {
		jobs[i].Given(Be(e.verdict))
	}
	return jobs
}

// triggerEach is endEach, and waits for no verdict.
func triggerEach(s *Scenario, manifest Manifest, endings ...ending) []*Job {
	var jobs []*Job
	for _, e := range endings {
		jobs = append(jobs, s.Start(e.prepare(s, manifest.Named(e.name))))
	}
	for i, e := range endings {
		e.trigger(s, jobs[i])
	}
	return jobs
}

// unwatched plays events while the operator is down, so that it meets them all at once.
func unwatched(s *Scenario, events func()) {
	s.Operator().Kill()
	events()
	s.Operator().Start()
}

// awaitWitness runs a further job. Watches keep their order, so the operator has then seen every earlier change to a job or a pod.
func awaitWitness(s *Scenario) { s.Start(TFJob().GenerateName("witness-").Workers(1)) }

// awaitGangWitness is awaitWitness where no gang is admitted.
func awaitGangWitness(s *Scenario) { s.Submit(TFJob().GenerateName("witness-").Workers(1)).PodGroup() }

// serveAnotherJob fails unless the operator still starts jobs.
func serveAnotherJob(s *Scenario) {
	s.Submit(TFJob().GenerateName("next-").Workers(1)).Eventually(HaveRunningPods(1), BeRunning())
}
