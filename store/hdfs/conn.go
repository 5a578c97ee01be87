package hdfs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// dialer connects with a time limit on every step, since the library has none.
func dialer(idle time.Duration) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		raw, err := (&net.Dialer{Timeout: idle / 2}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: raw, address: address, idle: idle}
		// Headers then take one system call, and data passes the buffer by.
		c.buffered = bufio.NewReaderSize(readerFunc(c.read), 1024)
		return c, nil
	}
}

// A conn fails when its peer falls silent or hangs up, and says which peer.
type conn struct {
	net.Conn
	address  string
	idle     time.Duration
	buffered *bufio.Reader
	heard    atomic.Bool
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (c *conn) Read(p []byte) (int, error) { return c.buffered.Read(p) }

func (c *conn) read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.idle))
	n, err := c.Conn.Read(p)
	// The library would read these letters as a length, and allocate a gigabyte.
	if !c.heard.Load() && bytes.HasPrefix(p[:n], []byte(httpReply)) {
		n, err = 0, c.webServer()
	}
	c.heard.Store(true)
	return n, c.broken(err)
}

const httpReply = "HTTP"

func (c *conn) webServer() error {
	return fmt.Errorf("%s is a web server; use the RPC port, which is often 8020 or 9000", c.address)
}

func (c *conn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.idle))
	n, err := c.Conn.Write(p)
	// A web server may have answered our first bytes and hung up. Its reply is still there to read.
	if hungUp := errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET); hungUp && !c.heard.Load() {
		reply := make([]byte, len(httpReply))
		if _, readErr := io.ReadFull(c.Conn, reply); readErr == nil && string(reply) == httpReply {
			err = c.webServer()
		}
	}
	return n, c.broken(err)
}

// SetDeadline keeps the library from clearing the deadlines.
func (*conn) SetDeadline(time.Time) error { return nil }

// broken closes a failed connection, which the library would leak. It never
// returns io.EOF, which the library would take for the end of a block.
func (c *conn) broken(err error) error {
	if err == nil {
		return nil
	}
	_ = c.Close()
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("%s was silent for %v", c.address, c.idle)
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s closed the connection", c.address)
	}
	return err
}
