package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Row holds cells by column. An empty cell is "".
type Row map[string]string

func (r Row) String() string {
	var cells []string
	for _, column := range slices.Sorted(maps.Keys(r)) {
		cells = append(cells, fmt.Sprintf("%s %q", column, r[column]))
	}
	return "it shows " + strings.Join(cells, ", ")
}

// TableRow returns what `kubectl get -o wide` shows of the job.
func (j *Job) TableRow() Row {
	s := j.s
	ctx, cancel := s.Context()
	defer cancel()
	body, err := s.discoveryClient().RESTClient().Get().
		AbsPath("apis", s.JobKind().GroupVersion().String(), "namespaces", s.Namespace, "tfjobs", j.Name).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(ctx)
	s.Must(err, "getting "+j.Name+" as a table")
	var table metav1.Table
	s.Must(json.Unmarshal(body, &table), "reading the table")

	row := Row{}
	for i, column := range table.ColumnDefinitions {
		row[column.Name] = ""
		if cell := table.Rows[0].Cells[i]; cell != nil {
			row[column.Name] = fmt.Sprint(cell)
		}
	}
	return row
}
