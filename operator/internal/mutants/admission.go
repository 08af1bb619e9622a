package main

import (
	"os"

	"k8s.io/utils/ptr"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
	"github.com/tfjoblab/tfjoblab/operator/internal/app"
	"github.com/tfjoblab/tfjoblab/operator/internal/plan"
)

func isInvalid(in plan.Input) bool { return len(v1.Resolve(in.Job, in.Config.Defaults).Problems) > 0 }

var _ = mutant(amending("admits-every-new-job", admitting("request.operation == 'CREATE'")), app.Hooks{},
	"admission-admits-invalid-job", "replicas-unbounded")

var _ = mutant(amending("admits-every-edit", admitting("request.operation == 'UPDATE'")), app.Hooks{},
	"admission-admits-invalid-edit", "managed-by-unchecked")

var _ = mutant(amending("refuses-other-spellings", refusing("'worker' in object.spec.tfReplicaSpecs")), app.Hooks{},
	"admission-refuses-valid-job")

var _ = mutant(amending("refuses-two-evaluators", refusing("object.spec.tfReplicaSpecs.?Evaluator.?replicas.orValue(1) > 1")), app.Hooks{},
	"multiple-evaluators-refused")

var _ = mutant(amending("refuses-without-saying-why", refusing("variables.newFaults != ''")), app.Hooks{},
	"validation-message-useless")

var _ = mutant(amending("checks-names-on-update", refusing("size(object.metadata.name) > 54")), app.Hooks{},
	"stored-job-cannot-be-stopped")

var _ = mutant("crashes-without-replicas", misreading(func(in *plan.Input) {
	if evaluator, ok := in.Job.Spec.ReplicaSpecs[string(v1.Evaluator)]; ok && evaluator.Replicas == nil {
		os.Exit(2)
	}
}), "evaluator-nil-replicas-crash")

var ignoringInvalidJobs = misacting(func(in plan.Input, out *plan.Result) {
	if isInvalid(in) {
		*out = plan.Result{}
	}
})

var _ = mutant(amending("ignores-invalid-jobs", admitting("true")), ignoringInvalidJobs,
	"invalid-job-needs-admission", "invalid-spec-accepted-silently", "name-not-dns1035", "name-too-long-for-children")

// inSomeRole holds if an expression about the list called containers does for any role.
func inSomeRole(expression string) string {
	const lists = "object.spec.?tfReplicaSpecs.orValue({}).map(k, object.spec.tfReplicaSpecs[k].template.spec.?containers.orValue([]))"
	return lists + ".exists(containers, " + expression + ")"
}

var _ = mutant(amending("checks-no-evaluator", admitting("object.spec.?tfReplicaSpecs.?Evaluator.hasValue()")), ignoringInvalidJobs,
	"invalid-spec-accepted-silently", "validation-message-useless", "name-too-long-for-children",
	"admission-admits-invalid-job", "admission-admits-invalid-edit")

var _ = mutant(amending("checks-no-sidecar", admitting(inSomeRole("size(containers) > 1"))), ignoringInvalidJobs,
	"invalid-spec-accepted-silently", "admission-admits-invalid-job")

var _ = mutant(amending("wants-tensorflow-first", refusing(inSomeRole("containers[0].name != 'tensorflow'"))), app.Hooks{},
	"admission-refuses-valid-job")

var (
	_ = mutant(amending("allows-for-one-digit", admitting("size(object.metadata.name) == 54")), ignoringInvalidJobs,
		"name-too-long-for-children")
	_ = mutant(amending("measures-no-chief", admitting("!('Worker' in object.spec.tfReplicaSpecs)")), ignoringInvalidJobs,
		"name-too-long-for-children")
	_ = mutant(amending("refuses-names-that-fit", refusing("size(object.metadata.name) > 51")), app.Hooks{},
		"name-too-long-for-children")
)

var _ = mutant("takes-0-workers-for-unset", misreading(func(in *plan.Input) {
	if workers := in.Job.Spec.ReplicaSpecs[string(v1.Worker)].Replicas; workers != nil {
		*workers = max(*workers, 1)
	}
}), "zero-replicas-pod-churn")

var _ = mutant(amending("crashes-on-invalid-jobs", admitting("true")), misreading(func(in *plan.Input) {
	if isInvalid(*in) {
		os.Exit(2)
	}
}), "malformed-job-stops-operator")

var _ = mutant("takes-0-replicas-for-unset", misreadingRoles(func(role *v1.ReplicaSpec) {
	if ptr.Deref(role.Replicas, 1) == 0 {
		role.Replicas = nil
	}
}), "zero-replicas-pod-churn")

var _ = mutant("stops-invalid-jobs", misacting(func(in plan.Input, out *plan.Result) {
	for _, pod := range in.Pods {
		if isInvalid(in) && pod.DeletionTimestamp == nil {
			out.Delete = append(out.Delete, pod)
		}
	}
}), "invalid-edit-harms-job")

var _ = mutant(amending("stores-no-success-policy", inCRD("remove", specSchema+"/successPolicy", nil)), app.Hooks{}, "crd-drops-core-field")
