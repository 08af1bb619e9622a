package trainer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
)

const membershipVersion = 1

// member is one incarnation of a worker: an index that comes back has a later Since.
type member struct {
	Index   int    `json:"index"`
	Address string `json:"address"`
	Since   int    `json:"since"`
}

func (m member) String() string { return fmt.Sprintf("%d@%d", m.Index, m.Since) }

// membership is the file that the operator publishes.
type membership struct {
	Version    int      `json:"version"`
	Epoch      int      `json:"epoch"`
	Generation int      `json:"generation"`
	Members    []member `json:"members"`
}

func parseMembership(data []byte) (membership, error) {
	var m membership
	if err := json.Unmarshal(data, &m); err != nil {
		return m, err
	}
	if m.Version != membershipVersion {
		return m, fmt.Errorf("version %d is not %d", m.Version, membershipVersion)
	}
	for i, one := range m.Members {
		if _, _, err := net.SplitHostPort(one.Address); err != nil {
			return m, err
		}
		if slices.ContainsFunc(m.Members[:i], func(other member) bool { return other.Index == one.Index }) {
			return m, fmt.Errorf("index %d is listed twice", one.Index)
		}
	}
	return m, nil
}

// membershipFile is this pod's copy, which may lag and skip generations.
type membershipFile struct {
	path  string
	epoch int
	since int
}

// read refuses a copy from before this process, and one from another epoch:
// a later epoch is other processes' business, and the operator will stop this one.
func (f membershipFile) read() (membership, error) {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return membership{}, err
	}
	m, err := parseMembership(data)
	if err != nil {
		return m, fmt.Errorf("a valid membership file: %w", err)
	}
	if m.Epoch != f.epoch || m.Generation < f.since {
		return m, errors.New("a membership file that covers this process")
	}
	return m, nil
}
