//go:build real

package operator_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "github.com/tfjoblab/tfjoblab/operator/internal/api/v1"
)

func TestRealPrometheus(t *testing.T) {
	binary := pathFrom(t, "PROMETHEUS")
	if !isolated(t) {
		return
	}
	l := ownCluster(t, ".").lab(t)
	metrics := l.freeAddress()
	l.startOperator("--namespace=", "--leader-elect", "--metrics-bind-address="+metrics)
	query := l.startPrometheus(binary, metrics)
	firing := `ALERTS{alertstate="firing"}`
	l.Eventually(query).WithArguments(`leader_election_master_status == 1`).ShouldNot(BeEmpty())

	stalled := l.newJob("stalled")
	stalled.Annotations = map[string]string{"tfjoblab.io/stall-grace": "1s"}
	for _, job := range []*v1.TFJob{stalled, l.newJob("succeeds"), l.newJob("fails")} {
		l.create(job)
		l.await(job.Name, v1.Running)
	}
	l.Eventually(query).WithArguments(firing).Should(BeEmpty())

	l.finish("stalled-worker-0", 0)
	l.finish("stalled-worker-1", 0)
	l.finish("succeeds-chief-0", 0)
	l.finish("fails-worker-0", 137)
	l.Eventually(query).WithArguments("tfjoblab_restarts_total > 0").ShouldNot(BeEmpty())
	l.finish("fails-chief-0", 1)
	l.await("fails", v1.Failed)
	quota := l.forbidPods()
	l.create(l.newJob("blocked"))

	alert := func(name string) OmegaMatcher {
		return And(HaveKeyWithValue("alertname", name), HaveKeyWithValue("job_namespace", l.namespace))
	}
	l.Eventually(query).WithArguments(firing).Should(ConsistOf(alert("TFJobBlockedByQuota"), alert("TFJobStalled")))
	for _, expr := range dashboardQueries(l) {
		l.Eventually(query).WithArguments(expr).ShouldNot(BeEmpty(), expr)
	}
	// A rule on a metric that the operator lacks would pass its unit test, and never fire.
	for _, match := range regexp.MustCompile(`(\w+)\{job=`).FindAllStringSubmatch(readText(t, alertsFile), -1) {
		l.Expect(query(match[1])).NotTo(BeEmpty(), match[1])
	}

	l.Expect(l.admin.Delete(t.Context(), quota)).To(Succeed())
	l.Eventually(query).WithArguments(firing).ShouldNot(ContainElement(alert("TFJobBlockedByQuota")))
}

// startPrometheus loads the shipped rules with no waiting time. The function that it
// returns gives the labels of each series for which an expression has a number.
func (l *lab) startPrometheus(binary, target string) func(expr string) ([]map[string]string, error) {
	dir, address := l.t.TempDir(), l.freeAddress()
	for name, text := range map[string]string{
		"rules.yaml": regexp.MustCompile(`(?m)^ +for: .*$`).ReplaceAllString(readText(l.t, alertsFile), ""),
		"config.yaml": `{global: {scrape_interval: 2s, evaluation_interval: 1s}, rule_files: [rules.yaml],
			scrape_configs: [{job_name: tfjob-operator-metrics, static_configs: [{targets: ["` + target + `"]}]}]}`,
	} {
		l.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	l.startProcess(binary, []string{"--config.file=" + filepath.Join(dir, "config.yaml"), "--storage.tsdb.path=" + dir, "--web.listen-address=" + address})

	return func(expr string) (series []map[string]string, err error) {
		body, err := get(address + "/api/v1/query?query=" + url.QueryEscape(expr))
		if err != nil {
			return nil, err
		}
		var reply struct {
			Status string
			Data   struct {
				Result []struct {
					Metric map[string]string
					Value  [2]json.RawMessage
				}
			}
		}
		if err := json.Unmarshal([]byte(body), &reply); err != nil || reply.Status != "success" {
			return nil, fmt.Errorf("%s: %s", expr, body)
		}
		for _, sample := range reply.Data.Result {
			if string(sample.Value[1]) != `"NaN"` {
				series = append(series, sample.Metric)
			}
		}
		return series, nil
	}
}

// dashboardQueries are those of the panels and of the variables, as Grafana would send them.
func dashboardQueries(l *lab) (queries []string) {
	variables := strings.NewReplacer("$job", "tfjob-operator-metrics", "$namespace", l.namespace, "$__rate_interval", "1m")
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	l.Expect(json.Unmarshal([]byte(variables.Replace(readText(l.t, dashboardFile))), &dashboard)).To(Succeed())
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, "count by ($2) ($1)"))
		}
	}
	for _, panel := range dashboard.Panels {
		l.Expect(panel.Targets).NotTo(BeEmpty())
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	l.Expect(queries).NotTo(BeEmpty())
	return queries
}
