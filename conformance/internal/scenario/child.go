package scenario

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// doTo is Do for the child that pick waits for, whose name fills the %s of step. It returns the child that took the step.
// The operator may delete one between the look and the step, which then falls on its successor, as it would have a moment later.
func doTo[T client.Object](s *Scenario, step string, pick func() T, act func(context.Context, T) error) T {
	for watch := s.spec.pace.stopwatch(); ; s.sync() {
		child, overtaken := pick(), false
		s.Do(fmt.Sprintf(step, child.GetName()), func(ctx context.Context, api client.Client) error {
			err := act(ctx, child)
			if overtaken = err != nil && watch.elapsed() < s.Timeouts.Act && deletedSince(ctx, api, child); overtaken {
				return nil
			}
			return err
		})
		if !overtaken {
			return child
		}
	}
}

// deletedSince reports whether the deletion of an object has begun or ended since it was seen so.
func deletedSince(ctx context.Context, api client.Client, seen client.Object) bool {
	now := seen.DeepCopyObject().(client.Object)
	if err := api.Get(ctx, client.ObjectKeyFromObject(seen), now); err != nil {
		return apierrors.IsNotFound(err)
	}
	return now.GetUID() != seen.GetUID() || seen.GetDeletionTimestamp() == nil && now.GetDeletionTimestamp() != nil
}
