package site

import "context"

// Leg is one step of an upgrade and its rollback.
type Leg struct {
	// Name reads on from "after".
	Name             string
	NewBuild, NewCRD bool
}

// Legs take an operator up and back. The CRD comes late, since Helm does not upgrade one.
var Legs = []Leg{
	{Name: "the upgrade under the old CRD", NewBuild: true},
	{Name: "the upgrade of the CRD", NewBuild: true, NewCRD: true},
	{Name: "the rollback"},
}

// Upgrading is a Stage that starts under an earlier build, on a cluster of its own.
type Upgrading interface {
	// Switch installs a leg's CRD and its build's RBAC, while the operator is down. That build is the next to start.
	Switch(context.Context, Leg) error
}
