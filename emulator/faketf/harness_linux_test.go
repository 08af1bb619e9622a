package faketf_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// patience is reached only by a test that fails.
const patience = time.Minute

func TestMain(m *testing.M) {
	if os.Getenv("FAKETF_ROOT") != "" {
		os.Exit(faketf.Main(nil))
	}
	os.Exit(m.Run())
}

var addresses atomic.Int32

// job stands in for an operator and a node: it writes TF_CONFIG, starts
// processes on loopback addresses of their own and resolves their names.
type job struct {
	testing.TB
	binary   string
	script   faketf.Script
	cluster  map[string][]string
	volume   string
	resolver string
	names    sync.Map
}

// newJob takes the cluster as names such as "worker-1".
func newJob(tb testing.TB, script faketf.Script, names ...string) *job {
	j := &job{TB: tb, binary: os.Args[0], script: script, cluster: map[string][]string{}, volume: tb.TempDir()}
	for _, name := range names {
		role, _, _ := strings.Cut(name, "-")
		j.cluster[role] = append(j.cluster[role], address(name))
	}
	resolver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ip, known := j.names.Load(r.FormValue("name")); known {
			fmt.Fprintln(w, ip)
			return
		}
		http.NotFound(w, r)
	}))
	tb.Cleanup(resolver.Close)
	j.resolver = resolver.URL
	return j
}

func host(name string) string    { return "j-" + name + ".ns.svc" }
func address(name string) string { return host(name) + ":12222" }

func tfConfig(cluster map[string][]string, name string) string {
	role, index, _ := strings.Cut(name, "-")
	text, _ := json.Marshal(cluster)
	return fmt.Sprintf(`TF_CONFIG={"cluster":%s,"task":{"type":%q,"index":%s}}`, text, role, index)
}

type replica struct {
	testing.TB
	faketf.Control
	name, ip, root string
	cmd            *exec.Cmd
	exited         chan struct{}
}

// start runs a replica under its Service's name. Entries of env override the usual ones.
func (j *job) start(name string, env ...string) *replica {
	r := j.startNameless(name, env...)
	j.names.Store(host(name), r.ip)
	return r
}

func (j *job) startAll(names ...string) (all []*replica) {
	for _, name := range names {
		all = append(all, j.start(name))
	}
	return all
}

func (j *job) startNameless(name string, env ...string) *replica {
	j.Helper()
	n := addresses.Add(1)
	r := &replica{TB: j.TB, name: name, root: j.TempDir(), exited: make(chan struct{})}
	r.ip = fmt.Sprintf("127.%d.%d.%d", 2+os.Getpid()%250, n/250%256, 1+n%250)
	r.Control = faketf.NewControl("http://"+r.ip+":12299", nil)
	must(j, os.Symlink(j.volume, filepath.Join(r.root, "model")))
	log, err := os.Create(filepath.Join(r.root, "log"))
	must(j, err)
	defer log.Close()

	r.cmd = exec.Command(j.binary)
	r.cmd.Stdout, r.cmd.Stderr = log, log
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	r.cmd.Env = []string{
		"FAKETF_ROOT=" + r.root, "FAKETF_BIND=" + r.ip, "FAKETF_RESOLVER=" + j.resolver, "HOSTNAME=j-" + name,
		faketf.ControlPortEnv + "=12299", faketf.ScriptEnv + "=" + j.script.String(),
	}
	if len(j.cluster) > 0 {
		r.cmd.Env = append(r.cmd.Env, tfConfig(j.cluster, name))
	}
	r.cmd.Env = append(r.cmd.Env, env...)
	must(j, r.cmd.Start())
	go func() {
		_ = r.cmd.Wait() // exits reads the outcome
		close(r.exited)
	}()
	j.Cleanup(func() {
		r.kill()
		if j.Failed() {
			j.Logf("log of %s:\n%s", name, r.read("log"))
		}
	})
	return r
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (r *replica) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(r.root, file))
	return string(text)
}

func (r *replica) kill() {
	_ = r.cmd.Process.Kill() // it may have exited
	<-r.exited
}

func (r *replica) signal(s syscall.Signal) { r.Helper(); must(r, r.cmd.Process.Signal(s)) }
func (r *replica) open(gate string)        { r.Helper(); must(r, r.Open(r.Context(), gate)) }
func (r *replica) inject(f faketf.Fault)   { r.Helper(); must(r, r.Inject(r.Context(), f)) }

func (r *replica) until(what string, holds func(faketf.State) bool) faketf.State {
	r.Helper()
	for deadline := time.Now().Add(patience); ; {
		s, err := r.State(r.Context())
		if err == nil && holds(s) {
			return s
		}
		if time.Now().After(deadline) {
			r.Fatalf("%s never got to %s: %+v, %v", r.name, what, s, err)
		}
		select {
		case <-r.exited:
			r.Fatalf("%s ended (%v) before %s", r.name, r.cmd.ProcessState, what)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (r *replica) at(gate string) faketf.State {
	r.Helper()
	return r.until("gate "+gate, func(s faketf.State) bool { return s.Gate == gate })
}

func (r *replica) in(phase faketf.Phase) faketf.State {
	r.Helper()
	return r.until(string(phase), func(s faketf.State) bool { return s.Phase == phase })
}

func (r *replica) waitsFor(cause string) faketf.State {
	r.Helper()
	return r.until("waiting for "+cause, func(s faketf.State) bool { return strings.Contains(s.WaitingFor, cause) })
}

func (r *replica) sees(members ...int) faketf.State {
	r.Helper()
	return r.until(fmt.Sprint("members ", members), func(s faketf.State) bool { return slices.Equal(s.Members, members) })
}

func (r *replica) exits(want int, logged ...string) {
	r.Helper()
	select {
	case <-r.exited:
	case <-time.After(patience):
		s, _ := r.State(r.Context())
		r.Fatalf("%s is still up: %+v", r.name, s)
	}
	code := r.cmd.ProcessState.ExitCode()
	if status := r.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		code = 128 + int(status.Signal())
	}
	if code != want {
		r.Fatalf("%s exited %d, want %d", r.name, code, want)
	}
	for _, text := range logged {
		if !strings.Contains(r.read("log"), text) {
			r.Fatalf("%s did not log %q", r.name, text)
		}
	}
}

// succeeds is for the leader of a job of the default length.
func (r *replica) succeeds() faketf.Result {
	r.Helper()
	r.exits(0)
	result, err := faketf.ReadResult([]byte(r.read("dev/termination-log")))
	must(r, err)
	logged, err := faketf.ReadResult([]byte(r.read("log")))
	must(r, err)
	if want := faketf.ExpectedValue(faketf.DefaultSteps); result.Value != want || logged != result {
		r.Fatalf("%s reports %+v and logs %+v, want the value %v", r.name, result, logged, want)
	}
	return result
}

// gate is a fault for every replica (""), a role ("ps") or one replica ("worker-1").
func gate(who string, step int, name string) faketf.Fault {
	f := faketf.Fault{Step: &step, Action: faketf.Gate, Gate: name}
	role, index, _ := strings.Cut(who, "-")
	f.Role = role
	if i, err := strconv.Atoi(index); err == nil {
		f.Index = &i
	}
	return f
}

func script(strategy faketf.Strategy, faults ...faketf.Fault) faketf.Script {
	return faketf.Script{Strategy: strategy, ModelDir: "/model", Faults: faults}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s is %v, want %v", what, got, want)
	}
}
