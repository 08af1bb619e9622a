// Package emulatortest lets a test binary be its own etcd and faketf.
//
//	func TestMain(m *testing.M) {
//		emulatortest.Dispatch()
//		os.Exit(m.Run())
//	}
//
// Tests then pass Etcd() in ControlPlaneOptions and Faketf() in NodeOptions.
package emulatortest

import (
	"os"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

const (
	etcdArg   = "emulatortest-etcd"
	faketfArg = "emulatortest-faketf"
)

// Dispatch does not return if this process was started by way of Etcd or Faketf.
func Dispatch() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[1] {
	case etcdArg:
		os.Exit(emulator.RunEtcd(os.Args[2:]))
	case faketfArg:
		os.Exit(faketf.Main(os.Args[2:]))
	}
}

// Etcd returns the value for ControlPlaneOptions.Etcd.
func Etcd() []string { return []string{self(), etcdArg} }

// Faketf returns the value for NodeOptions.Faketf.
func Faketf() []string { return []string{self(), faketfArg} }

func self() string {
	if path, err := os.Executable(); err == nil {
		return path
	}
	return os.Args[0]
}
