// Command faketf stands in for a TensorFlow training program. See docs/faketf.md.
package main

import (
	"os"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func main() {
	os.Exit(faketf.Main(os.Args[1:]))
}
