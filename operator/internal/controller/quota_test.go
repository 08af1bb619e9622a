package controller

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

// quota refuses the pods that are named after a resource which it has run out of.
type quota struct {
	*line
	full   map[string]bool
	probes int
	called []string
}

func overQuota(resource string) error {
	return apierrors.NewForbidden(corev1.Resource("pods"), "any", fmt.Errorf("exceeded quota: q, requested: %s=1, used: %[1]s=2, limited: %[1]s=2", resource))
}

func newQuota() *quota {
	q := &quota{full: map[string]bool{}}
	q.line = newLine(func(_ context.Context, child client.Object) error {
		if q.probes++; q.full[child.GetName()] {
			return overQuota(child.GetName())
		}
		return nil
	}, func(key client.ObjectKey) { q.called = append(q.called, key.Name) })
	return q
}

func submitted(name string, holds bool) waiter {
	time.Sleep(time.Millisecond)
	return waiter{client.ObjectKey{Namespace: "ns", Name: name}, time.Now(), holds, true}
}

func (q *quota) refuse(w waiter, resource string) waiter {
	q.full[resource] = true
	child := &corev1.Pod{}
	child.Name = resource
	q.join(w, quotaRequest(overQuota(resource)), child)
	return w
}

func TestRoomGoesToOneJobAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, q := NewWithT(t), newQuota()
		empty, holder := q.refuse(submitted("empty", false), "pods"), q.refuse(submitted("holder", true), "pods")
		newcomer := submitted("newcomer", false)

		q.full["pods"] = false
		g.Expect(q.await(t.Context(), newcomer)).NotTo(BeZero())
		g.Expect(q.await(t.Context(), empty)).NotTo(BeZero())
		g.Expect(q.await(t.Context(), holder)).To(BeZero())

		q.leave(holder.key)
		g.Expect(q.await(t.Context(), newcomer)).NotTo(BeZero())
		g.Expect(q.await(t.Context(), empty)).To(BeZero())

		q.leave(empty.key)
		g.Expect(q.await(t.Context(), newcomer)).To(BeZero())
		g.Expect(q.called).To(HaveExactElements("holder", "empty", "empty"))
		g.Expect(q.queues).To(BeEmpty())
	})
}

func TestNobodyWaitsBehindAJobThatDoesNotMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, q := NewWithT(t), newQuota()
		q.refuse(submitted("large", false), "gpu")
		small := submitted("small", false)
		g.Expect(q.await(t.Context(), small)).To(BeZero(), "while the older one does not fit")

		q.full["gpu"] = false
		g.Expect(q.await(t.Context(), small)).NotTo(BeZero())
		time.Sleep(turnLength)
		g.Expect(q.await(t.Context(), small)).To(BeZero(), "once it has let its turn pass")
	})
}

func TestOneProbeAsksForAWholeQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQuota()
		var waiters []waiter
		for i := range 300 {
			waiters = append(waiters, q.refuse(submitted(fmt.Sprint(i), false), "pods"))
		}
		for range 100 {
			time.Sleep(100 * time.Millisecond)
			for _, w := range waiters {
				NewWithT(t).Expect(q.await(t.Context(), w)).NotTo(BeZero())
			}
		}
		NewWithT(t).Expect(q.probes).To(Equal(10))
	})
}

func TestRefusalsBackOffWhateverTheirText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		namespaces := &namespaceInfo{quotas: &optionalWatch{SharedIndexInformer: toolscache.NewSharedIndexInformer(nil, nil, 0, nil)}}
		g, r, m := NewWithT(t), &reconciler{line: newQuota().line, namespaces: namespaces}, newMemory()
		in := plan.Input{Job: &v1.TFJob{}}
		in.Job.UID = "job"
		pass := func() (sent int, news bool) {
			result := plan.Result{Create: []plan.Object{&corev1.Pod{}, &corev1.Pod{}, &corev1.Pod{}}}
			if r.holdCreations(t.Context(), client.ObjectKey{}, in, &result, &m); len(result.Create) > 0 {
				news = m.noteRefusal(in.Job, "Pod", plan.Cause{Message: time.Now().String()})
			}
			return len(result.Create), news
		}
		requests, announced := 0, 0
		for range 1000 {
			sent, news := pass()
			if requests += sent; news {
				announced++
			}
			time.Sleep(10 * time.Millisecond)
		}
		g.Expect([]int{requests, announced}).To(Equal([]int{3 + 5, 1}))

		in.Job.Generation++
		sent, news := pass()
		g.Expect(sent == 1 && news).To(BeTrue(), "an edit is tried at once")
		g.Expect(quotaRequest(errors.New("exceeded quota: q, requested: pods=1, used: "))).To(BeEmpty())
	})
}

func TestAHolderIsCalledWhenAnEarlierOneComesBackToTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, q := NewWithT(t), newQuota()
		first := submitted("first", true)
		second := q.refuse(submitted("second", true), "pods")
		q.refuse(submitted("empty", false), "pods")
		g.Expect(q.behindHolder(second.key)).To(BeFalse())

		q.refuse(first, "pods")

		g.Expect(q.called).To(HaveExactElements("second"))
		g.Expect(q.behindHolder(second.key)).To(BeTrue())
	})
}
