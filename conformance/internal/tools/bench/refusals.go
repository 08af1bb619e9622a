package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// window is how long requests are counted for, where the operator never comes to rest.
const window = 10 * time.Second

// sentDuring counts the requests from just before act until the window has passed, and gives the time that this took.
func (r *rig) sentDuring(ctx context.Context, act func() error) (requests, time.Duration, error) {
	before, err := r.usage(ctx)
	start := time.Now()
	if err := cmp.Or(err, act(), pause(ctx, window)); err != nil {
		return nil, 0, err
	}
	took := time.Since(start)
	after, err := r.usage(ctx)
	return after.requests.minus(before.requests), took, err
}

// awaitRefusal returns once a pod in the namespace is refused with that text.
func (r *rig) awaitRefusal(ctx context.Context, namespace, text string) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: podSpec()}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
		_, err := r.core.Pods(namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.Contains(err.Error(), text), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for pods to be refused with %q: %w", text, err)
	}
	return nil
}

// waitingForQuota measures what jobs cost while a quota admits no pod, and how soon room for one job is used.
func waitingForQuota(count, size int) func(context.Context, *rig) (figures, error) {
	return func(ctx context.Context, r *rig) (figures, error) {
		namespace, err := r.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		quotas, jobs := r.core.ResourceQuotas(namespace), newJobs(namespace, "job-", count, size)
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "pods"}}
		quota.Spec.Hard = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
		if _, err := quotas.Create(ctx, quota, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
		if err := r.awaitRefusal(ctx, namespace, "exceeded quota"); err != nil {
			return nil, err
		}

		// The first windows hold what is done once: the jobs, and their Services.
		arrival, _, err := r.sentDuring(ctx, func() error { return each(ctx, jobs, r.submit) })
		waiting, took := arrival, time.Duration(0)
		made := func(c requestClass) bool {
			return c.verb == "POST" && !c.refused && (c.resource == tfJobs.Resource || c.resource == "services")
		}
		for err == nil && waiting.count(made) > 0 {
			waiting, took, err = r.sentDuring(ctx, func() error { return nil })
		}
		if err != nil {
			return nil, err
		}

		start := time.Now()
		room := fmt.Appendf(nil, `{"spec":{"hard":{"pods":"%d"}}}`, size)
		if _, err := quotas.Patch(ctx, quota.Name, types.MergePatchType, room, metav1.PatchOptions{}); err != nil {
			return nil, err
		}
		usedUp := func(q *corev1.ResourceQuota, size int) (bool, error) {
			return q.Status.Used.Pods().Value() == int64(size), nil
		}
		err = awaitEach(ctx, quotas.Watch, map[string]int{quota.Name: size}, "quotas to be used up", usedUp)
		return figures{
			{"Requests a second", number, waiting.total() / took.Seconds()},
			{"Room for one job is used after", seconds, time.Since(start).Seconds()},
		}, err
	}
}

// refusedJob has an admission policy quote each pod's UID, as a webhook may quote a request's ID.
func refusedJob(ctx context.Context, r *rig) (figures, error) {
	const name, text = "varying-refusal", "no pods today"
	namespace, err := r.newNamespace(ctx)
	if err != nil {
		return nil, err
	}
	meta := metav1.ObjectMeta{Name: name}
	podCreation := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
	}
	const message = "'" + text + " (request ' + string(dyn(object.metadata).uid) + ')'"
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: podCreation}},
		},
		Validations: []admissionv1.Validation{{Expression: "false", MessageExpression: message}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	if _, err := r.settle(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.api.Create(ctx, policy), r.api.Create(ctx, binding)); err != nil {
		return nil, err
	}
	if err := r.awaitRefusal(ctx, namespace, text); err != nil {
		return nil, err
	}

	sent, _, err := r.sentDuring(ctx, func() error { return r.submit(ctx, job{namespace, "job", smallSize}) })
	sent = sent.minus(requests{{"POST", tfJobs.Resource, false}: 1})
	refused := sent.count(func(c requestClass) bool { return c.refused && c.resource == "pods" })
	if err == nil && refused == 0 {
		err = fmt.Errorf("the operator tried no pod in %s", window)
	}
	return figures{{"Requests in " + window.String(), whole, sent.total()}, {"  refused pods", whole, refused}}, err
}
