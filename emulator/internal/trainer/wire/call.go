package wire

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

type question[Q any] struct {
	// To lets a server refuse a call that a wrong Service has led to it.
	To   string `json:"to"`
	From string `json:"from"`
	Body Q      `json:"body"`
}

type answer[A any] struct {
	Error string `json:"error,omitempty"`
	Body  A      `json:"body"`
}

// Caller is the other end of the call being handled.
type Caller struct {
	// IP is the caller's own address.
	IP string
	// Gone is closed when the connection ends.
	Gone <-chan struct{}
	// Then, if the handler sets it, runs once the answer has been sent.
	Then func()
}

// Serve listens on the port of address and handles calls for the life of the process.
func Serve[Q, A any](n Network, address string, handle func(*Caller, Q) (A, error)) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(n.Bind, port))
	if err != nil {
		return err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				time.Sleep(10 * time.Millisecond) // out of descriptors; some may be freed
				continue
			}
			go serve(conn, address, handle)
		}
	}()
	return nil
}

func serve[Q, A any](conn net.Conn, address string, handle func(*Caller, Q) (A, error)) {
	gone := make(chan struct{})
	defer close(gone)
	defer conn.Close()
	for lines := newLines(conn); ; {
		var q question[Q]
		if read(lines, &q) != nil {
			return
		}
		var a answer[A]
		caller := &Caller{IP: q.From, Gone: gone}
		var err error
		if q.To == address {
			a.Body, err = handle(caller, q.Body)
		} else {
			err = fmt.Errorf("the name leads to %s", address)
		}
		if err != nil {
			a.Error = err.Error()
		}
		err = json.NewEncoder(conn).Encode(a)
		if caller.Then != nil {
			caller.Then()
		}
		if err != nil {
			return
		}
	}
}

// Peer calls one address, connecting when it needs to. It is for one goroutine at a time.
type Peer[Q, A any] struct {
	Network Network
	Address string
	// IP, if set, is used in place of looking the name up.
	IP string
	// Timeout bounds a call; zero waits for ever.
	Timeout time.Duration
	// DialTimeout bounds the lookup and the connection; zero is five seconds.
	DialTimeout time.Duration

	conn  net.Conn
	lines *bufio.Scanner
}

// Call makes one attempt. After a failure the next call looks the name up again.
func (p *Peer[Q, A]) Call(q Q) (A, error) {
	a, err := p.exchange(q)
	if err == nil && a.Error != "" {
		err = errors.New(a.Error)
	}
	if err != nil {
		p.Close()
		return a.Body, fmt.Errorf("%s: %w", p.Address, err)
	}
	return a.Body, nil
}

// Close drops the connection, if there is one.
func (p *Peer[Q, A]) Close() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}

func (p *Peer[Q, A]) exchange(q Q) (a answer[A], err error) {
	if p.conn == nil {
		if err := p.dial(); err != nil {
			return a, err
		}
	}
	if p.Timeout > 0 {
		if err := p.conn.SetDeadline(time.Now().Add(p.Timeout)); err != nil {
			return a, err
		}
	}
	local, _, _ := net.SplitHostPort(p.conn.LocalAddr().String())
	if err := json.NewEncoder(p.conn).Encode(question[Q]{To: p.Address, From: cmp.Or(p.Network.Bind, local), Body: q}); err != nil {
		return a, err
	}
	err = read(p.lines, &a)
	return a, err
}

func (p *Peer[Q, A]) dial() error {
	host, port, err := net.SplitHostPort(p.Address)
	if err != nil {
		return err
	}
	if host, err = p.Network.resolve(cmp.Or(p.IP, host)); err != nil {
		return err
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, port), cmp.Or(p.DialTimeout, dialTimeout))
	if err != nil {
		return err
	}
	p.conn, p.lines = conn, newLines(conn)
	return nil
}

func newLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	return lines
}

func read(lines *bufio.Scanner, into any) error {
	if !lines.Scan() {
		return cmp.Or(lines.Err(), errors.New("connection closed"))
	}
	return json.Unmarshal(lines.Bytes(), into)
}
