package hdfs

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A NameNode accepts a delegation token with one message, SUCCESS, which carries
// its own proof. The library expects the proof in a CHALLENGE, answers that, and
// only then expects SUCCESS. A tokenConn gives it both, and drops the answer.
type tokenConn struct {
	net.Conn
	writes   int
	replay   bytes.Buffer
	accepted bool
}

const (
	tokenWrite    = 3 // after the connection's header and NEGOTIATE
	stateField    = 2 // of RpcSaslProto
	saslSuccess   = 0
	saslChallenge = 3
	maxSaslReply  = 1 << 20
)

func withTokenHandshake(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &tokenConn{Conn: c}, nil
	}
}

func (c *tokenConn) Read(p []byte) (int, error) {
	if c.replay.Len() > 0 {
		return c.replay.Read(p)
	}
	return c.Conn.Read(p)
}

func (c *tokenConn) Write(p []byte) (int, error) {
	if c.writes++; c.writes == tokenWrite+1 && c.accepted {
		return len(p), nil
	}
	n, err := c.Conn.Write(p)
	if err == nil && c.writes == tokenWrite {
		err = c.readVerdict()
	}
	return n, err
}

// A reply is its length, and then a header and a message that each have theirs.
func (c *tokenConn) readVerdict() error {
	length := make([]byte, 4)
	if _, err := io.ReadFull(c.Conn, length); err != nil {
		return err
	}
	reply := make([]byte, min(binary.BigEndian.Uint32(length), maxSaslReply))
	if _, err := io.ReadFull(c.Conn, reply); err != nil {
		return err
	}
	challenge := slices.Clone(reply)
	if state := saslState(challenge); len(state) > 0 && state[0] == saslSuccess {
		state[0], c.accepted = saslChallenge, true
		c.replay.Write(slices.Concat(length, challenge))
	}
	c.replay.Write(slices.Concat(length, reply))
	return nil
}

// saslState returns the part of a reply that starts with its state, if it has one.
func saslState(reply []byte) []byte {
	_, header := protowire.ConsumeBytes(reply)
	if header < 0 {
		return nil
	}
	message, _ := protowire.ConsumeBytes(reply[header:])
	for {
		number, _, n := protowire.ConsumeField(message)
		if n < 0 {
			return nil
		}
		if number == stateField {
			return message[1:]
		}
		message = message[n:]
	}
}
