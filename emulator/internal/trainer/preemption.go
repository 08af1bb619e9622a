package trainer

import (
	"errors"
	"maps"
	"slices"
)

// ErrPreempted ends each member of a group that has saved its model because one of them got SIGTERM.
var ErrPreempted = errors.New("a worker was preempted, and the checkpoint is saved")

// noticePreemption takes note of a SIGTERM that the leader has had, or has been told of.
func (l *leader) noticePreemption(answers map[member]groupAnswer) {
	told := slices.ContainsFunc(slices.Collect(maps.Values(answers)), func(a groupAnswer) bool { return a.Preempted })
	l.preempted = l.fixed != nil && (told || l.Preempted())
}

// stopTogether does what TensorFlow's PreemptionCheckpointHandler does between two steps.
func (l *leader) stopTogether() error {
	if err := l.save(l.trained); err != nil {
		return err
	}
	_, _ = l.ask(l.others(), groupCall{Op: opStop}) // a member may exit before it has answered
	return ErrPreempted
}
