package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// Placement is where one copy of the operator runs.
type Placement struct {
	// Server, CA and Token go into its kubeconfig and its service account's folder.
	Server string
	CA     []byte
	Token  string
	// Namespace holds its jobs, and Home its service account.
	Namespace, Home string
	Modes           []requirement.Profile
	Env             map[string]string
	// Dir is a private folder for it.
	Dir string
	// Secrets holds a folder for each of the target's Secrets, unless those are put in place on this machine.
	Secrets string
}

// accountFolder is where a pod finds its service account.
const accountFolder = "/var/run/secrets/kubernetes.io/serviceaccount"

// farZone is a TZif file for UTC+05:45, so that local time cannot pass for UTC. A zone's name would need a database in the image.
const farZone = "TZif\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + // version 1, reserved
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + // no indicators, leap seconds or transitions
	"\x00\x00\x00\x01\x00\x00\x00\x06" + // one offset, and six bytes of names
	"\x00\x00\x50\xdc\x00\x00" + "+0545\x00"

// Instance is the command line of one copy of the operator, with private ports. For an image, Command is only the arguments.
type Instance struct {
	Command, Env []string
	// Dir is its ${tmp}, and the only folder of this machine that an image can write to.
	Dir string
	// Mounts maps the paths at which it expects something to those on this machine.
	Mounts   map[string]string
	expander expander
	// account is the folder of its service account on this machine.
	account string
}

// Place prepares a copy of the operator. A binary sees none of our environment but PATH, and an image none at all.
func (t Target) Place(p Placement) (*Instance, error) {
	i := &Instance{Command: slices.Clone(t.Command), Dir: p.Dir, Mounts: map[string]string{}, account: filepath.Join(p.Dir, "account")}
	kubeconfig, zone := filepath.Join(p.Dir, "kubeconfig"), filepath.Join(p.Dir, "localtime")
	env, account := map[string]string{"PATH": os.Getenv("PATH")}, i.account
	err := errors.Join(i.writeAccount(p), i.mount(t, p), os.WriteFile(zone, []byte(farZone), 0o600))
	if t.Image != nil && err == nil {
		env, err = i.setUpImage(t, p)
		account, i.Mounts[kubeconfig], i.Mounts[zone] = accountFolder, kubeconfig, zone
	}
	if err = cmp.Or(err, p.writeKubeconfig(kubeconfig, filepath.Join(account, "token"))); err != nil {
		return nil, err
	}

	args := slices.Clone(t.Args)
	env["KUBECONFIG"], env["HOME"], env["TZ"] = kubeconfig, i.Dir, ":"+zone
	maps.Copy(env, t.Env)
	for _, name := range p.Modes {
		args = append(args, t.Modes[name].Args...)
		maps.Copy(env, t.Modes[name].Env)
	}
	maps.Copy(env, p.Env)

	i.expander.values = map[string]string{"namespace": p.Namespace, "home": p.Home, "dir": t.Dir, "tmp": i.Dir, "kubeconfig": kubeconfig}
	for _, arg := range args {
		i.Command = append(i.Command, i.expander.expand(arg))
	}
	for name, value := range env {
		i.Env = append(i.Env, name+"="+i.expander.expand(value))
	}
	if i.expander.err != nil {
		i.Release()
		return nil, i.expander.err
	}
	return i, nil
}

func (p Placement) writeKubeconfig(path, tokenFile string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"tfjoblab": {Server: p.Server, CertificateAuthorityData: p.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"operator": {TokenFile: tokenFile}},
		Contexts:       map[string]*clientcmdapi.Context{"tfjoblab": {Cluster: "tfjoblab", AuthInfo: "operator", Namespace: p.Home}},
		CurrentContext: "tfjoblab",
	}, path)
}

func (i *Instance) writeAccount(p Placement) error {
	return errors.Join(os.MkdirAll(i.account, 0o700), i.SetToken(p.Token),
		os.WriteFile(filepath.Join(i.account, "ca.crt"), p.CA, 0o600),
		os.WriteFile(filepath.Join(i.account, "namespace"), []byte(p.Home), 0o600))
}

// SetToken replaces the token's file in one step, as a kubelet does.
func (i *Instance) SetToken(token string) error {
	next := filepath.Join(i.account, "..token")
	if err := os.WriteFile(next, []byte(token), 0o600); err != nil {
		return err
	}
	return os.Rename(next, filepath.Join(i.account, "token"))
}

func (i *Instance) mount(t Target, p Placement) (err error) {
	for _, secret := range t.Secrets {
		i.Mounts[secret.Folder] = filepath.Join(p.Secrets, secret.Name)
	}
	for n, path := range slices.Sorted(maps.Keys(t.Files)) {
		i.Mounts[path] = filepath.Join(p.Dir, fmt.Sprint("file-", n))
		err = cmp.Or(err, os.WriteFile(i.Mounts[path], []byte(t.Files[path]), 0o600))
	}
	return err
}

// setUpImage gives an image what a kubelet would, and returns its environment.
// It gets a folder below the placement's, so that it cannot turn what we write or mount into a link.
func (i *Instance) setUpImage(t Target, p Placement) (env map[string]string, err error) {
	server, err := url.Parse(p.Server)
	if err != nil {
		return nil, err
	}
	i.Dir, i.Mounts[accountFolder] = filepath.Join(p.Dir, "tmp"), i.account
	if t.uses("${dir}") {
		i.Mounts[t.Dir] = t.Dir
	}
	env = map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	if t.Image.InEngine != "" {
		clear(env) // The engine sets what the image asks for.
	}
	for _, variable := range t.Image.Config.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"] = server.Hostname(), server.Port()
	return env, os.MkdirAll(i.Dir, 0o700)
}

// Address returns where the copy listens for ${port:name}, or "" if the target has no such port.
func (i *Instance) Address(name string) string {
	if port, ok := i.expander.values["port:"+name]; ok {
		return "127.0.0.1:" + port
	}
	return ""
}

// Release gives up the ports.
func (i *Instance) Release() {
	for _, claim := range i.expander.claims {
		_ = claim.Close()
	}
}
