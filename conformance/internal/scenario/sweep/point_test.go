package sweep

import (
	"net/http"
	"slices"
	"testing"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

var (
	create  = history.Request{Verb: "create", Resource: "pods", Name: "j-worker-0", Code: http.StatusCreated}
	remove  = history.Request{Verb: "delete", Resource: "pods", Name: "j-worker-0", Code: http.StatusOK}
	status  = history.Request{Verb: "patch", Resource: "tfjobs", Subresource: "status", Name: "j", Code: http.StatusOK}
	refused = history.Request{Verb: "patch", Resource: "tfjobs", Subresource: "status", Name: "j", Code: http.StatusConflict}
	read    = history.Request{Verb: "get", Resource: "pods", Name: "j-worker-0", Code: http.StatusOK}
	event   = history.Request{Verb: "create", Resource: "events", Name: "j.1", Code: http.StatusCreated}

	retried = []point{
		{status.String(), 0, 1, true}, {create.String(), 0, 1, false}, {status.String(), 0, 2, true},
		{remove.String(), 2, 1, false}, {status.String(), 2, 1, true}, {create.String(), 2, 2, false},
	}
)

func TestPointsAreTheWritesThatWentThrough(t *testing.T) {
	// Stage 1 causes no request.
	got := pointsIn([]history.Request{read, status, create, event, refused, status, remove, status, create}, []int{1, 6, 6})
	if !slices.Equal(got, retried) {
		t.Errorf("got %#v", got)
	}
}

func TestAPointIsFoundInARunWithAnotherOrder(t *testing.T) {
	run := []struct {
		history.Request
		stage int
	}{{create, 0}, {status, 0}, {status, 0}, {status, 0}, {status, 2}, {remove, 2}, {create, 2}}
	for i, want := range []int{1, 0, 2, 5, 4, 6} {
		reached := retried[i].counter()
		for at, r := range run {
			if got := reached(r.Request, r.stage); got != (at == want) {
				t.Errorf("%s at request %d: got %v", retried[i], at, got)
			}
		}
	}
}

func TestTheSampleIsFixed(t *testing.T) {
	service := point{"create services j-worker-0", 0, 1, false}
	storesFirst := []point{service, retried[0], retried[1], retried[4], retried[3], retried[5]}
	for _, c := range []struct{ points, want []point }{
		{retried, []point{retried[1], retried[3]}},
		{storesFirst, []point{retried[1], retried[4], retried[3]}},
	} {
		if got := sample(c.points); !slices.Equal(got, c.want) {
			t.Errorf("got %v, and not %v", got, c.want)
		}
	}
}
