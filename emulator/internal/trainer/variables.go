package trainer

import (
	"crypto/rand"
	"errors"
	"slices"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/model"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/tfconfig"
)

var errUninitialised = errors.New("the chief to initialise the variables")

// variables is the model as it lies on the parameter servers, split among them in turn.
type variables struct {
	shards  []func(serverCall) (serverAnswer, error)
	peers   []*serverPeer
	session string // of the last pull
}

// variables are kept in this process if the cluster has no parameter server.
func (t *task) variables() *variables {
	v := &variables{}
	for _, ps := range t.Cluster.Tasks(tfconfig.PS) {
		peer := t.peer(ps)
		v.peers, v.shards = append(v.peers, peer), append(v.shards, peer.Call)
	}
	if len(v.shards) == 0 {
		v.shards = append(v.shards, (&server{task: t}).apply)
	}
	return v
}

func (v *variables) close() {
	for _, peer := range v.peers {
		peer.Close()
	}
}

// partition returns every parts-th item, from index on.
func partition[T any](all []T, index, parts int) []T {
	var part []T
	for i := index; i < len(all); i += parts {
		part = append(part, all[i])
	}
	return part
}

func (v *variables) initialise(m model.Model) error {
	session := rand.Text()
	for i, call := range v.shards {
		part := shard{Session: session, Step: m.Step, Params: partition(m.Params[:], i, len(v.shards))}
		if _, err := call(serverCall{Op: opInit, Shard: part}); err != nil {
			return err
		}
	}
	return nil
}

// pull returns the model at the last step that every shard has taken.
func (v *variables) pull() (model.Model, error) {
	for {
		shards := make([]shard, len(v.shards))
		steps := make([]int, len(v.shards))
		for i, call := range v.shards {
			answer, err := call(serverCall{Op: opPull})
			if err != nil {
				return model.Model{}, err
			}
			shards[i], steps[i] = answer.Shard, answer.Shard.Step
			if shards[i].Session == "" || shards[i].Session != shards[0].Session {
				return model.Model{}, errUninitialised
			}
		}
		if slices.Max(steps)-slices.Min(steps) <= 1 { // else others trained on while we read
			v.session = shards[0].Session
			return assemble(shards, slices.Min(steps))
		}
	}
}

func assemble(shards []shard, step int) (model.Model, error) {
	m := model.Model{Step: step}
	for i, s := range shards {
		params := s.Params
		if s.Step > step {
			params = s.Previous
		}
		if len(params) != len(partition(m.Params[:], i, len(shards))) {
			return model.Model{}, errors.New("a cluster with as many parameter servers as the chief's")
		}
		for k, p := range params {
			m.Params[i+k*len(shards)] = p
		}
	}
	return m, nil
}

func (v *variables) push(step int, g model.Gradient) error {
	for i, call := range v.shards {
		push := serverCall{Op: opPush, Shard: shard{Session: v.session, Step: step}, Gradient: partition(g[:], i, len(v.shards))}
		if _, err := call(push); err != nil {
			return err
		}
	}
	return nil
}
