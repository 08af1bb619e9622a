// Command apicheck holds the module's exported names against those recorded in its folder api.
// It records each change, but fails if a name that the manual shows has been removed or changed.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/util/sets"
)

//go:generate go run . ../../../..

const module = "github.com/tfjoblab/tfjoblab/"

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: apicheck CHECKOUT")
		os.Exit(2)
	}
	public, err := load(os.Args[1])
	shown, unread := namesInManual(os.Args[1])
	if err = errors.Join(err, unread); err == nil {
		err = check("api", public, shown)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var (
	exportedName = regexp.MustCompile(`\b[A-Z]\w*`)
	markdownCode = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
)

// namesInManual returns the capitalized words in the manual's code, and in the Go examples that it links to.
func namesInManual(checkout string) (sets.Set[string], error) {
	names := sets.New[string]()
	for _, pattern := range []string{"README.md", "docs/*.md", "conformance/testdata/outside/*.go"} {
		files, _ := filepath.Glob(filepath.Join(checkout, pattern)) // Only a bad pattern fails.
		if len(files) == 0 {
			return nil, fmt.Errorf("%s has no %s", checkout, pattern)
		}
		for _, file := range files {
			code, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			if filepath.Ext(file) == ".md" {
				code = bytes.Join(markdownCode.FindAll(code, -1), nil)
			}
			names.Insert(exportedName.FindAllString(string(code), -1)...)
		}
	}
	return names, nil
}

func isPublic(path string) bool { return !strings.Contains(path+"/", "/internal/") }

// load returns the packages that another module can import, as they are on Linux.
func load(checkout string) (public []*types.Package, err error) {
	config := &packages.Config{Dir: checkout, Mode: packages.NeedName | packages.NeedTypes, Env: append(os.Environ(), "GOOS=linux")}
	loaded, err := packages.Load(config, "./...")
	for _, p := range loaded {
		for _, problem := range p.Errors {
			err = errors.Join(err, problem)
		}
		if p.Name != "main" && isPublic(p.PkgPath) {
			public = append(public, p.Types)
		}
	}
	return public, err
}

func check(dir string, public []*types.Package, shown sets.Set[string]) (problems error) {
	gone := map[string]bool{}
	files, _ := filepath.Glob(filepath.Join(dir, "*.txt")) // Only a bad pattern fails.
	for _, file := range files {
		gone[file] = true
	}
	for _, p := range public {
		file := filepath.Join(dir, strings.ReplaceAll(strings.TrimPrefix(p.Path(), module), "/", "-")+".txt")
		delete(gone, file)
		if err := update(file, p, shown); err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s: %w", p.Path(), err))
		}
	}
	for file := range gone {
		problems = errors.Join(problems, fmt.Errorf("the package that %s records is gone", file))
	}
	return problems
}

// update records a package, unless that would break a user of what is recorded.
func update(file string, p *types.Package, shown sets.Set[string]) error {
	known, source := imported{}.add(p), stubOf(p)
	now, err := known.parse(p.Path(), source)
	if err != nil {
		return fmt.Errorf("its declarations cannot be recorded: %w\n%s", err, source)
	}
	recorded, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		recorded = []byte(source)
	} else if err != nil {
		return err
	}
	before, err := known.parse(p.Path(), string(recorded))
	if err != nil {
		return fmt.Errorf("what %s records no longer holds: %w", file, err)
	}
	for _, change := range apidiff.Changes(before, now).Changes {
		// A message begins with what has changed, as in "(*Node).Stop: removed".
		subject, _, _ := strings.Cut(change.Message, ":")
		if !change.Compatible && shown.HasAny(exportedName.FindAllString(subject, -1)...) {
			err = errors.Join(err, errors.New("this would break its users: "+change.Message))
		}
	}
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(source), 0o644)
}
