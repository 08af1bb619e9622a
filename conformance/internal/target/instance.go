package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tfjoblab/tfjoblab/conformance/internal/requirement"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// Placement is where one copy of the operator runs.
type Placement struct {
	// Server, CA and Token go into its kubeconfig.
	Server string
	CA     []byte
	Token  string
	// Namespace holds its jobs, and Home its service account.
	Namespace, Home string
	Modes           []requirement.Profile
	Env             map[string]string
	// Dir is a private folder for it, and Log the file that takes its output.
	Dir, Log string
}

// Instance is one copy of the operator, with private ports that it keeps across restarts.
type Instance struct {
	command, env []string
	dir, log     string
	expander     expander
}

// Place prepares a copy of the operator. It sees none of our environment but PATH.
func (t Target) Place(p Placement) (*Instance, error) {
	if t.Image != nil {
		return nil, errors.New("--image needs --cluster kind")
	}
	kubeconfig := filepath.Join(p.Dir, "kubeconfig")
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"tfjoblab": {Server: p.Server, CertificateAuthorityData: p.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"operator": {Token: p.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"tfjoblab": {Cluster: "tfjoblab", AuthInfo: "operator", Namespace: p.Home}},
		CurrentContext: "tfjoblab",
	}, kubeconfig)
	if err != nil {
		return nil, err
	}

	args := slices.Clone(t.Args)
	env := map[string]string{"KUBECONFIG": kubeconfig, "HOME": p.Dir, "PATH": os.Getenv("PATH")}
	maps.Copy(env, t.Env)
	for _, name := range p.Modes {
		args = append(args, t.Modes[name].Args...)
		maps.Copy(env, t.Modes[name].Env)
	}
	maps.Copy(env, p.Env)

	i := &Instance{command: slices.Clone(t.Command), dir: p.Dir, log: p.Log}
	i.expander.values = map[string]string{"namespace": p.Namespace, "home": p.Home, "dir": t.Dir, "tmp": p.Dir, "kubeconfig": kubeconfig}
	for _, arg := range args {
		i.command = append(i.command, i.expander.expand(arg))
	}
	for name, value := range env {
		i.env = append(i.env, name+"="+i.expander.expand(value))
	}
	if i.expander.err != nil {
		i.Release()
		return nil, i.expander.err
	}
	return i, nil
}

// Address returns where the copy listens for ${port:name}, or "" if the target has no such port.
func (i *Instance) Address(name string) string {
	if port, ok := i.expander.values["port:"+name]; ok {
		return "127.0.0.1:" + port
	}
	return ""
}

// CommandLine returns the environment and the arguments that Start uses. Callers must not change them.
func (i *Instance) CommandLine() (env, argv []string) { return i.env, i.command }

// Release gives up the copy's ports.
func (i *Instance) Release() { i.expander.release() }

// Process is one run of an Instance.
type Process struct {
	PID int
	// Done is closed when the process has ended.
	Done <-chan struct{}

	kill   context.CancelFunc
	ending string
}

// Start runs the operator.
func (i *Instance) Start() (*Process, error) {
	log, err := os.OpenFile(i.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	ctx, kill := context.WithCancel(context.Background())
	cmd := emulator.Command(ctx, i.command[0], i.command[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = i.env, i.dir, log, log
	if err := emulator.Start(cmd); err != nil {
		kill()
		return nil, fmt.Errorf("the operator cannot be started: %w", err)
	}
	done := make(chan struct{})
	p := &Process{PID: cmd.Process.Pid, Done: done, kill: kill}
	go func() {
		_ = cmd.Wait() // ProcessState says the same.
		p.ending = cmd.ProcessState.String()
		close(done)
	}()
	return p, nil
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.kill()
	<-p.Done
}

// Ending says how the process ended, or "" while it runs.
func (p *Process) Ending() string {
	select {
	case <-p.Done:
		return p.ending
	default:
		return ""
	}
}

// LogTail returns the end of the operator's log under a heading, for an error message.
func (i *Instance) LogTail() string {
	const lines, width = 15, 400
	data, err := os.ReadFile(i.log)
	text := strings.TrimSpace(string(data))
	if err != nil || text == "" {
		return "The operator's log is empty."
	}
	all := strings.Split(text, "\n")
	tail := "The end of the operator's log (" + i.log + "):"
	for _, line := range all[max(0, len(all)-lines):] {
		tail += "\n  " + strings.ToValidUTF8(line[:min(len(line), width)], "")
	}
	return tail
}
