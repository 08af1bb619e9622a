// Package port reserves loopback ports for programs that are told which to listen on.
package port

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// Reserve finds a TCP port that stays free until its program binds it. It lies below the range that the
// kernel hands out, and until the claim is closed, its UDP twin keeps every copy of tfjoblab from reserving it again.
func Reserve() (port string, claim io.Closer, err error) {
	const first, count = 20000, 10000
	for range 200 {
		port := strconv.Itoa(first + rand.IntN(count))
		claim, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		if probe, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && probe.Close() == nil {
			return port, claim, nil
		}
		_ = claim.Close()
	}
	return "", nil, fmt.Errorf("no loopback port between %d and %d is free", first, first+count-1)
}
