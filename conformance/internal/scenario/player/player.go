// Package player plays scenario files against an operator, many at once, and has the model judge each.
//
// A story takes its next step once the operator owes its job nothing and the cluster has done its part.
// So a sound operator is never waited for longer than it needs, and a faulty one is told which debt it left.
package player

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/action"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob/builder"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Outcome is what became of one script.
type Outcome struct {
	// Jobs holds the names of its job and of that one's neighbours.
	Jobs []string
	// Breaches holds the rules that were broken. One with no Requirement is an expect step that was not met.
	Breaches []history.Breach
	// Waived is the rule of a breach after which the script went on. CutShort says that it then came to one that is not
	// tolerated. That is not among the breaches, since it may be a consequence.
	Waived   string
	CutShort bool
	// Taken holds the steps that were played, with the outages that other scripts caused. Notes says why others were not.
	Taken []script.Step
	Notes []string
	// UnexplainedSkip is the first note for which no choice of the operator accounts, such as to end the job or to refuse an edit.
	UnexplainedSkip string
	// Dropped lists the fields of the job that the API server did not store. The model goes by what it did.
	Dropped []string
	// State is the job's last lifecycle condition, or script.Gone.
	State string
	// Problem says why the script could not be played, through no fault of the operator.
	Problem string
	// Stuck names a pod that the cluster did not get to start or to go, for which the model blames nobody.
	Stuck string
	// Unfired names an API fault or a crash that no request set off.
	Unfired string
	// Over says that the script was played as far as it goes.
	Over bool
}

// Needs returns the features that a target must claim to play a script.
func Needs(s script.Scenario) (features []requirement.Profile) {
	if s.Gang != "" {
		features = append(features, requirement.Profile(s.Gang))
	}
	manifest := s.Manifest()
	if manifest.Spec.Run.Suspend || slices.ContainsFunc(s.Steps, func(step script.Step) bool { return step.Suspend != nil }) {
		features = append(features, requirement.Suspend)
	}
	if manifest.Spec.DynamicWorkers {
		features = append(features, requirement.DynamicWorkers)
	}
	return features
}

// CanPlay reports whether a scenario's site has all that a script asks for.
func CanPlay(s *scenario.Scenario, row script.Scenario) bool {
	if !s.Has(site.NodeFaults) {
		// A kubelet needs the images, the volumes and the node that a template names.
		for _, role := range row.Manifest().Spec.Roles {
			if !reflect.DeepEqual(role.Template, plainTemplate) {
				return false
			}
		}
	}
	return (!row.Mesh || s.Has(site.ProxyFaults)) && !slices.ContainsFunc(row.Steps, func(step script.Step) bool {
		how, stops := action.InFiles[step.Verb()]
		editsTemplate := false
		if step.Edit != nil {
			_, editsTemplate, _ = unstructured.NestedFieldNoCopy(*step.Edit, "spec", "tfReplicaSpecs")
		}
		// An operator that is shared starts when its turn comes, which no timer waits for.
		return (stops && action.NeedsNode(how) || editsTemplate) && !s.Has(site.NodeFaults) ||
			(step.APIFault != nil || step.CrashOperator != nil || step.HoldWatch != nil) && !s.Has(site.ProxyFaults) ||
			step.StartOperator != nil && step.StartOperator.TimeLeft != nil && !s.Has(site.OwnOperator)
	})
}

var plainTemplate = corev1.PodTemplateSpec{
	Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: tfjob.MainContainer, Image: site.Image}}},
}

type player struct {
	*scenario.Scenario
	tracker *scenario.Tracker
	actions *action.Cluster
	stories []*story
	// outage is nil while the operator sees all that happens.
	outage *outage
	// played is the tracker's clock when a story last had something to do or to wait for.
	played time.Duration
	// stopped holds the UIDs of the pods that a step stopped. The node reads it.
	stopped   sync.Map
	provided  map[string]bool
	tolerates func(rule string) bool
}

const (
	// mostAtOnce keeps a large table from arriving as one burst, and mostOnKubelets does so where pods are slow to start.
	mostAtOnce, mostOnKubelets = 30, 4
	// confirmation is how long a kubelet takes to remove a pod that the cluster stopped. It passes into the next second, as on a real node.
	confirmation = 1100 * time.Millisecond
)

// Play is the whole body of a scenario. The scripts must all ask for the same gang scheduler.
// It fills in an outcome for each as it goes, so that they survive the end of the scenario by a panic.
// A script ends at its first breach, unless the caller tolerates that rule.
func Play(s *scenario.Scenario, scripts []script.Scenario, outcomes []Outcome, tolerates func(rule string) bool) {
	if gang := scripts[0].Gang; gang != "" {
		s.Use(scenario.Mode(requirement.Profile(gang)))
	}
	s.Need(site.Disturbance)
	s.Use(scenario.NoProcesses(), scenario.StandIns())
	p := &player{Scenario: s, tracker: s.Track(), actions: s.Actions(), provided: map[string]bool{}, tolerates: tolerates}
	if node := p.actions.Node; node != nil {
		node.DelayConfirmation(func(pod *corev1.Pod) time.Duration {
			if _, stopped := p.stopped.Load(pod.UID); stopped {
				return confirmation
			}
			return 0
		})
	}
	if meshed := p.makeStories(scripts, outcomes); len(meshed) > 0 {
		s.InjectSidecars(meshed...)
	}
	for !p.turn() {
		p.tracker.Pause()
	}
	p.tracker.Sync()
	p.follow()
	for _, breach := range p.Breaches() {
		for _, story := range p.stories {
			if slices.Contains(story.uids, breach.Job) {
				story.outcome.Breaches = append(story.outcome.Breaches, breach)
			}
		}
	}
	for _, story := range p.stories {
		story.conclude()
	}
}

// turn moves each story on as far as it can go, and reports whether all are over.
func (p *player) turn() (over bool) {
	p.follow()
	p.shareCrashes()
	var overdue []*story
	busy, most := 0, mostAtOnce
	if !p.Has(site.PromptNode) {
		most = mostOnKubelets
	}
	for _, story := range p.stories {
		if story.uid == "" && busy >= most && !story.isNeighbour {
			continue
		}
		if story.advance(p) {
			overdue = append(overdue, story)
		}
		if story.state == playing {
			busy++
		}
	}
	if len(overdue) > 0 {
		p.tracker.RuleOutOthers()
		p.tracker.Sync() // Our own view may be what lags.
		p.follow()
		for _, story := range overdue {
			story.giveUp(p)
		}
	}

	// The operator serves every story, so an outage begins and ends only when all of them are ready for that.
	switch {
	case p.any(playing):
		p.played = p.tracker.Now
	case p.outage != nil:
		p.endOutage()
	case p.any(awaitingOutage):
		p.beginOutage()
	default:
		return p.tracker.Now-p.tracker.Changed >= p.Timeouts.Quiet || p.tracker.Now-p.played >= p.Timeouts.Act
	}
	return false
}

func (p *player) any(wanted state) bool {
	return slices.ContainsFunc(p.stories, func(s *story) bool { return s.state == wanted })
}

// follow brings each story's job up to the history, and ends those in which the operator has done wrong.
func (p *player) follow() {
	for suspects := p.catchUp(); len(suspects) > 0; suspects = p.catchUp() {
		// Watches lag apart, so the cause of a change may not have arrived yet.
		p.tracker.Sync()
		p.catchUp()
		for story, first := range suspects {
			if b := story.suspicion; b != nil && b.At.Equal(first) {
				story.fail(p, *b)
			}
		}
	}
}

func (p *player) catchUp() (suspects map[*story]time.Time) {
	p.tracker.Update()
	suspects = map[*story]time.Time{}
	for _, story := range p.stories {
		if story.state == ended || story.uid == "" {
			continue
		}
		story.job, story.suspicion = p.tracker.Follow(story.uid)
		if story.suspicion != nil {
			suspects[story] = story.suspicion.At
		}
	}
	return suspects
}

// makeStories makes a story of each script, and of each neighbour. It returns the names of the jobs that are in the mesh.
func (p *player) makeStories(scripts []script.Scenario, outcomes []Outcome) (meshed []string) {
	taken := map[string]bool{}
	add := func(s script.Scenario, outcome *Outcome, name string) *story {
		for n, wanted := 2, name; taken[name] && name != ""; n++ {
			name = fmt.Sprintf("%s-%d", wanted, n)
		}
		taken[name] = true
		story := &story{script: s, name: name, outcome: outcome, horizon: horizon}
		p.stories = append(p.stories, story)
		return story
	}
	for i, s := range scripts {
		name := s.Manifest().Metadata.Name
		if s.Mesh && name == "" {
			name = s.Manifest().Metadata.GenerateName + "mesh" // The webhook must know it beforehand.
		}
		host := add(s, &outcomes[i], name)
		beside := func(other script.Scenario, suffix string) {
			neighbour := add(other, host.outcome, cmp.Or(host.name[:min(len(host.name), 45)], "job")+suffix)
			neighbour.isNeighbour, host.neighbours = true, append(host.neighbours, neighbour)
		}
		if s.Neighbours {
			beside(neighbourOf(s), "-v2")
		}
		if s.Twin {
			beside(script.Scenario{Gang: s.Gang, Job: s.Job, File: s.File}, "-b")
		}
		if s.Mesh {
			meshed = append(meshed, host.name)
		}
	}
	return meshed
}

// neighbourOf is a job that just runs, while the one whose name its own begins with is played.
func neighbourOf(s script.Scenario) script.Scenario {
	return script.Scenario{Gang: s.Gang, Job: builder.New().Workers(1).MustBuild()}
}
