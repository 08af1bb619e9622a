package proxy

import (
	"net/http"
	"strings"
	"sync/atomic"
)

// Token is a credential that has been replaced, and is yet to expire.
type Token struct {
	text    string
	uses    atomic.Int64
	expired atomic.Bool
}

// Retire begins to count the requests that bear a token.
func (p *Proxy) Retire(token string) *Token {
	t := &Token{text: token}
	p.retired.Store(t)
	return t
}

// Uses counts those requests.
func (t *Token) Uses() int { return int(t.uses.Load()) }

// Expire has them answered with 401 from now on. Watches that are open stay so, as with a real server.
func (t *Token) Expire() { t.expired.Store(true) }

func (p *Proxy) bearsExpiredToken(r *http.Request) bool {
	t := p.retired.Load()
	if t == nil || !strings.HasSuffix(r.Header.Get("Authorization"), t.text) {
		return false
	}
	t.uses.Add(1)
	return t.expired.Load()
}
