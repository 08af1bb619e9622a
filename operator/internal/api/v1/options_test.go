package v1

import (
	"os"
	"strings"
	"testing"
)

func TestEveryOptionIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/operator.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range Annotations() {
		if !strings.Contains(string(page), "| `"+strings.TrimPrefix(key, AnnotationPrefix)+"` |") {
			t.Errorf("%s has no row in docs/operator.md", key)
		}
	}
}
