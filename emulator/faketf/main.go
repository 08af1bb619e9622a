// Package faketf is a stand-in for a TensorFlow training program, and the
// means to script and drive it. It needs only the standard library.
package faketf

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer"
	"github.com/tfjoblab/tfjoblab/emulator/internal/trainer/wire"
)

// Exit codes of faketf's own.
const (
	exitFailed   = 1 // as from an uncaught Python exception
	exitBadUsage = 2
	// exitPreempted is what PreemptionCheckpointHandler uses outside Google's cloud.
	exitPreempted = 42
)

const usage = `faketf stands in for a TensorFlow training program in a TFJob.

It ignores its arguments, so that it can replace any image. It reads:

  TF_CONFIG            the cluster and this task
  FAKETF_SCRIPT        JSON, such as {"strategy":"Estimator","steps":100,
                       "faults":[{"role":"worker","step":5,"action":"Exit","code":1}]}
  FAKETF_CONTROL_PORT  the port of GET /state, GET /ready, POST /open and POST /faults (2299)
`

// Main runs the process and returns its exit code. Faults and signals end the
// process without returning.
func Main(args []string) int {
	if len(args) == 1 && (args[0] == "-h" || args[0] == "--help") {
		fmt.Print(usage)
		return 0
	}
	logger := log.New(os.Stdout, "", 0)
	script, scripted := Script{}, os.Getenv(ScriptEnv) != ""
	switch kind := os.Getenv("FAKETF_CONTAINER_KIND"); {
	case scripted:
		var err error
		if script, err = ParseScript(os.Getenv(ScriptEnv)); err != nil {
			fmt.Fprintf(os.Stderr, "faketf: %s: %v\n", ScriptEnv, err)
			return exitBadUsage
		}
	case kind == "init":
		return 0
	case kind == "sidecar":
		script.Strategy = Idle
	}

	p, err := start(script.withDefaults(), logger)
	if err != nil {
		fmt.Fprintf(os.Stderr, "faketf: %v\n", err)
		return exitBadUsage
	}
	trainer.Pass(p)
	err = p.train()
	// Keeping the lock lets an answer on the control port leave first.
	p.mu.Lock()
	if errors.Is(err, trainer.ErrPreempted) {
		logger.Printf("%v; exiting with code %d", err, p.preemptedCode())
		return p.preemptedCode()
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "faketf: %v\n", err)
		return exitFailed
	}
	logger.Print("done")
	return 0
}

// start brings up everything that must work before the first fault is played.
func start(script Script, logger *log.Logger) (*process, error) {
	root := root(os.Getenv("FAKETF_ROOT"))
	port := cmp.Or(os.Getenv(ControlPortEnv), strconv.Itoa(DefaultControlPort))
	id := identify(os.Getenv("TF_CONFIG"), os.Getenv("HOSTNAME"))
	var err error
	id.attempt, err = countAttempt(root, script.ModelDir, id, port)
	// A read-only file system matters only to a script that needs the count.
	if err != nil && slices.ContainsFunc(script.Faults, func(f Fault) bool { return f.Attempt != nil }) {
		return nil, fmt.Errorf("counting attempts: %w", err)
	}
	p := newProcess(id, script, root, logger)
	p.handleSignals()

	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("FAKETF_BIND"), port))
	if err != nil {
		return nil, fmt.Errorf("opening the control port (%s moves it): %w", ControlPortEnv, err)
	}
	server := &http.Server{Handler: p.controlHandler(), ReadHeaderTimeout: time.Minute}
	server.SetKeepAlivesEnabled(false) // The API server's pod proxy would keep a connection past our end.
	go func() { logger.Printf("control port closed: %v", server.Serve(listener)) }()
	logger.Printf("faketf: %s, strategy %s", id, cmp.Or(script.Strategy, "Auto"))
	return p, nil
}

func (p *process) train() error {
	if p.script.Strategy == Idle {
		trainer.Stay(p)
	}
	run := map[Strategy]func(trainer.Host, trainer.Options) error{
		Auto:            trainer.Auto,
		Estimator:       trainer.Estimator,
		ParameterServer: trainer.ParameterServer,
		MultiWorker:     trainer.MultiWorker,
		Elastic:         trainer.Elastic,
		Independent:     trainer.Independent,
	}[p.script.Strategy]
	return run(p, trainer.Options{
		Steps:           p.script.Steps,
		StepTime:        time.Duration(p.script.StepTime),
		CheckpointEvery: p.script.CheckpointEvery,
		ModelDir:        p.root.path(p.script.ModelDir),
		NoDeviceFilters: p.script.NoDeviceFilters,
		Network:         wire.Network{Bind: os.Getenv("FAKETF_BIND"), Resolver: os.Getenv("FAKETF_RESOLVER")},
		MembershipFile:  p.root.path(os.Getenv("TFJOBLAB_MEMBERSHIP_FILE")),
		Index:           p.id.index,
	})
}
