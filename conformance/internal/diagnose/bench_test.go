package diagnose

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
)

// BenchmarkDiagnose reads copies of a real job that is in trouble, each with its 4 pods, 4 Services and events.
// MiB is all the memory that the process has taken so far, so the sizes go up.
func BenchmarkDiagnose(b *testing.B) {
	g := NewWithT(b)
	text := file(g, "hung-chief"+v194)
	items := text[strings.Index(text, "\n- ")+1 : strings.Index(text, "\nkind: List")+1]
	compact, err := yaml.YAMLToJSON([]byte(items))
	g.Expect(err).NotTo(HaveOccurred())
	var indented bytes.Buffer
	g.Expect(json.Indent(&indented, compact, "    ", "    ")).To(Succeed())

	for _, jobs := range []int{2000, 20000} {
		for _, form := range []struct{ name, head, items, between, tail string }{
			{"yaml", "apiVersion: v1\nitems:\n", items, "", "kind: List\n"},
			{"json", `{"items": [`, strings.Trim(indented.String(), "[]"), ",", `], "kind": "List"}`},
		} {
			b.Run(fmt.Sprint(jobs, "/", form.name), func(b *testing.B) {
				path := filepath.Join(b.TempDir(), "dump")
				out, err := os.Create(path)
				g.Expect(err).NotTo(HaveOccurred())
				buffered := bufio.NewWriter(out)
				for i, before := 0, form.head; i < jobs; i, before = i+1, form.between {
					fmt.Fprint(buffered, before, strings.NewReplacer("training.", "training.", "train", fmt.Sprint("train", i)).Replace(form.items))
				}
				fmt.Fprint(buffered, form.tail)
				g.Expect([]error{buffered.Flush(), out.Close()}).To(HaveEach(Succeed()))
				b.SetBytes(int64(jobs * len(form.items)))

				for b.Loop() {
					builder := dump.NewBuilder(nil)
					g.Expect(builder.ReadFile(path, nil)).To(Succeed())
					result := Diagnose(builder.Dump("", time.Time{}))
					result.Print(io.Discard)
					g.Expect(result.Jobs).To(Equal(jobs))
					g.Expect(len(result.Findings)).To(Equal(jobs))
				}
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.Sys>>20), "MiB")
			})
		}
	}
}
