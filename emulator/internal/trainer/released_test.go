package trainer

import (
	"reflect"
	"testing"
)

// The operator of 677f404 published this after a worker had failed and another had been added.
func TestAMembershipOf677f404OpensWhole(t *testing.T) {
	got, err := membershipFile{path: "testdata/677f404/membership.json", epoch: 1, since: 3}.read()
	want := membership{Version: 1, Epoch: 1, Generation: 3, Members: []member{
		{0, "j-worker-0.ns.svc:2222", 2}, {1, "j-worker-1.ns.svc:2222", 2}, {2, "j-worker-2.ns.svc:2222", 3},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}
