package job

import (
	"fmt"
	"strings"
	"testing"

	"mrfs/store"
)

func FuzzFile(f *testing.F) {
	f.Add("version = 1\nsplit-size = '1.5G'\ntimeout = 9\n[in.a]\npaths = ['x', 'y']\ndelimiter = '\\x00'\n[out.b]\ndir = 'd'\nroute = '{key}'\n")
	f.Add("in = { a = { paths = 'x', filter = 'md5:3' } }\nout.b.dir = 'd'\nout.b.out-types = 'text,generic:int'\nsort = '1,2n'")
	f.Fuzz(func(t *testing.T, text string) {
		fromFile, err := parseFile([]byte(text))
		if err != nil {
			return
		}
		j, err := build(store.Local{}, fromFile, spec{})
		if err != nil {
			return
		}
		for _, in := range j.Inputs {
			if in.Name == "" || strings.ContainsAny(in.Name, "/.") || min(in.MinSplit, in.MaxSplit, in.BlockSize) < 0 {
				t.Errorf("accepted %+v", in)
			}
		}
	})
}

func FuzzValues(f *testing.F) {
	f.Add(`a\x0A\\\0`)
	f.Add("8388607.9 TiB")
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := ParseSize(text); err == nil && n < 0 {
			t.Errorf("%q is the size %d", text, n)
		}
		if got, err := unescape(text); err == nil && (got == "" || len(got) > len(text)) {
			t.Errorf("%q stands for %q", text, got)
		}
		var escaped string
		for _, b := range []byte(text) {
			escaped += fmt.Sprintf(`\x%02x`, b)
		}
		if got, _ := unescape(escaped); got != text {
			t.Errorf("%s stands for %q", escaped, got)
		}
	})
}
