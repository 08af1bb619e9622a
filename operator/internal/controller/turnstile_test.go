package controller

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestJobsOfANamespaceCreateInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, turns := NewWithT(t), &turnstiles{}
		first, second := client.ObjectKey{Namespace: "ns", Name: "first"}, client.ObjectKey{Namespace: "ns", Name: "second"}
		g.Expect(turns.enter(t.Context(), first)).To(BeTrue())
		g.Expect(turns.enter(t.Context(), client.ObjectKey{Namespace: "other"})).To(BeTrue())

		turns.leave(first, true)
		g.Expect(turns.enter(t.Context(), second)).To(BeFalse(), "between the batches of another")
		g.Expect(turns.enter(t.Context(), first)).To(BeTrue())

		var entered atomic.Bool
		go func() { entered.Store(turns.enter(t.Context(), second)) }()
		synctest.Wait()
		g.Expect(entered.Load()).To(BeFalse())
		turns.leave(first, false)
		synctest.Wait()
		g.Expect(entered.Load()).To(BeTrue())

		began := time.Now()
		g.Expect(turns.enter(t.Context(), first)).To(BeTrue(), "once a turn has taken too long")
		g.Expect(time.Since(began)).To(Equal(longestTurn))
	})
}
