package node

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tfjoblab/tfjoblab/emulator/internal/podlog"
)

// containerLogs finds a log through the pod's status, as a kubelet does. What that does not name is out of reach.
func (n *Node) containerLogs(w http.ResponseWriter, r *http.Request) {
	pod, name, params := r.PathValue("pod"), r.PathValue("container"), r.URL.Query()
	worker := n.latestWorker(r.PathValue("namespace"), pod)
	if worker == nil || worker.gone.Load() {
		refuse(w, http.StatusNotFound, fmt.Errorf("pod %q does not exist", pod))
		return
	} else if worker.unreachable.Load() {
		panic(http.ErrAbortHandler)
	}
	status := worker.known.Load()
	id, idErr := logID(status, pod, name, params.Get("previous") == "true")
	query, limit, err := parseLogQuery(params, n.now().Time)
	if err = errors.Join(err, idErr); err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	output := worker.logOf(id)
	// The containers of an evicted pod are removed. A kubelet finds that out after it has answered 200.
	if output == nil || status.Reason == lowOnMemory.reason {
		fmt.Fprintf(w, "unable to retrieve container logs for %s", id)
		return
	}
	_ = output.Copy(r.Context(), &logStream{w: w, left: limit}, query) // the reader has left, or has had enough
}

// refuse leaves out the newline that http.Error adds, as a kubelet does.
func refuse(w http.ResponseWriter, code int, err error) {
	w.WriteHeader(code)
	fmt.Fprint(w, err)
}

// logID returns the ID of the run whose log is meant.
func logID(status *corev1.PodStatus, pod, name string, previous bool) (string, error) {
	all := slices.Concat(status.ContainerStatuses, status.InitContainerStatuses)
	i := slices.IndexFunc(all, func(c corev1.ContainerStatus) bool { return c.Name == name })
	if i < 0 {
		return "", fmt.Errorf("container %q in pod %q is not available", name, pod)
	}
	state, last := all[i].State, all[i].LastTerminationState.Terminated
	switch {
	case !previous && state.Running != nil:
		return all[i].ContainerID, nil
	case !previous && state.Terminated != nil && state.Terminated.ContainerID != "":
		return state.Terminated.ContainerID, nil
	case last != nil && last.ContainerID != "":
		return last.ContainerID, nil
	case previous:
		return "", fmt.Errorf("previous terminated container %q in pod %q not found", name, pod)
	case state.Waiting == nil || last != nil:
		return "", fmt.Errorf("container %q in pod %q is terminated", name, pod)
	}
	return "", fmt.Errorf("container %q in pod %q is waiting to start: %s", name, pod, state.Waiting.Reason)
}

func (w *worker) logOf(id string) *podlog.Log {
	for _, c := range w.containers {
		if view := c.view.Load(); view != nil && view.run.id == id {
			return view.run.log
		} else if view != nil && view.previous != nil && view.previous.id == id {
			return view.previous.log
		}
	}
	return nil
}

func parseLogQuery(params url.Values, now time.Time) (query podlog.Query, limit int, err error) {
	number := func(name string) (int, bool) {
		if !params.Has(name) {
			return 0, false
		}
		value, parseErr := strconv.Atoi(params.Get(name))
		err = errors.Join(err, parseErr)
		return value, true
	}
	query.Follow, query.Timestamps = params.Get("follow") == "true", params.Get("timestamps") == "true"
	if params.Has("sinceTime") {
		query.Since, err = time.Parse(time.RFC3339, params.Get("sinceTime"))
	}
	if seconds, ok := number("sinceSeconds"); ok {
		query.Since = now.Add(-time.Duration(seconds) * time.Second)
	}
	if tail, ok := number("tailLines"); ok {
		query.Tail = &tail
	}
	limit, ok := number("limitBytes")
	if !ok || limit < 0 {
		limit = math.MaxInt32
	}
	return query, limit, err
}

// logStream sends each write at once, up to a number of bytes.
type logStream struct {
	w    http.ResponseWriter
	left int
}

func (s *logStream) Write(p []byte) (int, error) {
	n, err := s.w.Write(p[:min(len(p), s.left)])
	s.left -= n
	if err == nil && s.left == 0 {
		err = io.EOF
	}
	return n, errors.Join(err, http.NewResponseController(s.w).Flush())
}
