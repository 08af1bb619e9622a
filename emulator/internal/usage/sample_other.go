//go:build !linux

package usage

import "errors"

// Read needs Linux, as the node does.
func Read(int) (Sample, error) { return Sample{}, errors.ErrUnsupported }
