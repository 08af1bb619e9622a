package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tfjoblab/tfjoblab/conformance/internal/diagnose/dump"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
	"github.com/tfjoblab/tfjoblab/conformance/internal/trackrecord"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
)

// operator is what the input shows of the cluster's operator.
type operator struct {
	// troubles are lines of evidence that it does not work.
	troubles []string
	// ours is true if its pod is tfjoblab's. Otherwise release is Kubeflow's version, if its image gives that.
	ours    bool
	release *version.Version
	// known holds what the catalogue and the track record say of each cause.
	known map[cause]Finding
}

func describeOperator(d *dump.Dump) *operator {
	o := &operator{known: map[cause]Finding{}}
	for _, p := range d.Operators {
		state := string(p.Phase)
		for _, c := range p.Containers {
			if c.State.Waiting != nil {
				state = "in " + c.State.Waiting.Reason
			}
		}
		if state != string(corev1.PodRunning) && p.Unfinished() {
			o.troubles = append(o.troubles, fmt.Sprintf("The operator's pod %s is %s.", title(p.Namespace, p.Name), state))
		}
		image, tag, _ := strings.Cut(p.Image[strings.LastIndexByte(p.Image, '/')+1:], ":")
		o.ours = o.ours || image == "tfjob-operator"
		if image == "training-operator" {
			o.release, _ = version.ParseSemantic(tag) // Most tags are commits, which tell nothing.
		}
	}
	for _, l := range d.Leases {
		if silence := d.Now.Sub(l.Renewed); !l.Renewed.IsZero() && silence >= time.Minute {
			o.troubles = append(o.troubles,
				fmt.Sprintf("The operator's lease %s was last renewed %s before the dump.", title(l.Namespace, l.Name),
					duration.HumanDuration(silence)))
		}
	}
	for _, line := range d.OperatorErrors {
		o.troubles = append(o.troubles, "The input has the error: "+line)
	}
	for _, j := range d.Jobs {
		if j.Unreadable != "" {
			o.troubles = append(o.troubles, fmt.Sprintf("In the TFJob %s, %s. Such a job keeps some releases from listing any.",
				title(j.Metadata.Namespace, j.Metadata.Name), j.Unreadable))
		}
	}
	o.troubles = o.troubles[:min(len(o.troubles), mostNamed)]
	return o
}

// ours reports whether tfjoblab's operator has the job. It keeps a ledger while a job runs, and a selector in the status for good.
func (e *exam) ours() bool {
	return e.operator.ours || e.said(tfjob.Ledger) != nil || e.counted("").Selector != "" ||
		e.said("Blocked") != nil || e.said("Stalled") != nil
}

const forcesDeletion = "The operator forces the deletion after tfjoblab.io/terminating-grace, but it removes nobody else's finalizer."

// oursDoes is what a user of tfjoblab's operator can do, where the catalogue's workaround is meant for others.
var oursDoes = map[cause]string{
	chiefHangs: "Set the annotation tfjoblab.io/stall-action to Restart, so that an idle chief runs again over its checkpoint. " +
		"The operator needs pods/log and metrics.k8s.io to tell that it is idle.",
	stalled:          "Set the annotation tfjoblab.io/stall-action to Restart or Fail, so that the operator acts on a stalled job.",
	sidecarLingers:   "If the sidecar has nothing to finish, name it in the annotation tfjoblab.io/ignore-sidecars.",
	keptOnRequest:    "Set cleanPodPolicy to Running, if the job's workers have nothing to do once it has succeeded.",
	nodeLost:         "The operator replaces the pod after tfjoblab.io/lost-node-grace.",
	stuckTerminating: forcesDeletion,
	stuckAfterEnd:    forcesDeletion,
	versionClash: "Set the annotation tfjoblab.io/elastic to true, " +
		"and have the workers read their group from the list that it publishes.",
}

// advise adds what fits the operator that the input shows.
func (e *exam) advise(f *Finding) {
	about := e.operator.about(f.cause)
	f.Reports, f.FreeOf, f.Affected = about.Reports, about.FreeOf, about.Affected
	if e.ours() {
		f.Workaround = cmp.Or(f.Workaround, oursDoes[f.cause])
		return
	}
	f.Workaround, f.FixedIn = cmp.Or(f.Workaround, about.Workaround), about.FixedIn
	// A fault that is seen on a release from its cure on is not the one that was cured.
	cure, err := version.ParseSemantic(strings.TrimPrefix(f.FixedIn, "kubeflow-"))
	if release := e.operator.release; err == nil && release != nil && release.AtLeast(cure) {
		f.FixedIn = trackrecord.Ours
	}
}

func (o *operator) about(c cause) Finding {
	if f, ok := o.known[c]; ok {
		return f
	}
	r, _ := requirement.Find(c.requirement) // A test holds that each exists.
	f, records := Finding{Reports: r.Sources}, trackrecord.Shipped()
	for _, record := range records {
		switch {
		case c.fault && record.Passes(r):
			f.FreeOf, f.Workaround = append(f.FreeOf, record.Release), r.Workaround
		case c.fault && record.Breaks(r):
			f.Affected, f.Workaround = append(f.Affected, record.Release), r.Workaround
		}
	}
	// If none of Kubeflow's recorded releases has the fault, the record cannot tell which one cures it.
	first := records.FirstToPass(r)
	if c.fault && (first == trackrecord.Ours || slices.ContainsFunc(records,
		func(k trackrecord.Record) bool { return k.IsKubeflow() && k.Breaks(r) })) {
		f.FixedIn = first
	}
	o.known[c] = f
	return f
}
