package history_test

import (
	"fmt"
	"log"

	"github.com/tfjoblab/tfjoblab/conformance/history"
)

// A run leaves one history for each scenario, at specs/ID/N/history.jsonl in its folder.
// This one was written by the first release.
func ExampleRead() {
	h, err := history.Read("testdata/first-release.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("requirement:", h[0].Begin.Requirement)

	jobs := h.Objects(history.TFJob)
	last := jobs[len(jobs)-1]
	fmt.Println(last.Name, "succeeded:", last.Job.Status.Is(history.Succeeded))

	for _, request := range h.Requests() {
		if request.Verb == "delete" && request.Resource == "pods" {
			fmt.Println(request, request.Code)
		}
	}
	fmt.Println("processes left:", len(h.Alive()))
	// Output:
	// requirement: ps-outlives-job
	// trainer-f47q8 succeeded: true
	// delete pods train-ps-0 200
	// delete pods train-ps-1 200
	// delete pods trainer-f47q8-ps-0 200
	// delete pods trainer-f47q8-worker-0 200
	// delete pods trainer-f47q8-master-0 200
	// processes left: 0
}
