package main

import (
	"go/types"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	internal = "package inner; type A struct{ X int; y int }; func (*A) M()"
	first    = `package p; import "` + module + `internal/inner"; func F(int); type A = inner.A; const C = "c";`
	added    = "func G[T any](T) {}"
)

// declaring returns a public package whose internal one has been moved to a folder.
func declaring(g Gomega, source, inner, folder string) []*types.Package {
	path := module + "internal/" + folder
	dependency, err := imported{}.parse(path, inner)
	g.Expect(err).NotTo(HaveOccurred())
	p, err := imported{path: dependency}.parse(module+"p", strings.Replace(source, "internal/inner", "internal/"+folder, 1))
	g.Expect(err).NotTo(HaveOccurred())
	return []*types.Package{p}
}

func TestANameThatTheManualShowsMustStay(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	shown := sets.New("A", "C", "F", "G")
	g.Expect(check(dir, declaring(g, first, internal, "here"), shown)).To(Succeed())
	g.Expect(check(dir, declaring(g, first+added, internal, "moved"), shown)).To(Succeed())

	for want, changed := range map[string][2]string{
		"G: removed":       {first, internal},
		"F: changed":       {strings.Replace(first, "F(int)", "F(string)", 1) + added, internal},
		"C: value changed": {strings.Replace(first, `"c"`, `"d"`, 1) + added, internal},
		"A.X: removed":     {first + added, strings.Replace(internal, "X int;", "", 1)},
		"M: removed":       {first + added, strings.Replace(internal, "M()", "m()", 1)},
	} {
		g.Expect(check(dir, declaring(g, changed[0], changed[1], "moved"), shown)).To(MatchError(ContainSubstring(want)))
	}
	g.Expect(check(dir, nil, shown)).To(MatchError(ContainSubstring("is gone")))
	g.Expect(check(dir, declaring(g, first+added, internal, "moved"), shown)).To(Succeed(), "a refused change is not recorded")
	g.Expect(check(dir, declaring(g, first, internal, "moved"), sets.New("F"))).To(Succeed(), "the manual does not show G")
}
