// Command mutants shows that the suite can tell right from wrong. It holds faulty variants of the operator,
// each of which a named requirement must fail, and harmless ones, which must pass everything. It is never shipped.
//
//	mutants faulty TFJOBLAB [REQUIREMENT|MUTANT...] [-- certify flags]
//	mutants harmless TFJOBLAB [VARIANT...] [-- certify flags]
//	mutants explore TFJOBLAB [VARIANT...] [-- explore flags]
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/tfjoblab/tfjoblab/operator/internal/app"
)

const (
	// castEnv makes this binary an operator. It holds "requirement=variant" pairs, and "*" stands for every requirement.
	castEnv = "MUTANTS_CAST"
	// namespaceEnv tells the operator which spec it serves: a namespace is the requirement's ID and a suffix.
	namespaceEnv = "MUTANTS_NAMESPACE"
)

func main() {
	if cast, ok := os.LookupEnv(castEnv); ok {
		v := variantFor(cast, os.Getenv(namespaceEnv))
		args := slices.DeleteFunc(os.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "--"+v.ignores+"=") })
		os.Exit(app.Run(args, v.hooks))
	}
	checks := map[string]func(context.Context, suite, []string) error{
		"faulty": checkFaulty, "harmless": checkHarmless, "explore": exploreHarmless,
	}
	if len(os.Args) < 3 || checks[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: mutants faulty|harmless|explore TFJOBLAB [NAME...]")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := checks[os.Args[1]](ctx, suite{tfjoblab: os.Args[2], out: "out/" + os.Args[1], log: os.Stdout}, os.Args[3:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

// variantFor lets one run of the suite try a different variant in each spec.
func variantFor(cast, namespace string) variant {
	requirement := namespace[:max(0, strings.LastIndex(namespace, "-"))]
	for part := range strings.FieldsSeq(cast) {
		if id, name, _ := strings.Cut(part, "="); id == requirement || id == "*" {
			return variants[name]
		}
	}
	return variant{}
}
