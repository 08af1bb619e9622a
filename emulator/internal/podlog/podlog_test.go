package podlog

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func text(t *testing.T, l *Log, q Query) (string, error) {
	var out strings.Builder
	err := l.Copy(t.Context(), &out, q)
	return out.String(), err
}

func TestQuery(t *testing.T) {
	g, l := NewWithT(t), &Log{}
	l.Add(time.Unix(1, 0), "one")
	l.Add(time.Unix(2, 0), "two")
	g.Expect(text(t, l, Query{})).To(Equal("one\ntwo\n"))
	g.Expect(text(t, l, Query{Tail: new(1)})).To(Equal("two\n"))
	g.Expect(text(t, l, Query{Since: time.Unix(2, 0), Timestamps: true})).To(Equal("1970-01-01T00:00:02.000000000Z two\n"))

	l.Add(time.Unix(3, 0), strings.Repeat("x", limit-5))
	g.Expect(text(t, l, Query{})).To(HavePrefix("two\nx"))
}

func TestFollowEndsWithTheLog(t *testing.T) {
	g, l := NewWithT(t), &Log{}
	l.Add(time.Now(), "one")
	r, w := io.Pipe()
	go func() { w.CloseWithError(l.Copy(t.Context(), w, Query{Follow: true})) }()
	lines := bufio.NewReader(r)
	g.Expect(lines.ReadString('\n')).To(Equal("one\n"))
	l.Add(time.Now(), "two")
	l.Close()
	g.Expect(io.ReadAll(lines)).To(BeEquivalentTo("two\n"))
}
