package main

import (
	"io"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

func TestSubjectsKeepTheirOwnFlags(t *testing.T) {
	g := NewWithT(t)
	s, err := parseArgs([]string{
		"--loads", "fleet", "--arg=--first", "vs",
		"--target", "kubeflow-v1.9", "--binary", os.Args[0], "--manifests", ".", "--name", "tuned", "--arg=--second", "vs",
	}, io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.loads).To(HaveLen(1))
	var got []string
	for _, subject := range s.subjects {
		got = append(got, subject.Name+" "+strings.Join(subject.under(s.loads[0]).Args, " "))
	}
	g.Expect(got).To(HaveExactElements(
		MatchRegexp(`^tfjoblab .*idle-grace=20s .* --first$`),
		And(MatchRegexp(`^tuned --enable-scheme=tfjob .* --second$`), Not(MatchRegexp("--first|idle-grace"))),
		MatchRegexp(`^tfjoblab .*health}( --default-annotation=\S+)+$`),
	))
}

func TestBadUsageNamesItsCause(t *testing.T) {
	for args, want := range map[string]string{
		"--loads 100-jobs,many":     `no load "many"`,
		"--runs 0":                  "at least 1",
		"--seeds 1,x":               `not "x"`,
		"--runs 1 and":              `unexpected argument "and"`,
		"vs --target kubeflow-v1.9": "pass --binary",
	} {
		_, err := parseArgs(strings.Fields(args), io.Discard)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), args)
	}
}

var (
	testJob   = job{"ns", "j", smallSize}
	testOwner = metav1.OwnerReference{Controller: new(true)}
)

func TestCensusRefusesWorkDoneWrong(t *testing.T) {
	see := func(c *census, what watch.EventType, name string, owners ...metav1.OwnerReference) {
		c.note("pods", what, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners}})
	}
	for want, wrong := range map[string]func(*census){
		"created again":        func(c *census) { see(c, watch.Added, "j-ps-0", testOwner) },
		"no replica's":         func(c *census) { see(c, watch.Added, "j-worker-2", testOwner) },
		"no owner":             func(c *census) { see(c, watch.Added, "j-worker-1") },
		"while its job needed": func(c *census) { see(c, watch.Deleted, "j-ps-0", testOwner) },
		"watch on pods broke":  func(c *census) { c.note("pods", watch.Error, &metav1.Status{}) },
	} {
		g, c := NewWithT(t), newCensus([]job{testJob})
		see(c, watch.Added, "j-ps-0", testOwner)
		g.Expect(c.awaitCreated(t.Context(), 1)).NotTo(BeZero())
		wrong(c)
		_, err := c.awaitCreated(t.Context(), 1)
		g.Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestPodMustKnowItsPlace(t *testing.T) {
	g := NewWithT(t)
	pods, _ := testJob.children(testOwner)
	g.Expect(testJob.chief().checkPod(pods[0])).To(Succeed())
	g.Expect(testJob.chief().checkPod(pods[1])).To(MatchError(ContainSubstring("task ps-0")))
	g.Expect(job{"ns", "j", 5}.chief().checkPod(pods[0])).To(MatchError(ContainSubstring("lists 2 of role Worker, not 3")))
	pods[0].Spec.Containers[0].Env = nil
	g.Expect(testJob.chief().checkPod(pods[0])).To(MatchError(ContainSubstring("no TF_CONFIG")))
}

func TestOnlyTheOperatorsRequestsCount(t *testing.T) {
	g := NewWithT(t)
	counted, err := parseRequests([]byte(`# TYPE apiserver_request_total counter
apiserver_request_total{code="201",resource="tfjobs",subresource="",verb="POST"} 1
apiserver_request_total{code="200",resource="pods",subresource="status",verb="PATCH"} 5
apiserver_request_total{code="201",resource="pods",subresource="",verb="POST"} 4
apiserver_request_total{code="409",resource="tfjobs",subresource="status",verb="PUT"} 2
apiserver_request_total{code="200",resource="pods",subresource="",verb="WATCH"} 7
apiserver_request_total{code="200",resource="leases",subresource="",verb="PUT"} 9
apiserver_request_total{code="200",resource="",subresource="/readyz",verb="GET"} 3
apiserver_request_terminations_total{code="429",resource="pods",verb="POST"} 8
`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(counted.minus(ownRequests([]job{testJob}))).To(Equal(requests{{"POST", "pods", false}: 4, {"PUT", "tfjobs/status", true}: 2}))
	g.Expect(parseRequests([]byte("other 1\n"))).Error().To(HaveOccurred())
}

func TestTableGivesMediansAndRatios(t *testing.T) {
	cpu := func(values ...float64) (runs []figures) {
		for _, value := range values {
			runs = append(runs, figures{{"Refused", percent, 0}, {operatorCPU, seconds, value}})
		}
		return runs
	}
	few := table{"Few", []string{"a", "b"}, [][]figures{cpu(9, 1, 2), cpu(3, 5)}}
	many := table{"Many", few.subjects, [][]figures{cpu(20), cpu(80)}}
	var out strings.Builder
	few.write(&out)
	growth(few, many).write(&out)
	NewWithT(t).Expect(strings.Join(strings.Fields(out.String()), " ")).To(Equal("Few a b a / b" +
		" Refused 0.0% (0.0% to 0.0%) 0.0% (0.0% to 0.0%) -" +
		" Operator CPU 2.00 s (1.00 s to 9.00 s) 4.00 s (3.00 s to 5.00 s) 0.50" +
		" Many over Few a b a / b Operator CPU 10.00 20.00 0.50"))
}
