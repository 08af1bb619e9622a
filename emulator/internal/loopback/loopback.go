// Package loopback serves HTTP to the other parts of a local cluster.
package loopback

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// Server answers on a free port of 127.0.0.1 until it is closed.
type Server struct {
	*http.Server
	Port int
}

// Serve starts a server. With secure, it has a certificate that nobody can verify. ended gets the reason why it stopped.
func Serve(handler http.Handler, secure bool, ended func(error)) (Server, error) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	var pair tls.Certificate
	if secure {
		var err error
		if pair, err = certificate(); err != nil {
			return Server{}, err
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Server{}, err
	}
	if secure {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}})
	}
	server.Addr = listener.Addr().String()
	go func() { ended(server.Serve(listener)) }()
	return Server{Server: server, Port: listener.Addr().(*net.TCPAddr).Port}, nil
}

// certificate is ECDSA, because client-go's RSA ones take a noticeable part of a second each.
func certificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "emulator"}, NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
