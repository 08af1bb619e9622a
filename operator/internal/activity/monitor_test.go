package activity

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

const (
	grace  = 10 * time.Minute
	window = 15 * time.Second
)

// cluster has pods that are idle unless a test says otherwise, on a node whose clock is a day behind.
type cluster struct {
	*Monitor
	mu   sync.Mutex
	pods []string
	// busy holds since when and until when a pod computes, and chatty until when it logs.
	busy             map[string][2]time.Time
	chatty           map[string]time.Time
	logErr, usageErr error
	frozenAt         time.Time
	requests, wakes  int
}

func nodeTime(t time.Time) time.Time { return t.Add(-24 * time.Hour) }

func (c *cluster) LastLine(_ context.Context, _ string, container plan.Container) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests++
	last := c.chatty[container.Pod]
	if last.After(time.Now()) {
		last = time.Now()
	}
	return nodeTime(last).String(), c.logErr
}

func (c *cluster) Usage(context.Context, string) (samples []Sample, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests++
	end := time.Now().Truncate(window)
	if !c.frozenAt.IsZero() {
		end = c.frozenAt
	}
	for _, pod := range c.pods {
		s := Sample{Pod: pod, Container: "tensorflow", End: nodeTime(end), Window: window, Millicores: 3}
		if busy := c.busy[pod]; busy[0].Before(end) && busy[1].After(end.Add(-window)) {
			s.Millicores = 900
		}
		samples = append(samples, s)
	}
	return samples, c.usageErr
}

func (c *cluster) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cluster) computes(pod string, d time.Duration) {
	c.set(func() { c.busy[pod] = [2]time.Time{time.Now(), time.Now().Add(d)} })
}

func (c *cluster) chats(pod string, d time.Duration) {
	c.set(func() { c.chatty[pod] = time.Now().Add(d) })
}

func (c *cluster) submit(job string, size int) {
	q := plan.Question{Topic: "all", Span: grace, Routine: true}
	for i := range size {
		q.Containers = append(q.Containers, plan.Container{Pod: fmt.Sprint(job, "-", i), Name: "tensorflow"})
		c.set(func() { c.pods = append(c.pods, q.Containers[i].Pod) })
	}
	c.Ask(types.NamespacedName{Name: job}, []plan.Question{q})
}

func (c *cluster) after(d time.Duration) plan.Finding {
	time.Sleep(d)
	synctest.Wait()
	return c.Findings(types.NamespacedName{Name: "j"})["all"]
}

func simulate(t *testing.T, name string, story func(*WithT, *cluster)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			c := &cluster{busy: map[string][2]time.Time{}, chatty: map[string]time.Time{}}
			c.Monitor = New(t.Context(), c, func(types.NamespacedName) { c.set(func() { c.wakes++ }) })
			story(NewWithT(t), c)
		})
	})
}

var (
	calm    = HaveField("Calm", BeNumerically(">=", grace))
	idle    = And(calm, HaveField("NoLog", ""), HaveField("NoUsage", ""))
	notIdle = Not(idle)
)

// never looks as often as a pass might.
func never(g *WithT, c *cluster, d time.Duration) {
	g.THelper()
	for range d / window {
		g.Expect(c.after(window)).To(notIdle)
	}
}

func TestFindings(t *testing.T) {
	simulate(t, "idle pods are found, and their job is woken", func(g *WithT, c *cluster) {
		c.submit("j", 3)
		never(g, c, grace)
		g.Expect(c.after(7 * time.Minute)).To(idle)
		g.Expect(c.wakes).To(BeNumerically(">", 0))

		c.chats("j-2", time.Second)
		g.Expect(c.after(grace / 2)).To(And(notIdle, HaveField("Worked", true)))
	})
	simulate(t, "so are those whose logs take longer to read than the pause between rounds", func(g *WithT, c *cluster) {
		c.submit("j", 1200)
		g.Expect(c.after(time.Hour)).To(idle)
	})
	simulate(t, "any one that computes or logs is enough", func(g *WithT, c *cluster) {
		c.submit("j", 3)
		c.computes("j-1", time.Hour)
		never(g, c, time.Hour)
		c.chats("j-2", time.Hour)
		never(g, c, time.Hour+grace)
		g.Expect(c.after(grace + 2*time.Minute)).To(idle)
	})
	simulate(t, "a short burst between two rounds is seen", func(g *WithT, c *cluster) {
		c.submit("j", 1)
		for range 20 {
			c.computes("j-0", time.Second)
			never(g, c, grace-2*window)
		}
	})
	simulate(t, "a gap in the samples starts the wait again", func(g *WithT, c *cluster) {
		c.submit("j", 1)
		c.after(grace)
		c.set(func() { c.usageErr = errors.New("unavailable") })
		c.after(3 * window)
		c.set(func() { c.usageErr = nil })
		never(g, c, grace)
		g.Expect(c.after(grace / 2)).To(idle)
	})
	simulate(t, "a stale sample says nothing", func(g *WithT, c *cluster) {
		c.submit("j", 1)
		c.set(func() { c.frozenAt = time.Now() })
		never(g, c, time.Hour)
		g.Expect(c.after(0)).To(And(calm, HaveField("NoUsage", ContainSubstring("no recent sample"))))
	})
	simulate(t, "a source that is forbidden is named, and the other still shows work", func(g *WithT, c *cluster) {
		c.logErr = apierrors.NewForbidden(corev1.Resource("pods/log"), "", nil)
		c.submit("j", 1)
		g.Expect(c.after(time.Hour)).To(And(calm, HaveField("NoLog", ContainSubstring("RBAC"))))
		c.computes("j-0", time.Hour)
		g.Expect(c.after(grace / 2)).NotTo(calm)
	})
	simulate(t, "other containers start with no evidence", func(g *WithT, c *cluster) {
		c.submit("j", 1)
		g.Expect(c.after(time.Hour)).To(idle)
		c.submit("j", 2)
		never(g, c, grace)
	})
}

func TestCost(t *testing.T) {
	simulate(t, "a short job costs nothing, nor does one that has ended", func(g *WithT, c *cluster) {
		c.submit("j", 4)
		c.after(4 * time.Minute)
		c.Ask(types.NamespacedName{Name: "j"}, nil)
		c.after(time.Hour)
		g.Expect(c.requests).To(BeZero())
	})
	simulate(t, "nothing is sampled once the last suspect has gone", func(g *WithT, c *cluster) {
		c.submit("j", 4)
		c.after(time.Hour)
		c.Ask(types.NamespacedName{Name: "j"}, nil)
		c.after(grace + time.Minute)
		g.Expect(c.usage.namespaces).To(BeEmpty())
	})
	for span, perSecond := range map[time.Duration]int{grace: 3, time.Hour: 3, time.Minute: 30, time.Second: 90} {
		simulate(t, fmt.Sprintf("many jobs with a grace of %s read %d logs a second", span, perSecond), func(g *WithT, c *cluster) {
			c.logs.routine.AllowN(time.Now(), routineBurst*fullPrice)
			start := time.Now()
			for range 10 * perSecond {
				g.Expect(c.logs.lastLine(c.ctx, "", plan.Container{}, priceOf(span, true))).Error().NotTo(HaveOccurred())
			}
			g.Expect(time.Since(start)).To(BeNumerically("~", 10*time.Second, time.Millisecond))
		})
	}
	for name, work := range map[string]func(*cluster, string, time.Duration){"compute": (*cluster).computes, "only log": (*cluster).chats} {
		simulate(t, "a healthy job whose pods "+name+" costs a request in five minutes", func(g *WithT, c *cluster) {
			c.submit("j", 100)
			work(c, "j-0", 24*time.Hour)
			c.after(time.Hour)
			before := c.requests
			c.after(time.Hour)
			g.Expect(c.requests - before).To(Equal(12))
		})
	}
}
