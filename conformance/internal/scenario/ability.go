package scenario

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tfjoblab/tfjoblab/conformance/history"
	"github.com/tfjoblab/tfjoblab/conformance/internal/site"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/report"
)

// Has reports whether the site can do something.
func (s *Scenario) Has(a site.Ability) bool { return s.site.Has(a) }

// Need ends the spec as skipped on a site that lacks an ability.
func (s *Scenario) Need(a site.Ability) {
	if !s.Has(a) {
		panic(s.spec.lacking(a))
	}
}

// needSidecars ends the spec as unsupported if a job has a native sidecar, whose policy this API server would drop from the pod.
func (s *Scenario) needSidecars(job map[string]any) {
	running, err := version.ParseGeneric(s.site.Version)
	if err != nil || running.AtLeast(version.MajorMinor(1, 29)) {
		return
	}
	manifest, _ := tfjob.Read(job) // A bad job is for the cluster to refuse.
	for _, role := range manifest.Spec.Roles {
		if slices.ContainsFunc(role.Template.Spec.InitContainers, tfjob.IsSidecar) {
			s.Unsupported("Kubernetes " + s.site.Version + " has no native sidecars")
		}
	}
}

func (sp *spec) lacking(a site.Ability) ending {
	return ending{outcome: report.Skipped, message: "not on " + sp.config.Site.About().Name + ": " + a.Error()}
}

// RequestsIn returns the operator's requests in a history. It ends the spec as skipped on a site that has no log of them.
func RequestsIn(h history.History) []history.Request {
	if !h.HasRequests() {
		panic(site.RequestLog)
	}
	return h.Requests()
}
