// Package requirement says what the suite demands of an operator, and on whose authority.
// [All] and [Find] read the catalogue. To state a requirement of your own, fill in a [Requirement].
package requirement

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// Level says what a requirement rests on, and so what its failure costs.
type Level string

const (
	// Core rests on Kubeflow's API documentation, a bug that it acknowledged, or what Kubernetes' documents ask of
	// every controller. A failure denies the certificate.
	Core Level = "core"
	// Feature is Core for something optional. A failure denies that profile.
	Feature Level = "feature"
	// Recommended is reported harm that Kubeflow calls intended or never ruled on, or a defect with no public report.
	// A failure denies nothing.
	Recommended Level = "recommended"
	// Extension is what only tfjoblab's operator offers. It counts for a target that claims it.
	Extension Level = "extension"
)

// Levels lists every level, strictest first.
var Levels = []Level{Core, Feature, Recommended, Extension}

// Denies reports whether a failure at this level withholds a profile.
func (l Level) Denies() bool { return l != Recommended }

// Profile is a set of requirements with one verdict. Targets claim the optional ones as features.
type Profile string

// Base is the profile that every target is judged on. The others are optional.
const (
	Base           Profile = "core"
	Suspend        Profile = "suspend"
	Kueue          Profile = "kueue"
	Volcano        Profile = "volcano"
	Coscheduling   Profile = "coscheduling"
	DynamicWorkers Profile = "dynamic-workers"
	ManagedBy      Profile = "managed-by"
	Admission      Profile = "admission"
	Metrics        Profile = "metrics"
	LeaderElection Profile = "leader-election"
	NamespaceScope Profile = "namespace-scope"
	Extensions     Profile = "extensions"
	// Upgrade is claimed by a run that is given an earlier build, and not by a target.
	Upgrade Profile = "upgrade"
)

// Profiles lists every profile in the order that reports show them.
var Profiles = []Profile{
	Base, Suspend, Kueue, Volcano, Coscheduling, DynamicWorkers, ManagedBy,
	Admission, Metrics, LeaderElection, NamespaceScope, Extensions, Upgrade,
}

// Covers reports whether other's requirements count towards p's verdict.
// Kueue holds and preempts jobs by suspending them, so it stands or falls with suspend.
func (p Profile) Covers(other Profile) bool {
	return p == other || p == Kueue && other == Suspend
}

// Impact is the kind of harm, by which a report groups its failures.
type Impact string

const (
	// Outage keeps the operator from serving other jobs too.
	Outage Impact = "outage"
	// WrongResult is a verdict or a model that cannot be trusted.
	WrongResult Impact = "wrong-result"
	// LostWork ends a sound job, or takes away its progress or its logs.
	LostWork Impact = "lost-work"
	// Stuck is a job that never starts or never ends.
	Stuck Impact = "stuck"
	// Waste holds resources, or loads the API server, for nothing.
	Waste Impact = "waste"
	// Ignored is a setting that has no effect, or a valid job that is turned away.
	Ignored Impact = "ignored"
	// Misleading is a status or a message that is wrong or missing.
	Misleading Impact = "misleading"
)

var impacts = []Impact{Outage, WrongResult, LostWork, Stuck, Waste, Ignored, Misleading}

// Requirement is one thing that an operator must do.
type Requirement struct {
	// ID is lower-case words joined by dashes. It never changes.
	ID string `json:"id"`
	// Formerly lists the IDs of the requirements that were merged into this one. [Find] still knows them.
	Formerly []string `json:"formerly,omitempty"`
	Level    Level    `json:"level"`
	// Profile is the verdict that the requirement counts towards. Empty means Base.
	Profile Profile `json:"profile"`
	// Needs names features beside Profile without which the spec cannot run.
	Needs []Profile `json:"needs,omitempty"`
	// Rule is what must hold, in one sentence.
	Rule string `json:"rule"`
	// Harm is what users meet when it does not.
	Harm string `json:"harm"`
	// Impact is the kind of that harm. It may be empty.
	Impact Impact `json:"impact,omitempty"`
	// Inherent marks an extension whose harm befalls every build that does not offer it.
	Inherent bool `json:"inherent,omitempty"`
	// Workaround is what users of a build that fails can do meanwhile, if anything is known.
	Workaround string `json:"workaround,omitempty"`
	// Sources link to the public reports, documentation or code that the rule rests on.
	Sources []string `json:"sources"`
	// Area is the catalogue file that holds the entry.
	Area string `json:"-"`
}

// Features lists all that a target must claim for the spec to run.
func (r Requirement) Features() []Profile {
	if r.Profile == Base || r.Profile == "" {
		return r.Needs
	}
	return slices.Concat([]Profile{r.Profile}, r.Needs)
}

// Unclaimed lists the features that the spec needs and claimed lacks.
func (r Requirement) Unclaimed(claimed []Profile) []Profile {
	return slices.DeleteFunc(slices.Clone(r.Features()), func(p Profile) bool { return slices.Contains(claimed, p) })
}

func (r Requirement) ids() []string { return append([]string{r.ID}, r.Formerly...) }

// Validate returns an error that names the first mistake in r, if it has one.
func (r Requirement) Validate() error {
	if err := r.mistake(); err != nil {
		return fmt.Errorf("requirement %q: %w", r.ID, err)
	}
	return nil
}

var validID = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

func (r Requirement) mistake() error {
	for _, p := range r.Features() {
		if _, err := ParseProfile(string(p)); err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc(r.ids(), func(id string) bool { return !validID.MatchString(id) || len(id) > 50 }):
		return errors.New("an ID names a namespace, so it is lower-case words joined by dashes, 50 characters at most")
	case !slices.Contains(Levels, r.Level):
		return fmt.Errorf("the level must be one of %v", Levels)
	case r.Rule == "" || r.Harm == "":
		return errors.New("a rule and a harm are required")
	case r.Impact != "" && !slices.Contains(impacts, r.Impact):
		return fmt.Errorf("the impact must be one of %v", impacts)
	case r.Inherent && r.Level != Extension:
		return errors.New("only an extension can be inherent")
	case r.Level == Core && len(r.Features()) > 0:
		return errors.New("a core requirement cannot depend on a feature")
	case r.Level == Feature && (r.Profile == Base || r.Profile == ""):
		return errors.New("a feature requirement needs a profile")
	case (r.Level == Extension) != (r.Profile == Extensions):
		return errors.New("the extension level and the extensions profile go together")
	}
	return nil
}
