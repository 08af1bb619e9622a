package kind

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// audit reads the operator's requests from the API server's audit log.
type audit struct {
	api client.Client
	// marks holds a channel for each request of ours that the log is yet to show, by the name that it asked for.
	marks sync.Map
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

func followAudit(log io.Reader, api client.Client, user string, note func(history.Request)) *audit {
	a := &audit{api: api, ended: make(chan struct{})}
	go func() {
		defer close(a.ended)
		for decoder := json.NewDecoder(log); ; {
			var event auditEvent
			if a.err = decoder.Decode(&event); a.err != nil {
				return
			}
			if request, answered := event.request(); answered && event.User.Username == user {
				note(request)
			} else if shown, ours := a.marks.LoadAndDelete(request.Name); ours {
				close(shown.(chan struct{}))
			}
		}
	}()
	return a
}

// flush makes a request that changes nothing, and waits until the log shows it.
func (a *audit) flush(ctx context.Context) error {
	name, shown := "tfjoblab-mark-"+utilrand.String(10), make(chan struct{})
	a.marks.Store(name, shown)
	defer a.marks.Delete(name)
	if err := a.api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: name}, &corev1.ConfigMap{}); client.IgnoreNotFound(err) != nil {
		return err
	}
	select {
	case <-shown:
		return nil
	case <-a.ended:
		return fmt.Errorf("the audit log ended: %w", a.err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// auditEvent is what we read of a line of an API server's audit log.
type auditEvent struct {
	Stage string `json:"stage"`
	Verb  string `json:"verb"`
	User  struct {
		Username string `json:"username"`
	} `json:"user"`
	ObjectRef struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	Options struct {
		GraceSeconds *int64 `json:"gracePeriodSeconds"`
	} `json:"requestObject"`
	ResponseStatus struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
	Received time.Time `json:"requestReceivedTimestamp"`
}

// request returns the request that the event tells the answer to. As for a proxy, a watch is answered as it opens.
func (e auditEvent) request() (r history.Request, answered bool) {
	r = history.Request{
		Sent: e.Received, Verb: e.Verb, Code: e.ResponseStatus.Code, GraceSeconds: e.Options.GraceSeconds,
		Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource, Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
	}
	stage := "ResponseComplete"
	if e.Verb == "watch" {
		stage = "ResponseStarted"
	}
	return r, e.Stage == stage && r.Resource != ""
}
