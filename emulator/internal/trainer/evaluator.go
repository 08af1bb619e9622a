package trainer

import (
	"fmt"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

// evaluate follows the checkpoints until it has seen the last.
func (t *task) evaluate() error {
	t.ready()
	read := t.latest
	if t.ModelDir == "" {
		// The real program would read a bucket. The parameter servers stand in for it.
		if len(t.Cluster[tfconfig.PS]) == 0 {
			t.Logf("nothing to evaluate: there is no modelDir and no parameter server")
			t.Reach(t.Steps)
			Pass(t)
			return nil
		}
		read = t.variables().pull
	}
	for seen := 0; seen < t.Steps; {
		var m model.Model
		t.await(Waiting, func() (err error) {
			if m, err = read(); err == nil && m.Step <= seen {
				err = fmt.Errorf("a checkpoint after step %d", seen)
			}
			return err
		})
		t.see(m)
		Pass(t)
		t.logEvaluation(m)
		seen = m.Step
	}
	return nil
}

func (t *task) logEvaluation(m model.Model) {
	t.Logf("evaluated step %d: value %v", m.Step, m.Value())
}
