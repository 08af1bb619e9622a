package faketf_test

import (
	"strings"
	"testing"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

var badScripts = map[string]string{
	`{"version":2}`:        "version 2",
	`{"strategy":"idle"}`:  `"idle" is not one of`,
	`{"steps":-1}`:         "steps is -1",
	`{"stepTime":"5"}`:     "missing unit",
	`{"modelDir":"model"}`: "absolute",
	`{"fault":[]}`:         `unknown field "fault"`,
	`{} {}`:                "text follows",

	`{"faults":[{"action":"Exit","code":256}]}`:                 "faults[0]: code is 256",
	`{"faults":[{"action":"Gate"}]}`:                            "gate name",
	`{"faults":[{"action":"SlowStart"}]}`:                       "delay",
	`{"faults":[{"action":"Hang","step":21}]}`:                  "never reached",
	`{"strategy":"Idle","faults":[{"action":"Hang","step":1}]}`: "no steps",
}

func TestParseScriptNamesTheMistake(t *testing.T) {
	for text, want := range badScripts {
		if _, err := faketf.ParseScript(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseScript(f *testing.F) {
	for text := range badScripts {
		f.Add(text)
	}
	f.Add(`{"stepTime":"1.5s","faults":[{"role":"ps","index":0,"step":-1,"action":"Gate","gate":"g"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := faketf.ParseScript(text)
		if err != nil {
			return
		}
		if again, err := faketf.ParseScript(s.String()); err != nil || again.String() != s.String() {
			t.Fatalf("%s came back as %s, %v", s, again, err)
		}
	})
}

func TestReadResultTakesTheLastOfALog(t *testing.T) {
	log := `faketf result: {"version":1,"steps":1}` + "\n" + `12:00 faketf result: {"version":1,"steps":2,"value":0.5}` + "\ndone\n"
	if r, err := faketf.ReadResult([]byte(log)); err != nil || r.Steps != 2 || r.Value != 0.5 {
		t.Errorf("got %+v, %v", r, err)
	}
	for _, bad := range []string{"done", "faketf result: {", `faketf result: {"version":2}`} {
		if r, err := faketf.ReadResult([]byte(bad)); err == nil {
			t.Errorf("%q gave %+v", bad, r)
		}
	}
}
