package scenario

import (
	"testing"
	"time"

	"github.com/onsi/gomega"
)

func TestLatencyCountsEachSlowMomentOnce(t *testing.T) {
	for name, c := range map[string]struct {
		requests [][2]time.Duration
		want     time.Duration
	}{
		"prompt":          {[][2]time.Duration{{0, promptReply}, {time.Second, time.Second + promptReply/2}}, 0},
		"one after other": {[][2]time.Duration{{0, time.Second}, {time.Second, 2 * time.Second}}, 2 * (time.Second - promptReply)},
		"side by side":    {[][2]time.Duration{{0, time.Second}, {0, time.Second}, {0, 2 * time.Second}}, 2*time.Second - promptReply},
	} {
		var l latency
		start := time.Now()
		for _, r := range c.requests {
			l.note(start.Add(r[0]), start.Add(r[1]))
		}
		gomega.NewWithT(t).Expect(l.sum()).To(gomega.Equal(c.want), name)
	}
}
