package specs

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
)

// namesOfNoService returns names that a job can have and that cannot begin a Service's. From Kubernetes 1.36 a digit can.
func namesOfNoService(s *Scenario) []string {
	names := []string{"train.v2"}
	s.Do("ask whether a Service may be named 1st-try", func(ctx context.Context, api client.Client) error {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "1st-try"}}
		service.Spec.ClusterIP = corev1.ClusterIPNone
		err := api.Create(ctx, service, client.DryRunAll)
		if apierrors.IsInvalid(err) {
			names, err = append(names, service.Name), nil
		}
		return err
	})
	return names
}

var nameNotDNS1035 = spec{id: "name-not-dns1035", body: func(s *Scenario) {
	s.Use(Admission())
	var manifests []Manifest
	for _, name := range namesOfNoService(s) {
		manifests = append(manifests, TFJob().Named(name).Workers(1))
	}

	expectNeverToStart(s, manifests...)
}}

// childNamedIn names a job so that the children of one replica have names of that many characters.
func childNamedIn(length int, replica string, job Manifest) Manifest {
	prefix := fmt.Sprintf("%c%d-", replica[0], length)
	return job.Named(prefix + strings.Repeat("n", length-len(prefix+"-"+replica)))
}

var nameTooLongForChildren = spec{id: "name-too-long-for-children", body: func(s *Scenario) {
	s.Use(Admission(), NoProcesses())
	evaluated := TFJob().Workers(1).Evaluators(1)

	// No server is here, since its name is shorter than that of any replica that could decide its job.
	for _, tooLong := range []Manifest{
		childNamedIn(64, "worker-0", TFJob().Workers(1)),
		childNamedIn(64, "evaluator-0", evaluated),
		childNamedIn(64, "worker-10", TFJob().Workers(11)),
		childNamedIn(64, "chief-0", TFJob().Chief()),
		childNamedIn(64, "master-0", TFJob().Role("Master", 1)),
	} {
		for _, job := range submitAll(s, tooLong) {
			job.Eventually(BeFailed())
		}
	}

	for _, longest := range []Manifest{childNamedIn(63, "evaluator-0", evaluated), childNamedIn(63, "worker-9", TFJob().Workers(10))} {
		submitValid(s, longest, client.DryRunAll)
		s.Submit(longest).EventuallyUnfinished(BeRunning())
	}
}}
