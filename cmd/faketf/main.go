// Command faketf stands in for a TensorFlow training program. See docs/emulator.md.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// version is set by the linker in a release.
var version string

func main() {
	if slices.Equal(os.Args[1:], []string{"--version"}) {
		if info, ok := debug.ReadBuildInfo(); ok && version == "" {
			version = info.Main.Version
		}
		fmt.Println("faketf", version)
		return
	}
	os.Exit(faketf.Main(os.Args[1:]))
}
