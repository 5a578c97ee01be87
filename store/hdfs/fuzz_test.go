package hdfs

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzSASLReply(f *testing.F) {
	f.Add([]byte("\x02\x08\x01\x04\x08\x00\x10\x00"))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if state := saslState(reply); !bytes.Contains(reply, state) {
			t.Errorf("%q has the state %q", reply, state)
		}
	})
}

func FuzzVariables(f *testing.F) {
	f.Add("${a}${env.MRFS_UNSET:-x}${b}", "${${a}}")
	f.Fuzz(func(t *testing.T, value, a string) {
		c := &config{values: map[string]string{"a": a}}
		if got := c.expand(value); !strings.Contains(value, "${") && got != value {
			t.Errorf("%q became %q", value, got)
		}
	})
}
