// Package model is the contract of a TFJob, as docs/contract.md states it: given a job and all that
// really happened to it, which outcomes are lawful. It has no client and no clock.
//
// A check is named for what it asks, and holds the IDs of its requirements, so a search for an ID finds it.
// The checks are in the order of the contract:
//
//   - Pods, Services and PodGroups: children.go, template.go, labels.go, tfconfig.go, service.go and gang.go
//   - What ended a pod: ending.go
//   - The verdict: verdict.go
//   - Status, clean-up and changes: status.go, cleanup.go and changes.go
//
// The rest says nothing of what is lawful. checks.go runs the checks, and blame.go picks the ID where one has several.
// lag.go allows for caches and clocks, and latitude.go for doubt. jobs.go, job.go and pod.go read a history.
package model
