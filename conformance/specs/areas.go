package specs

import "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"

// spec is a Spec of the catalogue, which may use all the words of the vocabulary.
type spec struct {
	id   string
	long bool
	body func(*scenario.Scenario)
}

// areas holds the list of each file.
var areas = [][]spec{
	admissionSpecs,
	adoptionSpecs,
	attemptsSpecs,
	cleanupSpecs,
	completionSpecs,
	contractSpecs,
	disruptionSpecs,
	elasticSpecs,
	faultsSpecs,
	foundingSpecs,
	gangSpecs,
	identitySpecs,
	instancesSpecs,
	invariantsSpecs,
	kueueSpecs,
	loadSpecs,
	membershipSpecs,
	metricsSpecs,
	ownershipSpecs,
	restartCostSpecs,
	restartGroupSpecs,
	restartSpecs,
	startSpecs,
	statusSpecs,
	surroundingsSpecs,
	suspendSpecs,
	sweepSpecs,
	upgradeSpecs,
	workSpecs,
}
