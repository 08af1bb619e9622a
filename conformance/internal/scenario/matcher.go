package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

func Exist() Matcher  { return To("exist", func(s Snapshot) bool { return s.Object != nil }) }
func BeGone() Matcher { return To("be gone", func(s Snapshot) bool { return s.Object == nil }) }

// Be holds while a condition is True.
func Be(condition string) Matcher {
	return To("be "+condition, func(s Snapshot) bool { return s.Status.Is(condition) })
}

func BeRunning() Matcher   { return Be(history.Running) }
func BeSuspended() Matcher { return Be(history.Suspended) }
func BeSucceeded() Matcher { return Be(history.Succeeded) }
func BeFailed() Matcher    { return Be(history.Failed) }

func BeUnfinished() Matcher {
	return To("have no verdict", func(s Snapshot) bool { return !s.Status.Finished() })
}

// HaveBeen holds if a condition was ever True, however briefly.
func HaveBeen(condition string) Matcher {
	return To("have been "+condition, func(s Snapshot) bool {
		return slices.ContainsFunc(s.Statuses(), func(status history.JobStatus) bool { return status.Is(condition) })
	})
}

func NeverHaveBeen(condition string) Matcher { return gomega.Not(HaveBeen(condition)) }

// HaveActive sums over the roles.
func HaveActive(n int) Matcher {
	return To(fmt.Sprintf("count %d active", n), func(s Snapshot) bool { return s.Status.Active() == n })
}

// HaveCounts reads one role, by its key in the status.
func HaveCounts(role string, want history.Counts) Matcher {
	description := fmt.Sprintf("count %d active, %d succeeded and %d failed of %s", want.Active, want.Succeeded, want.Failed, role)
	return To(description, func(s Snapshot) bool { return s.Status.Replicas[role] == want })
}

func HaveCompletionTime() Matcher {
	return To("have a completionTime", func(s Snapshot) bool { return s.Status.CompletionTime != nil })
}

// HavePods holds if exactly these replicas have a pod, in whatever state.
func HavePods(replicas ...string) Matcher {
	return haveChildren("pods", replicas, func(s Snapshot) []*corev1.Pod { return s.Pods })
}

// HaveServices holds if exactly these replicas have a Service.
func HaveServices(replicas ...string) Matcher {
	return haveChildren("Services", replicas, func(s Snapshot) []*corev1.Service { return s.Services })
}

func HaveNoPods() Matcher     { return HavePods() }
func HaveNoServices() Matcher { return HaveServices() }

func haveChildren[T interface{ GetName() string }](what string, replicas []string, children func(Snapshot) []T) Matcher {
	description := "have no " + what
	if len(replicas) > 0 {
		description = "have " + what + " for exactly " + strings.Join(replicas, ", ")
	}
	want := slices.Sorted(slices.Values(replicas))
	return To(description, func(s Snapshot) bool {
		var got []string
		for _, child := range children(s) {
			got = append(got, replicaOf(child.GetName()))
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
}

func isRunning(pod *corev1.Pod) bool {
	return pod != nil && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

// HaveRunningPods counts pods that run and are not terminating.
func HaveRunningPods(n int) Matcher {
	return To(fmt.Sprintf("have %d running pods", n), func(s Snapshot) bool {
		return len(slices.DeleteFunc(slices.Clone(s.Pods), func(p *corev1.Pod) bool { return !isRunning(p) })) == n
	})
}

// HaveRunning holds while a replica's pod runs and is not terminating.
func HaveRunning(replica string) Matcher {
	return To("have "+replica+" running", func(s Snapshot) bool { return isRunning(s.Pod(replica)) })
}

// HaveIncarnations counts the pods that a replica has ever had.
func HaveIncarnations(replica string, n int) Matcher {
	return Have(fmt.Sprintf("had %d pods for %s", n, replica), func(s Snapshot) int { return s.Incarnations(replica) }, gomega.Equal(n))
}

// HaveProcess holds while any process of a replica is alive, whatever the API says.
func HaveProcess(replica string) Matcher {
	return To("have a live process for "+replica, func(s Snapshot) bool {
		return slices.ContainsFunc(s.Processes(), func(p history.Process) bool { return replicaOf(p.Pod) == replica })
	})
}

func HaveNoProcesses() Matcher {
	return To("have no live process", func(s Snapshot) bool { return len(s.Processes()) == 0 })
}

func HavePodGroups(n int) Matcher {
	return To(fmt.Sprintf("have %d PodGroups", n), func(s Snapshot) bool { return len(s.PodGroups) == n })
}

// HaveWarning holds once a Warning event on the job has the text in its reason or message.
func HaveWarning(text string) Matcher {
	return To(strings.TrimSpace("have a Warning event "+text), func(s Snapshot) bool {
		return slices.ContainsFunc(s.Events, func(e *corev1.Event) bool {
			return e.Type == corev1.EventTypeWarning && strings.Contains(e.Reason+" "+e.Message, text)
		})
	})
}

// HaveTrained holds if the leading replica ended with the exact model of that many steps. Its pod must still exist.
func HaveTrained(leader string, steps int) Matcher {
	want := faketf.ExpectedValue(steps)
	return Showing(fmt.Sprintf("train to %v", want), func(s Snapshot) (bool, string) {
		if pod := s.Pod(leader); pod != nil {
			for _, status := range pod.Status.ContainerStatuses {
				if ended := status.State.Terminated; ended != nil && status.Name == MainContainer {
					result, err := faketf.ReadResult([]byte(ended.Message))
					return err == nil && result.Value == want, fmt.Sprintf("%s exited %d with %q", leader, ended.ExitCode, ended.Message)
				}
			}
		}
		return false, "no result from " + leader
	})
}

// HaveTerminating holds while a replica's pod has been deleted and has not gone.
func HaveTerminating(replica string) Matcher {
	return To("have "+replica+" terminating", func(s Snapshot) bool {
		pod := s.Pod(replica)
		return pod != nil && pod.DeletionTimestamp != nil
	})
}

// HaveReplaced holds while a replica runs in its second pod.
func HaveReplaced(replica string) Matcher {
	return gomega.And(HaveRunning(replica), HaveIncarnations(replica, 2))
}
