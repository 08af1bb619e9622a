package conformance

import (
	"os"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tfjoblab/tfjoblab/conformance/internal/role"
	"github.com/tfjoblab/tfjoblab/conformance/internal/run/launch"
	"github.com/tfjoblab/tfjoblab/conformance/internal/runner"
	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// programs lacks only the operator, which Main is given.
var programs = map[string]func(args []string) int{
	role.Etcd:     emulator.RunEtcd,
	role.Faketf:   faketf.Main,
	role.Launcher: launch.Main,
	role.Shard:    func([]string) int { return runner.RunShard() },
}

// Any binary that imports this package can be one of a run's processes, before its own code starts. So a test needs no TestMain.
func init() {
	if len(os.Args) > 2 && os.Args[1] == role.Internal && programs[os.Args[2]] != nil {
		log.SetLogger(logr.Discard())
		os.Exit(programs[os.Args[2]](os.Args[3:]))
	}
}
