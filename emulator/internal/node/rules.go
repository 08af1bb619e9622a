package node

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reject fails matching pods as they arrive; nil admits all.
func (n *Node) Reject(match func(*corev1.Pod) bool) { setRule(n, &n.rejected, match) }

// Crash has a pod's training container exit at once with the code, unless that is 0; nil ends that.
func (n *Node) Crash(code func(*corev1.Pod) int) { setRule(n, &n.crashCode, code) }

// HoldDeletion keeps matching pods terminating; nil releases them.
func (n *Node) HoldDeletion(match func(*corev1.Pod) bool) { setRule(n, &n.heldDeletion, match) }

// HoldStatus keeps back the reports on matching pods; nil releases them.
func (n *Node) HoldStatus(match func(*corev1.Pod) bool) { setRule(n, &n.heldStatus, match) }

// FailEarly has matching pods show Failed before their containers' exits; nil ends that.
func (n *Node) FailEarly(match func(*corev1.Pod) bool) { setRule(n, &n.failsEarly, match) }

// ForgetLastState has the containers of matching pods restart with no last state; nil ends that.
func (n *Node) ForgetLastState(match func(*corev1.Pod) bool) { setRule(n, &n.forgetsLastState, match) }

// ForgetAddress has matching pods lose their address between their final status and their removal; nil ends that.
func (n *Node) ForgetAddress(match func(*corev1.Pod) bool) { setRule(n, &n.forgetsAddress, match) }

// DelayConfirmation sets the time from a deleted pod's final status to its removal; nil means none.
func (n *Node) DelayConfirmation(delay func(*corev1.Pod) time.Duration) {
	setRule(n, &n.confirmDelay, delay)
}

func setRule[T any](n *Node, rule *func(*corev1.Pod) T, to func(*corev1.Pod) T) {
	n.mu.Lock()
	*rule = to
	n.mu.Unlock()
	n.wakeAll()
}

// ask gives the zero value if the rule is not set.
func ask[T any](n *Node, rule *func(*corev1.Pod) T, pod *corev1.Pod) (answer T) {
	n.mu.Lock()
	decide := *rule
	n.mu.Unlock()
	if decide == nil {
		return answer
	}
	n.callbacks.Lock()
	defer n.callbacks.Unlock()
	return decide(pod)
}

// SetClockOffset moves the times that the kubelet writes from now on.
func (n *Node) SetClockOffset(offset time.Duration) { n.clockOffset.Store(int64(offset)) }

func (n *Node) now() metav1.Time {
	return metav1.NewTime(time.Now().Add(time.Duration(n.clockOffset.Load())))
}
