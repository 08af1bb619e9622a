// Package podnet is the pod network: loopback addresses, and the names that lead to them.
package podnet

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// Addresses hands out loopback addresses that no other node on this machine uses.
// None is used twice, so a stale address never leads to another pod.
type Addresses struct {
	mu     sync.Mutex
	claims []net.Listener
	last   netip.Addr
}

// Next returns a new address.
func (a *Addresses) Next() (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.last.IsValid() || a.last.As4()[3] == 254 {
		if err := a.claim(); err != nil {
			return "", err
		}
	}
	a.last = a.last.Next()
	return a.last.String(), nil
}

// claim takes a /24 by binding an abstract socket named after it. Such a name is shared by
// exactly the processes that share the loopback interface, and is freed when its holder dies.
func (a *Addresses) claim() (err error) {
	for range 200 {
		// The low ranges are left to the resolvers and other tools that live there.
		block := netip.AddrFrom4([4]byte{127, byte(64 + rand.IntN(190)), byte(rand.IntN(256)), 0})
		var claim net.Listener
		if claim, err = net.Listen("unix", "@tfjoblab/v1/pod-range/"+block.String()); err == nil {
			a.claims, a.last = append(a.claims, claim), block
			return nil
		}
	}
	return fmt.Errorf("claim a range of loopback addresses: %w", err)
}

// Close gives all addresses back.
func (a *Addresses) Close() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, claim := range a.claims {
		err = errors.Join(err, claim.Close())
	}
	a.claims, a.last = nil, netip.Addr{}
	return err
}
