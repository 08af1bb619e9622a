// Command tfjob-operator runs the TFJobs of a cluster.
package main

import (
	"os"

	"github.com/tfjoblab/tfjoblab/operator"
)

func main() {
	os.Exit(operator.Main(os.Args[1:]))
}
