package podnet

import (
	"net/netip"
	"testing"
)

func TestNodesNeverShareAnAddress(t *testing.T) {
	// Unclaimed, this many random ranges would nearly always overlap.
	nodes := make([]Addresses, 400)
	seen := map[string]bool{}
	for i := range nodes {
		defer nodes[i].Close()
		for range 300 {
			address, err := nodes[i].Next()
			if err != nil {
				t.Fatal(err)
			}
			if seen[address] || !netip.MustParseAddr(address).IsLoopback() {
				t.Fatalf("got %s, which is taken or not loopback", address)
			}
			seen[address] = true
		}
	}
}
