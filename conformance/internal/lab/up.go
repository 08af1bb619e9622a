package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tfjoblab/tfjoblab/conformance/internal/printable"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site/kind"
	"github.com/tfjoblab/tfjoblab/conformance/internal/target"
	"github.com/tfjoblab/tfjoblab/emulator"
)

// DefaultName is the name of a cluster that was given none.
const DefaultName = kind.DefaultName

const kubeconfigName = "kubeconfig"

// Up serves a cluster until ctx ends. Its files have the same paths each time, so that a debugger's settings can name them.
// out gets one line for a shell, once the cluster is ready; all else goes to options.Progress.
func Up(ctx context.Context, name string, options Options, out io.Writer) (err error) {
	dir, lock, err := claim(name)
	if err != nil {
		return err
	}
	defer lock.Close()
	kubeconfig, logs := filepath.Join(dir, kubeconfigName), filepath.Join(dir, "logs")
	options.OperatorDir, options.LogDir = filepath.Join(dir, "operator"), cmp.Or(options.LogDir, logs)
	removeCredentials := func() error { return errors.Join(os.RemoveAll(kubeconfig), os.RemoveAll(options.OperatorDir)) }
	if err := errors.Join(removeCredentials(), os.RemoveAll(logs)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeCredentials()) }()

	options.Node.CheckImages = true
	options.Node.OnStandIn = func(s emulator.StandIn) {
		fmt.Fprintln(options.Progress, "Stand-in:", printable.Line(DescribeStandIn(s)))
	}
	l, err := Start(ctx, options)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	if err := l.writeKubeconfig(kubeconfig, "tfjoblab-"+name); err != nil {
		return err
	}
	l.welcome(ctx, name, options)
	fmt.Fprintln(out, "export KUBECONFIG="+printable.Command([]string{kubeconfig}))
	return l.serve(ctx, options.Progress)
}

// DescribeStandIn says what the node has put in the place of something that is missing.
func DescribeStandIn(s emulator.StandIn) string {
	switch {
	case s.Kind == "Node":
		return "the local node for Node " + s.Name
	case s.Key != "":
		return fmt.Sprintf("an empty value for the key %s of %s %s/%s", s.Key, s.Kind, s.Namespace, s.Name)
	}
	return fmt.Sprintf("an empty %s %s/%s", s.Kind, s.Namespace, s.Name)
}

// writeKubeconfig makes the file appear whole, since scripts wait for it.
func (l *Lab) writeKubeconfig(path, name string) error {
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: l.Cluster.Host, CertificateAuthorityData: l.Cluster.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: l.Cluster.AdminToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path+".new")
	if err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (l *Lab) welcome(ctx context.Context, name string, options Options) {
	say := func(format string, args ...any) { fmt.Fprintf(options.Progress, format+"\n", args...) }
	if options.NoOperator {
		env, argv := l.Operator.CommandLine()
		env = slices.DeleteFunc(env, func(v string) bool { return strings.HasPrefix(v, "PATH=") || strings.HasPrefix(v, "HOME=") })
		slices.Sort(env)
		say("Kubernetes %s is up, with the CRD, RBAC and admission of %s and no operator. To run yours under its service account:",
			l.Cluster.Version, options.Target.Name)
		say("  %s", printable.Command(slices.Concat([]string{"env"}, env, argv)))
		if l.Cluster.HasWebhooks() {
			say("The API server calls its webhook at %s, and may refuse TFJobs while that does not answer.",
				l.Operator.Address(target.WebhookPort))
		}
	} else {
		say("Kubernetes %s is up, with the operator %s.", l.Cluster.Version, options.Target.Name)
	}
	say("Logs are in %s.", options.LogDir)
	if _, err := exec.LookPath("kubectl"); err != nil {
		if found, _ := emulator.FindBinaries(ctx, l.Cluster.Version); found.Kubectl != "" {
			say("kubectl is not on PATH; there is one at %s.", found.Kubectl)
		}
	}
	say("Ctrl-C or `%s` ends the cluster. To use it from another shell:", command("down", name))
}

// serve starts an operator again when it ends, as a Deployment would, so that a new build can be tried by ending the old.
func (l *Lab) serve(ctx context.Context, progress io.Writer) error {
	var nodeFailed bool
	started, delay := time.Now(), time.Second
	for pause(ctx, 200*time.Millisecond) {
		if err := l.Cluster.Err(); err != nil {
			return err
		}
		_ = l.route.Follow(ctx) // The next round tries again.
		// One pod that the node cannot serve should not cost the user all else in the cluster.
		if err := l.Node.Err(); err != nil && !nodeFailed {
			nodeFailed = true
			fmt.Fprintln(progress, "The node had a failure, so pods may not behave as on a real one:", printable.Text(err.Error()))
		}
		for err := l.Operator.Err(); err != nil; err = l.Operator.Revive(ctx) {
			if time.Since(started) > time.Minute {
				delay = time.Second
			}
			fmt.Fprintf(progress, "%s\nStarting it again in %s.\n", printable.Text(err.Error()), delay)
			if !pause(ctx, delay) {
				return nil
			}
			started, delay = time.Now(), min(2*delay, 30*time.Second)
		}
	}
	return nil
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
