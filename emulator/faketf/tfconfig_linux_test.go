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
	for _, c := range []struct{ name, config, parameterServer, multiWorker, estimator string }{
		{"unset", unset, "needs a cluster", alone, alone},
		{"empty", "", "not valid", "not valid", "not valid"},
		{"cut off", `{"cluster":`, "not valid", "not valid", "not valid"},
		{"unlisted index", config(usual, "worker", "1"), "task:1 is not in", "task:1 is not in", "task:1 is not in"},
		{"unlisted type", config(`"chief":[@]`, "ps", "0"), `"ps" is not in`, `"ps" is not in`, `"ps" is not in`},
		{"made-up type", config(usual+`,"odd":[@]`, "odd", "0"), serves, "allowed are", "allowed are"},
		{"worker of two chiefs", config(`"chief":[@,@],"worker":[@]`, "worker", "0"), serves, "at most one", "at most one"},
		{"one of two chiefs", config(`"chief":[@,@],"worker":[@]`, "chief", "0"), "at most one", "at most one", "at most one"},
		{"capital letter", config(usual, "Worker", "0"), `"Worker"`, `"Worker"`, `"Worker"`},
		{"master", config(`"master":[@]`, "master", "0"), "allowed are", "allowed are", alone},
		{"no ps", config(`"chief":[@],"worker":[@]`, "chief", "0"), "at least one ps", "", alone},
		{"chief and master", config(`"chief":[@],"master":[@]`, "chief", "0"), "", "", "at most one"},
		{"evaluator of a master", config(`"master":[@]`, "evaluator", "0"), "", "", "cannot have an evaluator"},
		{"second evaluator", config(usual, "evaluator", "1"), "", "", "only one evaluator"},
		{"no chief", config(`"worker":[@],"ps":[@]`, "worker", "0"), "", "", "needs a chief"},
		{"sparseCluster worker 0", sparse("0"), "needs a cluster", alone, alone},
		{"sparseCluster worker 1", sparse("1"), "needs a cluster", alone, "must be 0"},
		{"sparse worker 1", config(`"worker":{"1":@},"ps":[@]`, "worker", "1"), serves, "task:1 is not in", "needs a chief"},
		{"sparse ps 0", config(`"worker":{},"ps":[@]`, "ps", "0"), serves, "no worker", "needs a chief"},
		{"sparse ps 1", config(`"worker":{},"ps":[@]`, "ps", "1"), "task:1 is not in", "", ""},
		{"sparse unlisted chief", config(`"worker":{},"ps":[]`, "chief", "0"), `"chief" is not in`, "no worker", "needs a chief"},
		{"chief with no worker", config(`"worker":{},"ps":[@],"chief":[@]`, "chief", "0"), "one worker", "", ""},
		{"ps with no worker", config(`"worker":{},"ps":[@],"chief":[@]`, "ps", "0"), serves, "", "lists no worker"},
		{"null ps", config(`"worker":{"0":@},"ps":null`, "worker", "0"), "", "null", ""},
	} {
		for strategy, want := range map[faketf.Strategy]string{
			faketf.ParameterServer: c.parameterServer, faketf.MultiWorker: c.multiWorker, faketf.Estimator: c.estimator,
		} {
			if want == "" {
				continue
			}
			t.Run(c.name+"/"+string(strategy), func(t *testing.T) {
				var env []string
				if c.config != unset {
					env = append(env, "TF_CONFIG="+c.config)
				}
				check(t, strategy, env, want)
			})
		}
	}
}

func TestServer_PortTaken(t *testing.T) {
	j := newJob(t, script(faketf.ParameterServer, faketf.Fault{Action: faketf.Gate, Gate: "start"}), "ps-0")
	ps := j.start("ps-0")
	taken, err := net.Listen("tcp", ps.ip+":12222")
	must(t, err)
	defer taken.Close()
	ps.at("start")
	ps.open("start")
	ps.exits(1, "could not start the server")
}
