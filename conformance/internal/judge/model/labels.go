package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

const labelPrefix = "training.kubeflow.org/"

// labelled returns the values of the labels that end so, since releases and forks differ in what comes before.
// A template's own label counts only if the operator added none of its kind, and so must have meant to use that key.
func labelled(ending string, got, template map[string]string) (found []string) {
	for key, value := range got {
		if _, users := template[key]; strings.HasSuffix(key, ending) && !users {
			found = append(found, value)
		}
	}
	if value, has := got[labelPrefix+ending]; has && len(found) == 0 && ending != "job-role" {
		return []string{value}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// checkIdentity is for pods and Services alike.
func checkIdentity(job string, r tfjob.Replica, got, template map[string]string) (faults []fault) {
	for _, label := range [][2]string{{"job-name", job}, {"replica-type", r.Role}, {"replica-index", strconv.Itoa(r.Index)}} {
		if found := labelled(label[0], got, template); !slices.Equal(found, label[1:]) {
			expected := fmt.Sprintf("to have the label %s=%s", label[0], label[1])
			faults = append(faults, fault{"labels-name-the-replica", expected, "it has " + cmp.Or(strings.Join(found, " and "), "none")})
		}
	}
	return faults
}

func checkLabels(m *tfjob.Manifest, r tfjob.Replica, role tfjob.Role, got map[string]string) []fault {
	faults := checkIdentity(m.Metadata.Name, r, got, role.Template.Labels)
	forKueue := [][2]string{{"job-name", m.Metadata.Name}, {"replica-index", strconv.Itoa(r.Index)}, {"operator-name", "tfjob-controller"}}
	for _, label := range forKueue {
		if value := got[labelPrefix+label[0]]; value != label[1] {
			expected := "to have the label " + labelPrefix + label[0] + "=" + label[1]
			faults = append(faults, fault{"kueue-cannot-find-pods", expected, "it has " + cmp.Or(value, "none")})
		}
	}
	leads := r.Role == tfjob.Chief || r.Role == tfjob.Master || !hasChief(m) && r == tfjob.Replica{Role: tfjob.Worker, Index: 0}
	switch marked := slices.Contains(labelled("job-role", got, role.Template.Labels), "master"); {
	case leads && !marked && role.Template.Labels[labelPrefix+"job-role"] == "":
		faults = append(faults, fault{"master-label-misplaced", "to have the label job-role=master, as it leads the job", "it has not"})
	case marked && !leads:
		const expected = "to lack the label job-role=master, as another replica leads the job"
		faults = append(faults, fault{"master-label-misplaced", expected, "it has it"})
	}
	return faults
}
