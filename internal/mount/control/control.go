package control

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Request is what a client asks of a mount's server.
type Request string

// A commit is Prepare, then the client's own unmount, then Commit. So a busy
// mount is left as it was, and nothing can be written during the commit.
const (
	Sync    Request = "sync"
	Prepare Request = "prepare"
	Commit  Request = "commit"
	Abort   Request = "abort"
	// Ping is answered at once, whatever else the server is doing.
	Ping Request = "ping"
)

// A Listener is the server's end: an abstract socket, which leaves no file
// behind and does not keep the mount busy. The mount table tells its name.
type Listener struct {
	// Source is what the mount must give as its source.
	Source   string
	listener *net.UnixListener
}

func address(source string) *net.UnixAddr { return &net.UnixAddr{Net: "unix", Name: "@" + source} }

// Listen picks a name that nobody can take first.
func Listen() (*Listener, error) {
	source := "mrfs:" + rand.Text()[:16]
	listener, err := net.ListenUnix("unix", address(source))
	return &Listener{source, listener}, err
}

// Point is the listener's own mount on dir, or nil if that has gone.
func (l *Listener) Point(dir string) *Point {
	if point, _ := Find(dir); point != nil && point.source == l.Source {
		return point
	}
	return nil
}

// Close stops listening.
func (l *Listener) Close() { _ = l.listener.Close() }

// Accept returns the next client that is this user or root.
func (l *Listener) Accept() (*Conn, error) {
	for {
		conn, err := l.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // as when descriptors have run out
			continue
		}
		c := newConn(conn)
		if peer, err := c.peer(); err == nil && (peer.Uid == 0 || int(peer.Uid) == os.Geteuid()) {
			return c, nil
		}
		c.Close()
	}
}

// A Conn joins a client to a server.
type Conn struct {
	conn    *net.UnixConn
	decoder *json.Decoder
	// server is its pid, at a client's end. It is 0 in another pid namespace.
	server int
	// Warnings go with the next reply, at the server's end. At a client's they came with the last.
	Warnings []string
}

func newConn(conn *net.UnixConn) *Conn { return &Conn{conn: conn, decoder: json.NewDecoder(conn)} }

func (c *Conn) peer() (*unix.Ucred, error) {
	raw, err := c.conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	var cred *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) { cred, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	return cred, errors.Join(controlErr, err)
}

// ErrNoServer means that the mount's server is not listening.
var ErrNoServer = errors.New("its server does not answer")

// Dial connects to the mount's server.
func (p *Point) Dial() (*Conn, error) {
	if uid := os.Geteuid(); uid != 0 && uid != p.owner {
		return nil, fmt.Errorf("%s belongs to another user; only they or root may control it", p.Dir)
	}
	if conn, err := net.DialUnix("unix", nil, address(p.source)); err == nil {
		// Once the server is dead, anyone can take its name.
		c := newConn(conn)
		if peer, err := c.peer(); err == nil && int(peer.Uid) == p.owner {
			c.server = int(peer.Pid)
			return c, nil
		}
		c.Close()
	}
	return nil, fmt.Errorf("%s: %w; try from where it was mounted", p.Dir, ErrNoServer)
}

type message struct {
	Request  Request  `json:"request,omitempty"`
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// ErrInDoubt means that a commit may or may not have happened.
var ErrInDoubt = errors.New("the mount's server ended during the commit; the next job on its outputs finishes or undoes that")

// Call sends a request and returns the server's answer.
func (c *Conn) Call(request Request) error {
	var reply message
	if json.NewEncoder(c.conn).Encode(message{Request: request}) != nil || c.decoder.Decode(&reply) != nil {
		if request == Commit {
			return ErrInDoubt
		}
		return fmt.Errorf("the mount's server ended during the %s, and nothing was committed", request)
	}
	c.Warnings = reply.Warnings
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}

// Next is the client's next request, or empty once it has gone.
func (c *Conn) Next() Request {
	var m message
	if c.decoder.Decode(&m) != nil {
		return ""
	}
	return m.Request
}

// Reply answers the last request.
func (c *Conn) Reply(err error) {
	m := message{Warnings: c.Warnings}
	c.Warnings = nil
	if err != nil {
		m.Error = err.Error()
	}
	_ = json.NewEncoder(c.conn).Encode(m) // a client that has gone needs no answer
}

// Close ends the conversation.
func (c *Conn) Close() { _ = c.conn.Close() }
