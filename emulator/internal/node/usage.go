package node

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/usage"
)

// sampleUsage renews the usage of all pods once in each period, whether anyone asks or not. Otherwise a rare
// reader would get the average since its last request, where metrics-server tells only of the last period.
func (n *Node) sampleUsage() {
	period := n.opts.UsageResolution
	for last := map[*run]usage.Sample{}; ; {
		// A timestamp has only whole seconds, so the samples are taken on them.
		select {
		case <-n.life.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(period).Add(period))):
		}
		n.mu.Lock()
		workers := slices.Collect(maps.Values(n.workers))
		n.mu.Unlock()
		var pods []usage.Pod
		next := map[*run]usage.Sample{}
		for _, w := range workers {
			if pod, complete := w.sample(last, next); complete {
				pods = append(pods, pod)
			}
		}
		last = next
		n.usage.Store(&pods)
	}
}

// sample adds the running containers to next. The pod's usage is complete once each of them is in last too.
func (w *worker) sample(last, next map[*run]usage.Sample) (pod usage.Pod, complete bool) {
	latest := w.latest.Load()
	pod = usage.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: latest.Namespace, Name: latest.Name}, Timestamp: w.node.now()}
	complete = true
	for _, c := range w.containers {
		view := c.view.Load()
		if view == nil || view.run.ended() {
			continue
		}
		now, err := usage.Read(view.run.pid)
		if err != nil {
			continue // it has just ended
		}
		next[view.run] = now
		if before, known := last[view.run]; known {
			pod.Add(c.name, before, now)
		} else {
			complete = false
		}
	}
	return pod, complete && len(pod.Containers) > 0
}

func (n *Node) serveUsage(w http.ResponseWriter, r *http.Request) {
	var pods []usage.Pod
	if all := n.usage.Load(); all != nil {
		namespace := r.FormValue("namespace")
		pods = slices.DeleteFunc(slices.Clone(*all), func(pod usage.Pod) bool { return namespace != "" && pod.Namespace != namespace })
	}
	_ = json.NewEncoder(w).Encode(pods) // fails only if the caller has gone
}
