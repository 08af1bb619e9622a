package run

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyValuesThatWereLostCountAsDropped(t *testing.T) {
	g := NewWithT(t)
	var sent, stored any
	g.Expect(json.Unmarshal([]byte(`{"kept": 1, "null": null, "empty": {}, "lost": {"a": 1}, "list": [{"kept": 1, "lost": false}]}`), &sent)).To(Succeed())
	g.Expect(json.Unmarshal([]byte(`{"kept": 2, "default": 1, "list": [{"kept": 1}]}`), &stored)).To(Succeed())

	g.Expect(missing(nil, sent, stored)).To(Equal([][]string{{"list", "0", "lost"}, {"lost"}}))
}
