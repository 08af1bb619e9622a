package run

import (
	"encoding/json"
	"net"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAReplicasPortIsKeptFromOtherRuns(t *testing.T) {
	g, p := NewWithT(t), &player{ports: map[string]string{}}
	t.Cleanup(func() { g.Expect(p.claims.Stop()).To(Succeed()) })

	config, err := p.onLoopback("ml", `["j-worker-0:2222", "j-worker-1:2222", "j-worker-0:2222"]`)

	var addresses []string
	g.Expect(json.Unmarshal([]byte(config), &addresses), err).To(Succeed())
	g.Expect(addresses[0]).To(And(Equal(addresses[2]), Not(Equal(addresses[1]))))
	for _, address := range addresses {
		g.Expect(net.ListenPacket("udp", address)).Error().To(HaveOccurred(), "another run could reserve %s", address)
	}
}
