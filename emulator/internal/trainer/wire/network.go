// Package wire carries calls between faketf processes, as lines of JSON over TCP.
package wire

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	maxMessage  = 1 << 20
)

// Network is how a process reaches others. The zero value suits a real container.
type Network struct {
	// Bind is the address to listen on; empty means all.
	Bind string
	// Resolver is the URL of the emulated node's name service; empty means DNS.
	Resolver string
}

var resolverClient = &http.Client{
	Timeout:   dialTimeout,
	Transport: &http.Transport{IdleConnTimeout: time.Second}, // and no proxy
}

func (n Network) resolve(host string) (string, error) {
	if n.Resolver == "" {
		return host, nil
	}
	// Under the emulated node a manifest must not be able to send us off the machine.
	if ip := net.ParseIP(host); ip != nil && ip.IsLoopback() {
		return host, nil
	}
	response, err := resolverClient.Get(n.Resolver + "?name=" + url.QueryEscape(host))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage))
	if err != nil {
		return "", err
	}
	addresses := strings.Fields(string(body))
	if response.StatusCode != http.StatusOK || len(addresses) == 0 {
		return "", fmt.Errorf("lookup %s: no such host", host)
	}
	return addresses[0], nil
}
