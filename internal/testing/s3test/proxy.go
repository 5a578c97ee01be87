package s3test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Rule answers a request. Server is the real one, which it may call.
type Rule func(w http.ResponseWriter, r *http.Request, server http.Handler)

// A Proxy stands before the server, notes each request and hands it to a [Rule].
type Proxy struct {
	URL string

	mu       sync.Mutex
	rule     Rule
	requests []string
}

// NewProxy passes every request on, until it is given a rule.
func NewProxy(t testing.TB) *Proxy {
	t.Helper()
	target, err := url.Parse(Endpoint(t))
	if err != nil {
		t.Fatal(err)
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	server := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host // the Host header stays, as it is signed
	}}
	p := &Proxy{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		rule := p.rule
		p.requests = append(p.requests, Describe(r))
		p.mu.Unlock()
		if rule == nil {
			rule = Pass
		}
		rule(w, r, server)
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		transport.CloseIdleConnections()
	})
	p.URL = front.URL
	return p
}

// Describe gives a request's method, path and query, and its range if it has one.
func Describe(r *http.Request) string {
	query, _ := url.QueryUnescape(r.URL.RawQuery)
	return fmt.Sprintf("%s %s?%s %s", r.Method, r.URL.Path, query, r.Header.Get("Range"))
}

// Follow sets the rule, and forgets the requests so far.
func (p *Proxy) Follow(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rule, p.requests = rule, nil
}

// Requests describes those since the last Follow.
func (p *Proxy) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Pass is the rule that changes nothing.
func Pass(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }

// Refuse is the rule that answers with one of S3's errors.
func Refuse(status int, code string) Rule {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected fault</Message></Error>", code)
	}
}

// LoseReply is the rule that has the server act, and then breaks the connection.
func LoseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Alter is the rule that changes the server's reply. A body that it shortens breaks the connection.
func Alter(change func(*http.Request, *httptest.ResponseRecorder)) Rule {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		change(r, reply)
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}
}

// Later is the rule under which the server's clock is two minutes ahead, so that every lock has run out.
var Later = Alter(func(_ *http.Request, reply *httptest.ResponseRecorder) {
	reply.Header().Set("Date", time.Now().UTC().Add(2*time.Minute).Format(http.TimeFormat))
})
