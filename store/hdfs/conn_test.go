package hdfs

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

func TestAWebServerThatHangsUpBeforeWeReadIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if peer, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(peer, "HTTP/1.1 400 Bad Request\r\n\r\n")
			_ = peer.Close()
		}
	}()
	c, err := dialer(time.Minute)(t.Context(), "tcp", listener.Addr().String())
	for err == nil {
		_, err = io.WriteString(c, "hrpc")
	}
	if !strings.Contains(err.Error(), "is a web server") {
		t.Error(err)
	}
}
