package target

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tfjoblab/tfjoblab/conformance/requirement"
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
	// Dir is a private folder for it.
	Dir string
	// Secrets holds a folder for each of the target's Secrets, if it is an image.
	Secrets string
}

// Instance is the command line of one copy of the operator, with private ports.
type Instance struct {
	Command, Env []string
	// Mounts gives an image the folders that a binary would find on this machine.
	Mounts   map[string]string
	expander expander
}

// Place prepares a copy of the operator. A binary sees none of our environment but PATH, and an image none at all.
func (t Target) Place(p Placement) (*Instance, error) {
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
	env := map[string]string{"KUBECONFIG": kubeconfig, "HOME": p.Dir}
	if t.Image == nil {
		env["PATH"] = os.Getenv("PATH")
	}
	maps.Copy(env, t.Env)
	for _, name := range p.Modes {
		args = append(args, t.Modes[name].Args...)
		maps.Copy(env, t.Modes[name].Env)
	}
	maps.Copy(env, p.Env)

	i := &Instance{Command: slices.Clone(t.Command), Mounts: t.mounts(p)}
	i.expander.values = map[string]string{"namespace": p.Namespace, "home": p.Home, "dir": t.Dir, "tmp": p.Dir, "kubeconfig": kubeconfig}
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

func (t Target) mounts(p Placement) map[string]string {
	mounts := map[string]string{}
	if t.uses("${dir}") {
		mounts[t.Dir] = t.Dir
	}
	for _, secret := range t.Secrets {
		mounts[secret.Folder] = filepath.Join(p.Secrets, secret.Name)
	}
	return mounts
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
