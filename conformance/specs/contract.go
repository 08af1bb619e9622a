package specs

import (
	"github.com/tfjoblab/tfjoblab/conformance/internal/explore/generate"
	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/scenario/script"
)

// These specs assert nothing of their own: the model judges them, and it judges every other spec's history too.
var contractSpecs = []spec{
	table("table-of-endings", generate.Endings),
	table("table-of-shapes", generate.Shapes),
	table("table-of-limits", generate.Limits),
	table("table-of-triggers", generate.Triggers),
	table("table-of-memories", generate.Memories),
	tableFor("table-of-waits", func(s *Scenario) []script.Scenario { return generate.Waits(s.LongWait()) }),
	table("table-of-suspensions", generate.Suspensions),
	table("table-of-resizes", generate.Resizes),
	table("table-of-volcano-gangs", func() []script.Scenario { return generate.Gangs("volcano") }),
	table("table-of-coscheduled-gangs", func() []script.Scenario { return generate.Gangs("coscheduling") }),
}
