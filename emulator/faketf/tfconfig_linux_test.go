package faketf_test

import (
	"net"
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	alone  = "trains alone"
	serves = "serves"
)

func TestTFConfig(t *testing.T) {
	eachTFConfig(t, func(t *testing.T, strategy faketf.Strategy, env []string, want string) {
		switch r := newJob(t, script(strategy)).start("x-0", env...); want {
		case alone:
			r.succeeds()
		case serves:
			r.in(faketf.Serving)
		default:
			r.exits(1, want)
		}
	})
}

// eachTFConfig runs the cases to which both faketf and TensorFlow are held.
func eachTFConfig(t *testing.T, check func(t *testing.T, strategy faketf.Strategy, env []string, want string)) {
	const unset = "unset"
	config := func(cluster, role, index string) string {
		return `{"cluster":{` + strings.ReplaceAll(cluster, "@", `"`+address("x-0")+`"`) + `},"task":{"type":"` + role + `","index":` + index + `}}`
	}
	sparse := func(index string) string {
		return strings.Replace(config(`"worker":{"`+index+`":@}`, "worker", index), "cluster", "sparseCluster", 1)
	}
	const usual = `"chief":[@],"worker":[@],"ps":[@]`
	// An outcome other than the constants is part of the message of exit 1.
	for _, c := range []struct{ row, config, parameterServer, multiWorker, estimator string }{
		{"C1", unset, "needs a cluster", alone, alone},
		{"C2 empty", "", "not valid", "not valid", "not valid"},
		{"C2 cut", `{"cluster":`, "not valid", "not valid", "not valid"},
		{"C3", config(usual, "worker", "1"), "task:1 is not in", "task:1 is not in", "task:1 is not in"},
		{"C4", config(`"chief":[@]`, "ps", "0"), `"ps" is not in`, `"ps" is not in`, `"ps" is not in`},
		{"C5", config(usual+`,"odd":[@]`, "odd", "0"), serves, "allowed are", "allowed are"},
		{"C6 worker", config(`"chief":[@,@],"worker":[@]`, "worker", "0"), serves, "at most one", "at most one"},
		{"C6 chief", config(`"chief":[@,@],"worker":[@]`, "chief", "0"), "at most one", "at most one", "at most one"},
		{"C7", config(usual, "Worker", "0"), `"Worker"`, `"Worker"`, `"Worker"`},
		{"C8", config(`"master":[@]`, "master", "0"), "allowed are", "allowed are", alone},
		{"C9", config(`"chief":[@],"worker":[@]`, "chief", "0"), "at least one ps", "", alone},
		{"E21 both", config(`"chief":[@],"master":[@]`, "chief", "0"), "", "", "at most one"},
		{"E21 evaluator", config(`"master":[@]`, "evaluator", "0"), "", "", "cannot have an evaluator"},
		{"E23", config(usual, "evaluator", "1"), "", "", "only one evaluator"},
		{"E24", config(`"worker":[@],"ps":[@]`, "worker", "0"), "", "", "needs a chief"},
		{"D3 worker 0", sparse("0"), "needs a cluster", alone, alone},
		{"D3 worker 1", sparse("1"), "needs a cluster", alone, "must be 0"},
		{"D4 D7 D8 worker 1", config(`"worker":{"1":@},"ps":[@]`, "worker", "1"), serves, "task:1 is not in", "needs a chief"},
		{"D4 D7 D8 ps 0", config(`"worker":{},"ps":[@]`, "ps", "0"), serves, "no worker", "needs a chief"},
		{"D4 ps 1", config(`"worker":{},"ps":[@]`, "ps", "1"), "task:1 is not in", "", ""},
		{"D4 D7 D8 chief", config(`"worker":{},"ps":[]`, "chief", "0"), `"chief" is not in`, "no worker", "needs a chief"},
		{"D9 chief", config(`"worker":{},"ps":[@],"chief":[@]`, "chief", "0"), "one worker", "", ""},
		{"D9 ps", config(`"worker":{},"ps":[@],"chief":[@]`, "ps", "0"), serves, "", "lists no worker"},
		{"D7 null", config(`"worker":{"0":@},"ps":null`, "worker", "0"), "", "null", ""},
	} {
		for strategy, want := range map[faketf.Strategy]string{
			faketf.ParameterServer: c.parameterServer, faketf.MultiWorker: c.multiWorker, faketf.Estimator: c.estimator,
		} {
			if want == "" {
				continue
			}
			t.Run(c.row+"/"+string(strategy), func(t *testing.T) {
				var env []string
				if c.config != unset {
					env = append(env, "TF_CONFIG="+c.config)
				}
				check(t, strategy, env, want)
			})
		}
	}
}

func TestServer_S8_PortTaken(t *testing.T) {
	j := newJob(t, script(faketf.ParameterServer, faketf.Fault{Action: faketf.Gate, Gate: "start"}), "ps-0")
	ps := j.start("ps-0")
	taken, err := net.Listen("tcp", ps.ip+":12222")
	must(t, err)
	defer taken.Close()
	ps.at("start")
	ps.open("start")
	ps.exits(1, "could not start the server")
}
