// Command slowproxy makes a server on loopback seem as far away as S3, for the
// benchmark. It delays each request, and limits each connection's speed.
//
//	slowproxy PORT SERVER-PORT
package main

import (
	"log"
	"net"
	"os"
	"sync/atomic"
	"time"
)

const (
	delay          = 30 * time.Millisecond
	bytesPerSecond = 50e6
	// catchUp is how much lost time a connection may make good, since sleeps overrun.
	catchUp = 5 * time.Millisecond
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: slowproxy PORT SERVER-PORT")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[1])
	for err == nil {
		var client net.Conn
		if client, err = listener.Accept(); err == nil {
			go serve(client, "127.0.0.1:"+os.Args[2])
		}
	}
	log.Fatal(err)
}

func serve(client net.Conn, address string) {
	defer client.Close()
	time.Sleep(delay) // the handshake's round trip
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	// In HTTP/1 a request is what the client sends first, or after the server has spoken.
	var midRequest atomic.Bool
	go func() {
		pass(client, server, func() { midRequest.Store(false) })
		_ = client.Close()
	}()
	pass(server, client, func() {
		if !midRequest.Swap(true) {
			time.Sleep(delay)
		}
	})
}

// pass copies until either side closes, and calls arrived before it hands each piece on.
func pass(to, from net.Conn, arrived func()) {
	buffer := make([]byte, 128<<10)
	var due time.Time
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		arrived()
		if earliest := time.Now().Add(-catchUp); due.Before(earliest) {
			due = earliest
		}
		due = due.Add(time.Duration(float64(n) / bytesPerSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
