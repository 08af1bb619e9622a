package trainer

import (
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
)

func TestAStepPushedToSomeShardsIsCompletedOnce(t *testing.T) {
	for _, servers := range []int{2, 3, model.Size + 1} {
		var v variables
		for range servers {
			v.shards = append(v.shards, (&server{}).apply)
		}
		if err := v.initialise(model.Model{}); err != nil {
			t.Fatal(err)
		}
		for step := range 5 {
			m, err := v.pull()
			if err != nil || m != model.Train(step) {
				t.Fatalf("%d servers, step %d: got %+v, %v", servers, step, m, err)
			}
			g := m.Gradient(0, 1)
			half := serverCall{Op: opPush, Shard: shard{Session: v.session, Step: step}, Gradient: partition(g[:], 0, servers)}
			if _, err := v.shards[0](half); err != nil {
				t.Fatal(err)
			}
			if again, err := v.pull(); err != nil || again != m {
				t.Fatalf("%d servers, half of step %d: got %+v, %v", servers, step, again, err)
			}
			if err := v.push(step, g); err != nil {
				t.Fatal(err)
			}
		}
	}
}
