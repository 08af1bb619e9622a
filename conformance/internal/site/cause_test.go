package site

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

func TestHindranceNamesOnlyWhatTheClusterDenied(t *testing.T) {
	g, log := NewWithT(t), filepath.Join(t.TempDir(), "log")
	g.Expect(os.WriteFile(log, []byte(`{"error": "no matches for kind \"Ingress\" in version \"extensions/v1beta1\""}`), 0o600)).To(Succeed())
	var h history.History
	for _, r := range []history.Request{
		{Verb: "create", Resource: "pods", Name: "a", Code: http.StatusForbidden},
		{Verb: "create", Resource: "pods", Name: "b", Code: http.StatusForbidden},
		{Verb: "delete", Resource: "pods", Code: http.StatusForbidden, Injected: true},
		{Verb: "get", Resource: "services", Name: "gone", Code: http.StatusNotFound},
		{Verb: "list", Resource: "podgroups", Code: http.StatusNotFound},
	} {
		h = append(h, history.Record{Request: &r})
	}

	g.Expect(Hindrance(h, log)).To(Equal("the API server forbade it to create pods (403), and the cluster has no API for it to list podgroups (404), " +
		"and the cluster has no API for the kind Ingress in extensions/v1beta1"))
	g.Expect(Hindrance(h[2:4], "")).To(BeEmpty())
}

func TestALongStackDoesNotHideThePanic(t *testing.T) {
	g, log := NewWithT(t), filepath.Join(t.TempDir(), "log")
	g.Expect(os.WriteFile(log, []byte("started\npanic: nil map\n"+strings.Repeat("\tframe\n", 100)), 0o600)).To(Succeed())

	g.Expect(LogTail(log)).To(ContainSubstring(":\n  panic: nil map\n"))
}

func TestARecoveredPanicIsGivenWithItsLine(t *testing.T) {
	const stack = "goroutine 7 [running]:\nruntime.logPanic()\n\t/mod/util/runtime/runtime.go:75 +0x1\npanic({0x1})\n" +
		"\t/go/src/runtime/panic.go:785 +0x2\nruntime.mapassign()\n\t/go/src/runtime/map.go:10 +0x3\nmain.sync()\n\t/src/job.go:42 +0x4\n"
	for log, want := range map[string]string{
		"started\n": "",
		"E0101 runtime.go:79] Observed a panic: nil map\n" + stack:                         "nil map, at /src/job.go:42",
		"INFO\tObserved a panic in reconciler: nil map\t{}\n" + stack:                      "nil map, at /src/job.go:42",
		`{"msg":"Observed a panic","panic":"nil map","stacktrace":` + strconv.Quote(stack): "nil map, at /src/job.go:42",
		`"Observed a panic" panic="nil map" stacktrace=<` + "\n" + stack:                   "nil map, at /src/job.go:42",
		"Observed a panic\n": "a panic",
	} {
		NewWithT(t).Expect(RecoveredPanic([]byte(log))).To(Equal(want), log)
	}
}
