package scenario

import (
	"slices"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/emulator"
)

type setup struct {
	needs     []site.Ability
	modes     []requirement.Profile
	env       map[string]string
	admission bool
	pruning   bool
	node      emulator.NodeOptions
}

// Option changes how a scenario is set up.
type Option func(*setup)

// Admission applies the target's webhook or admission policy, if it has one, as a real installation would.
// Requirements of the admission profile get it unasked.
func Admission() Option { return func(s *setup) { s.admission = true } }

// OperatorEnv gives the operator an environment variable.
func OperatorEnv(name, value string) Option { return func(s *setup) { s.env[name] = value } }

// NoProcesses makes pods report Running with nothing behind them, for load. Under a kubelet they have processes even so.
func NoProcesses() Option { return func(s *setup) { s.node.NoProcesses = true } }

// StandIns lets the emulated node run manifests that were written for another cluster.
func StandIns() Option { return func(s *setup) { s.node.OnStandIn = func(emulator.StandIn) {} } }

// HeldGangs keeps every PodGroup Pending until Job.AdmitGang.
func HeldGangs() Option {
	return func(s *setup) { s.node.HoldGangs, s.needs = true, append(s.needs, site.Scheduling) }
}

// VolumeLag delays updates to mounted files, as a real kubelet does unasked.
func VolumeLag(lag time.Duration) Option { return func(s *setup) { s.node.VolumeLag = lag } }

// RealBackoff has a container that keeps crashing wait as long as under a real kubelet,
// for a spec in which the operator must act meanwhile.
func RealBackoff() Option { return func(s *setup) { s.node.RestartBackoff = 10 * time.Second } }

// Disruptive marks a load, an invalid job that gets stored, or a valid one that has crashed some release.
// It is kept from an operator that others use.
func Disruptive() Option { return func(s *setup) { s.needs = append(s.needs, site.Disturbance) } }

// FaultsLater spares a cluster that has no proxy the scenarios that only prepare for faults.
func FaultsLater() Option { return func(s *setup) { s.needs = append(s.needs, site.ProxyFaults) } }

// Pruning is for a spec that is about a field which the API server may drop. Any other is unsupported once it drops one.
func Pruning() Option { return func(s *setup) { s.pruning = true } }

// Mode turns on a feature that the requirement can do without. The target must claim it.
func Mode(feature requirement.Profile) Option {
	return func(s *setup) { s.modes = append(slices.Clip(s.modes), feature) }
}

// Use sets options. It must come before the scenario's first action.
func (s *Scenario) Use(options ...Option) {
	if s.recorder != nil {
		s.errorf("Use came after the scenario had begun")
	}
	for _, option := range options {
		option(&s.setup)
	}
}
