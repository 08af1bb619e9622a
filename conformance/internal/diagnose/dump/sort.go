package dump

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// sorter gives each thing that was read to its job.
type sorter struct {
	*store
	dump *Dump
	// named holds the jobs that exist, for input that gives no namespace.
	named map[string][]*Job
	gone  map[key]*Job
	// fixed is true once stored jobs were listed, so that an event of any other is of one that has been deleted.
	fixed bool
}

// Dump sorts what was read by job, and empties the builder.
// It keeps the jobs of one namespace, or all if that is empty. If at is zero, the input dates itself.
func (b *Builder) Dump(namespace string, at time.Time) *Dump {
	d := &Dump{Now: cmp.Or(at, b.now()), Dated: !at.IsZero(), covered: b.covered}
	s := &sorter{store: b.store, dump: d, named: map[string][]*Job{}, gone: map[key]*Job{}}
	for covered := range b.covered {
		s.fixed = s.fixed || covered.name == "TFJob"
	}
	for _, at := range sortedKeys(b.jobs) {
		s.admit(b.jobs[at])
	}
	nameless := s.placeParts()
	nameless = append(nameless, s.placePods()...)
	s.placeEvents()
	s.placeNameless(nameless)
	s.placeOthers()
	if namespace != "" {
		s.narrow(namespace)
	}
	s.placeLogs()
	s.placeManifests()
	for _, j := range d.Jobs {
		j.date(d)
	}
	slices.SortStableFunc(d.Jobs, func(a, b *Job) int { return a.Metadata.key().compare(b.Metadata.key()) })
	for _, at := range sortedKeys(b.operators) {
		d.Operators = append(d.Operators, b.operators[at])
	}
	for _, at := range sortedKeys(b.leases) {
		d.Leases = append(d.Leases, b.leases[at])
	}
	if ahead := b.first; !d.Dated && ahead.at.Sub(d.Now) > time.Minute && len(b.jobs) > 0 {
		s.note("The %s has the time %s, which nothing else bears out. If its clock is right, date the dump with --at.",
			ahead.source, ahead.at.UTC().Format(time.RFC3339))
	}
	// The jobs now hold all that is needed.
	d.Notes, b.store = s.notes, newStore(b.lint)
	return d
}

func (s *sorter) narrow(namespace string) {
	elsewhere := func(j *Job) bool { return j.Metadata.Namespace != namespace && j.Metadata.Namespace != "" }
	s.dump.Jobs = slices.DeleteFunc(s.dump.Jobs, elsewhere)
	for name, jobs := range s.named {
		s.named[name] = slices.DeleteFunc(jobs, elsewhere)
	}
	for _, j := range s.dump.Jobs {
		j.Metadata.Namespace = namespace
	}
}

func (s *sorter) admit(j *Job) *Job {
	s.dump.Jobs, s.named[j.Metadata.Name] = append(s.dump.Jobs, j), append(s.named[j.Metadata.Name], j)
	return j
}

// fitting returns the jobs that a name may mean. A namespace that either side leaves out fits any.
func (s *sorter) fitting(at key) (jobs []*Job) {
	if j := s.jobs[at]; j != nil {
		return []*Job{j}
	}
	for _, j := range s.named[at.name] {
		if at.namespace == "" || j.Metadata.Namespace == "" || j.Metadata.Namespace == at.namespace {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// find returns the job of a name, or nil if there is none or it could be in several namespaces.
func (s *sorter) find(at key) *Job {
	jobs := s.fitting(at)
	if len(jobs) == 0 || slices.ContainsFunc(jobs, func(j *Job) bool { return j.Metadata.Namespace != jobs[0].Metadata.Namespace }) {
		return nil
	}
	jobs[0].Metadata.Namespace = cmp.Or(jobs[0].Metadata.Namespace, at.namespace)
	return jobs[0]
}

// infer returns the job of a name, which need not be in the input.
func (s *sorter) infer(at key) *Job {
	if j := s.find(at); j != nil {
		return j
	}
	if i := slices.IndexFunc(s.named[at.name], func(j *Job) bool { return j.Metadata.key() == at }); i >= 0 {
		return s.named[at.name][i]
	}
	return s.admit(unseenJob(at))
}

func unseenJob(at key) *Job {
	j := &Job{Known: Known{Pasted: true, NoSpec: true, NoStatus: true}}
	j.Metadata.Namespace, j.Metadata.Name = at.namespace, at.name
	return j
}

// placeParts returns those that have no name.
func (s *sorter) placeParts() (nameless []*Job) {
	for _, part := range s.parts {
		switch j := s.find(part.Metadata.key()); {
		case part.manifest:
		case part.Metadata.Name == "":
			nameless = append(nameless, part)
		case j == nil || j.Pasted && differ(j.Status.StartTime, part.Status.StartTime): // The latter is another run.
			s.admit(part)
		default:
			j.merge(part)
		}
	}
	return nameless
}

func differ(a, b Time) bool { return !a.IsZero() && !b.IsZero() && !a.Equal(b.Time) }

// merge fills in what the job lacks. Of two pasted statuses, the later counts.
func (j *Job) merge(part *Job) {
	j.Events, j.Pods = append(j.Events, part.Events...), append(j.Pods, part.Pods...)
	j.Podless = j.Podless || part.Podless
	if !j.Pasted {
		return
	}
	if j.NoSpec && !part.NoSpec {
		j.Spec, j.NoSpec, j.Unreadable = part.Spec, false, part.Unreadable
	}
	j.Mistakes = append(j.Mistakes, part.Mistakes...)
	own, other := &j.Metadata, &part.Metadata
	own.Labels, own.CreationTimestamp = cmp.Or(own.Labels, other.Labels), cmp.Or(own.CreationTimestamp, other.CreationTimestamp)
	if !part.NoStatus && (j.NoStatus || part.Status.Conditions.latest().After(j.Status.Conditions.latest())) {
		counts := j.Status.ReplicaStatuses
		j.Status, j.NoStatus = part.Status, false
		if j.Status.ReplicaStatuses == nil {
			j.Status.ReplicaStatuses = counts
		}
	} else if j.Status.ReplicaStatuses == nil {
		j.Status.ReplicaStatuses = part.Status.ReplicaStatuses
	}
}

// placePods returns a job with no name for each pod that has none.
func (s *sorter) placePods() (nameless []*Job) {
	for _, at := range sortedKeys(s.pods) {
		p, owner := s.pods[at], key{at.namespace, s.pods[at].job}
		j := s.find(owner)
		switch {
		case p.job == UnnamedJob:
			j = unseenJob(key{})
			nameless = append(nameless, j)
		case j != nil && p.jobUID != "" && j.Metadata.UID != "" && p.jobUID != j.Metadata.UID:
			// A job that was submitted again has the name of the one that left the pod.
			j.NameHolders = append(j.NameHolders, p)
			j = s.goneJob(owner, p.jobUID)
		case j != nil:
		case p.ownerless, !p.pasted && s.fixed && (s.dump.Covers("TFJob", at.namespace) || s.dump.Covers("Service", at.namespace)):
			j = s.goneJob(owner, p.jobUID)
		default:
			j = s.infer(owner)
		}
		j.addPod(p)
		if group := s.groups[key{at.namespace, p.Group}]; group != nil {
			j.Group = group
		}
	}
	return nameless
}

// addPod drops the row of a pod that the input also has in full. Only the latter may give its namespace, and so it is sorted later.
func (j *Job) addPod(p *Pod) {
	if len(j.Pods) > 0 && j.Pods[0].Namespace != p.Namespace {
		if i := slices.IndexFunc(j.Pods, func(other *Pod) bool { return other.Name == p.Name }); i >= 0 {
			p.Created, j.Pods[i] = cmp.Or(p.Created, j.Pods[i].Created), p
			return
		}
	}
	j.Pods = append(j.Pods, p)
}

func (s *sorter) goneJob(at key, uid string) *Job {
	if s.gone[at] == nil {
		j := unseenJob(at)
		j.Gone, j.Pasted, j.Metadata.UID = true, false, uid
		s.gone[at], s.dump.Jobs = j, append(s.dump.Jobs, j)
	}
	return s.gone[at]
}

func (s *sorter) placeEvents() {
	for _, at := range sortedKeys(s.events) {
		e := s.events[at]
		owner := key{at.namespace, e.About.Name}
		if e.About.Kind == "Pod" {
			owner.name = jobOf(e.About.Name)
		}
		j := s.find(owner)
		if j == nil && owner.name != "" && (e.pasted || !s.fixed) && e.About.Kind != "PodGroup" && s.gone[owner] == nil {
			j = s.infer(owner)
		}
		if j != nil && j.owns(e) {
			j.Events = append(j.Events, e)
		}
	}
}

// owns tells the job's events from those of an earlier job of its name. Those of a pod that is gone say why it went.
func (j *Job) owns(e *Event) bool {
	if e.About.Kind == "TFJob" && e.About.UID != "" && j.Metadata.UID != "" {
		return e.About.UID == j.Metadata.UID
	}
	return e.pasted || !e.Last.Before(j.Metadata.CreationTimestamp.Time) || e.Last.IsZero()
}

// placeNameless takes fragments for parts of the only job, if there is just one.
func (s *sorter) placeNameless(parts []*Job) {
	for _, part := range parts {
		j := s.only()
		if j == nil {
			j = s.infer(key{"", UnnamedJob})
		}
		j.merge(part)
	}
}

func (s *sorter) only() *Job {
	if len(s.dump.Jobs) == 1 && !s.dump.Jobs[0].Gone {
		return s.dump.Jobs[0]
	}
	return nil
}

func (s *sorter) placeOthers() {
	for _, at := range sortedKeys(s.groups) {
		if j := s.find(at); j != nil {
			j.Group = cmp.Or(j.Group, s.groups[at])
		}
	}
	for _, at := range sortedKeys(s.workloads) {
		w := s.workloads[at]
		if j := s.find(key{at.namespace, w.job}); j != nil && (w.jobUID == j.Metadata.UID || w.jobUID == "" || j.Metadata.UID == "") {
			j.Workload = w
		}
	}
	for at, a := range s.attempts {
		if j := s.find(key{at.namespace, a.job.Name}); j != nil && (a.job.UID == j.Metadata.UID || j.Metadata.UID == "") {
			j.Attempts = a
		}
	}
	for _, at := range sortedKeys(s.services) {
		if j := s.jobs[key{at.namespace, jobOf(at.name)}]; j != nil {
			j.Services = append(j.Services, at.name)
		}
	}
	for _, j := range s.dump.Jobs {
		for _, p := range j.Pods {
			sample, ok := s.usage[key{cmp.Or(p.Namespace, j.Metadata.Namespace), p.Name}]
			if !ok && len(s.named[j.Metadata.Name]) == 1 {
				sample = s.usage[key{"", p.Name}]
			}
			// A stale sample says nothing of now.
			if sample.at.IsZero() || s.dump.Now.Sub(sample.at) < 5*time.Minute {
				p.Millicores = sample.millicores
			}
		}
	}
}

func (s *sorter) placeLogs() {
	order := func(a, b logKey) int { return cmp.Or(a.pod.compare(b.pod), cmp.Compare(a.part, b.part)) }
	for _, at := range slices.SortedFunc(maps.Keys(s.logs), order) {
		log := s.logs[at]
		if failure := log.Signs[OperatorFails]; failure.Text != "" && jobOf(at.pod.name) == "" {
			s.dump.OperatorErrors = append(s.dump.OperatorErrors, failure.Text)
		}
		if j := s.jobOfLog(at, log); j != nil {
			j.Logs = with(j.Logs, at.pod.name, append(j.Logs[at.pod.name], log))
		}
	}
}

func (s *sorter) jobOfLog(at logKey, log *Log) *Job {
	name := jobOf(at.pod.name)
	if name == "" {
		return s.jobOfText(at, log)
	}
	owner := key{at.pod.namespace, name}
	jobs := s.fitting(owner)
	if having := slices.DeleteFunc(slices.Clone(jobs), func(j *Job) bool {
		return s.pods[key{j.Metadata.Namespace, at.pod.name}] == nil
	}); len(having) > 0 {
		jobs = having
	}
	switch {
	case s.gone[owner] != nil && len(jobs) == 0:
		return s.gone[owner]
	case len(jobs) == 0 && (!s.fixed || log.hasSigns()):
		return s.infer(owner)
	case len(jobs) == 0:
		s.note("The log of %s was not used: it is of no job that was read.", at.pod.name)
	case jobs[0].Metadata.Namespace != jobs[len(jobs)-1].Metadata.Namespace:
		s.note("The log of %s was not used: it fits jobs in %d namespaces, so choose one with --namespace.", at.pod.name, len(jobs))
	default:
		return jobs[0]
	}
	return nil
}

// jobOfText is for text that does not say which replica wrote it.
func (s *sorter) jobOfText(at logKey, log *Log) *Job {
	if !log.hasSigns() {
		return nil
	}
	named := ""
	for _, line := range log.Signs {
		named = cmp.Or(named, mention(line.Text).name)
	}
	switch j, only := s.find(key{at.pod.namespace, named}), s.only(); {
	case j != nil:
		return j
	case only != nil && only.Status.Conditions.True("Succeeded") == nil:
		return only
	case len(s.dump.Jobs) > 0 && !log.showsTrouble():
		return nil
	}
	return s.infer(key{at.pod.namespace, cmp.Or(named, UnnamedJob)})
}

// placeManifests gives a job its spec from the manifest that it was submitted with.
func (s *sorter) placeManifests() {
	manifests := slices.DeleteFunc(slices.Clone(s.parts), func(part *Job) bool { return !part.manifest })
	jobs := slices.Clone(s.dump.Jobs)
	for _, m := range manifests {
		name, prefix := m.Metadata.Name, m.Metadata.GenerateName
		i := slices.IndexFunc(jobs, func(j *Job) bool {
			return j.Metadata.Name == name || prefix != "" && strings.HasPrefix(j.Metadata.Name, prefix) ||
				len(manifests) == 1 && (j.Metadata.Name == UnnamedJob || name+prefix == "" && len(jobs) == 1)
		})
		switch {
		case i >= 0:
			jobs[i].merge(m)
			if jobs[i].Metadata.Name == UnnamedJob {
				jobs[i].Metadata.Name, jobs[i].Metadata.Namespace = cmp.Or(name, UnnamedJob), m.Metadata.Namespace
			}
		case len(m.Mistakes) > 0 && len(jobs) == 0:
			m.Metadata.Name = cmp.Or(name, UnnamedJob)
			s.admit(m)
		default:
			s.note("The TFJob %s is a manifest that no cluster has stored; check it with `tfjoblab lint`, or play it with `tfjoblab run`.",
				cmp.Or(name, prefix, UnnamedJob))
		}
	}
}
