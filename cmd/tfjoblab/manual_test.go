//go:build linux

package main

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// page is one Markdown file of the manual.
type page struct {
	// path is relative to the checkout.
	path string
	// prose is the text outside the blocks.
	prose  string
	blocks []block
}

// block is a fenced block of code.
type block struct{ language, text string }

var (
	fenced     = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	inlineCode = regexp.MustCompile("`[^`\n]+`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	htmlAnchor = regexp.MustCompile(`<a id="([^"]+)">`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readManual(t *testing.T) []page {
	g := NewWithT(t)
	root := os.DirFS(fixture(t, "."))
	paths, err := fs.Glob(root, "docs/*.md")
	g.Expect(paths, err).NotTo(BeEmpty())
	var pages []page
	for _, path := range append(paths, "README.md", "CONTRIBUTING.md") {
		text, err := fs.ReadFile(root, path)
		g.Expect(err).NotTo(HaveOccurred())
		p := page{path: path, prose: fenced.ReplaceAllString(string(text), "")}
		for _, match := range fenced.FindAllStringSubmatch(string(text), -1) {
			p.blocks = append(p.blocks, block{language: match[1], text: match[2]})
		}
		pages = append(pages, p)
	}
	return pages
}

// anchors names the page's headings as GitHub does.
func (p page) anchors() (names []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	for _, match := range htmlAnchor.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, anchors := readManual(t), map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	inReadme := map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			path := filepath.Join(filepath.Dir(p.path), cmp.Or(file, filepath.Base(p.path)))
			if _, err := os.Stat(fixture(t, path)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, match[1])
			} else if anchor != "" && !slices.Contains(anchors[path], anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", p.path, match[1], path)
			}
			inReadme[path] = inReadme[path] || p.path == "README.md"
		}
	}
	for _, p := range pages {
		if !inReadme[p.path] {
			t.Errorf("README.md does not link to %s", p.path)
		}
	}
}
