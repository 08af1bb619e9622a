package input_test

import (
	"testing"
	"time"
)

type header struct {
	Version uint8 `json:"version"`
}

type settings struct {
	header
	Since    *time.Time `json:"since,omitempty"`
	Features []string   `json:"features"`
	Modes    map[string]struct {
		Args []string `json:"args"`
	} `json:"modes"`
	Extra  any `json:"extra"`
	Hidden int `json:"-"`
}

func TestDecode(t *testing.T) {
	var s settings
	err := parse(t, "version: 1\nsince: 2020-01-02T00:00:00Z\nfeatures:\nextra: [1]\nmodes: {gang: {args: [a]}}")[0].Decode(&s)
	if err != nil || s.Version != 1 || s.Since.Day() != 2 || s.Modes["gang"].Args[0] != "a" {
		t.Errorf("got %+v, %v", s, err)
	}
	for text, want := range map[string]string{
		"version: 1\nfeatrues: []":      `^f:2: unknown key "featrues" in the document; did you mean "features"\?`,
		"Version: 1":                    `did you mean "version"`,
		"Hidden: 1":                     `the keys are extra, features, modes, since, version$`,
		"modes:\n  gang:\n    arg: []":  `^f:3: unknown key "arg" in modes.gang; did you mean "args"`,
		"features:\n- a\n- on":          `^f:3: features.1 must be a string, not on; put it in quotes`,
		"{\"features\": [\n\"a\",\n1]}": `^f:3: features.1 must be a string, not 1; put it in quotes`,
		"features: a":                   `^f:1: features must be a list, not a string$`,
		"extra: 1\nversion: 300":        `^f:2: version is 300, which does not fit`,
		"extra: 1\nsince: today":        `^f:2: since is the string "today", which cannot be read: parsing time`,
		"- 1":                           `^f:1: the document must be a mapping, not a list`,
		"extra: &m\n  args: 1\nmodes:\n  gang: {<<: *m}": `^f:2: modes.gang.args must be a list`,
	} {
		wantError(t, parse(t, text)[0].Decode(new(settings)), want)
	}
}
