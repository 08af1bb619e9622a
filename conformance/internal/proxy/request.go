package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

var requestInfo = request.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

// call is a request as the proxy understands it.
type call struct {
	history.Request
	// resumes says that a watch goes on from a version, and does not start with the present state.
	resumes bool
	// sifted says that the answer is for the whole cluster, and is yet to be narrowed.
	sifted bool
}

func (c call) flushInterval() time.Duration {
	if c.Verb == "watch" {
		return -1
	}
	return 0
}

// parse reads what r asks for, and narrows r to the proxy's namespace.
func (p *Proxy) parse(r *http.Request) (call, error) {
	info, err := requestInfo.NewRequestInfo(r)
	if err != nil {
		return call{}, err
	}
	query := r.URL.Query()
	version := query.Get("resourceVersion")
	c := call{
		Request: history.Request{
			Sent: time.Now(), Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
			Namespace: info.Namespace, Name: info.Name, Copy: p.options.Copy,
		},
		resumes: version != "" && version != "0" && query.Get("sendInitialEvents") != "true",
	}

	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	if resource.Group == "metrics.k8s.io" { // whose "pods" must not pass for pods, in a count or in a fault
		c.Resource = resource.String()
	}
	clusterWide := (c.Verb == "list" || c.Verb == "watch") && c.Namespace == ""
	if clusterWide && p.options.Namespace != "" && p.options.Namespaced[resource.String()] {
		c.sifted = p.second.Load() != nil
		if c.sifted {
			p.widened.Store(true)
			askForJSON(r)
		} else {
			// A selector narrows the answer while RBAC still judges the cluster-wide request that was made.
			selector := "metadata.namespace=" + p.options.Namespace
			if own := query.Get("fieldSelector"); own != "" {
				selector += "," + own
			}
			query.Set("fieldSelector", selector)
			r.URL.RawQuery = query.Encode()
		}
		c.Namespace = p.options.Namespace
	}

	if c.Verb == "delete" || c.Verb == "create" && c.Name == "" {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return call{}, err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if c.Verb == "create" {
			c.Name = decode[metav1.PartialObjectMetadata](body).Name
		} else {
			c.GraceSeconds = graceIn(body, query)
		}
	}
	return c, nil
}

// graceIn reads the query only if there is no body, as the API server does.
func graceIn(body []byte, query url.Values) *int64 {
	if seconds, err := strconv.ParseInt(query.Get("gracePeriodSeconds"), 10, 64); err == nil && len(body) == 0 {
		return &seconds
	}
	return decode[metav1.DeleteOptions](body).GracePeriodSeconds
}

var protobufMagic = []byte("k8s\x00")

// decode reads a JSON or protobuf body. One that it cannot read is the server's to refuse, and gives the zero value.
func decode[T any, P interface {
	*T
	Unmarshal([]byte) error
}](body []byte) (object T) {
	var envelope runtime.Unknown
	if wrapped, ok := bytes.CutPrefix(body, protobufMagic); !ok {
		_ = json.Unmarshal(body, &object)
	} else if envelope.Unmarshal(wrapped) == nil {
		_ = P(&object).Unmarshal(envelope.Raw)
	}
	return object
}
