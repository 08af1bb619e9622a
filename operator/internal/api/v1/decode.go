package v1

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// UnmarshalJSON never fails. The schema admits values that Go's types do not, and an error for
// one job would fail the list that it came in, and so hide every other job.
func (s *Spec) UnmarshalJSON(data []byte) error {
	type plain Spec
	var spec plain
	err := Decode(data, &spec)
	if err == nil {
		*s = Spec(spec)
		return nil
	}

	// Such a job can still be suspended, or belong to another controller.
	var rest struct {
		RunPolicy struct {
			Suspend   bool    `json:"suspend"`
			ManagedBy *string `json:"managedBy"`
		} `json:"runPolicy"`
	}
	_ = json.Unmarshal(data, &rest) // whatever it could read is better than nothing
	*s = Spec{
		Unreadable: err.Error(),
		RunPolicy:  RunPolicy{CleanPodPolicy: CleanNone, Suspend: rest.RunPolicy.Suspend, ManagedBy: rest.RunPolicy.ManagedBy},
	}
	return nil
}

var storedTime = regexp.MustCompile(`"(?:start|completion|lastReconcile|lastUpdate|lastTransition)Time":\s*("[^"]*")`)

// UnmarshalJSON never fails either. The schema's date-time is wider than Go's: it admits lower case, for one.
func (s *Status) UnmarshalJSON(data []byte) error {
	type plain Status
	if json.Unmarshal(data, (*plain)(s)) == nil {
		return nil
	}
	data = storedTime.ReplaceAllFunc(data, func(field []byte) []byte {
		value := storedTime.FindSubmatch(field)[1]
		mended := bytes.ToUpper(value)
		if new(metav1.Time).UnmarshalJSON(mended) != nil {
			mended = []byte("null")
		}
		return slices.Concat(bytes.TrimSuffix(field, value), mended)
	})
	*s = Status{}
	_ = json.Unmarshal(data, (*plain)(s)) // What is left, such as a count that overflows, costs only its own field.
	return nil
}

// Decode is json.Unmarshal for a value that holds quantities.
func Decode[T any](data []byte, into *T) error {
	if err := checkExponents(data); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

var (
	hugeExponent = regexp.MustCompile(`^\s*[+-]?[0-9.]*[eE][+-]?0*[1-9][0-9]{2,}\s*$`)
	quantityKeys = map[string]bool{
		"limits": true, "requests": true, "minResources": true, "overhead": true, "sizeLimit": true, "divisor": true,
	}
)

// checkExponents refuses quantities such as 1e-999999999, on which arithmetic takes hours.
func checkExponents(data []byte) error {
	if !mayHoldExponent(data) {
		return nil
	}
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return err
	}
	return findExponent(tree, "", "")
}

// mayHoldExponent spares nearly every job the second decoding.
func mayHoldExponent(data []byte) bool {
	digits := 0
	for i, c := range data {
		if c < '0' || c > '9' {
			digits = 0
			continue
		}
		digits++
		if digits == 3 && i >= 3 {
			switch data[i-3] {
			case 'e', 'E', '+', '-':
				return true
			}
		}
	}
	return false
}

func findExponent(node any, parent, key string) error {
	switch node := node.(type) {
	case string:
		if (quantityKeys[parent] || quantityKeys[key]) && hugeExponent.MatchString(node) {
			return fmt.Errorf("%s: the quantity %.40q is out of range", key, node)
		}
	case []any:
		for _, item := range node {
			if err := findExponent(item, "", ""); err != nil {
				return err
			}
		}
	case map[string]any:
		var first error
		for k, item := range node {
			// The least message wins, so that it does not vary with the order of the map.
			if err := findExponent(item, key, k); err != nil && (first == nil || err.Error() < first.Error()) {
				first = err
			}
		}
		return first
	}
	return nil
}
