package identity_test

import (
	"testing"

	"mrfs/internal/base/identity"
	"mrfs/split"
)

func TestKeysFollowValuesAndNotLayout(t *testing.T) {
	type before struct {
		A string
		B *int
	}
	type after struct {
		New     bool
		B       *int
		Derived string `identity:"-"`
		A       string
	}
	key := identity.Of(before{A: "x", B: new(7)})
	if got := identity.Of(after{A: "x", B: new(7), Derived: "y"}); got != key {
		t.Errorf("equal values have the keys %s and %s", key, got)
	}
	for _, other := range []after{{A: "x", B: new(8)}, {A: "x"}, {A: "x", B: new(7), New: true}, {A: `x", B:&7`}} {
		if identity.Of(other) == key {
			t.Errorf("%+v has the key of another value", other)
		}
	}
}

func TestVersion1sKeysAreKept(t *testing.T) {
	const want = `split.Input{Name:"main", Paths:[]split.Path(nil), Recursive:false, Include:"", Exclude:"", BlockSize:0, MinSplit:0, ` +
		`MaxSplit:64, Maps:0, Combine:false, Workers:0, Suffix:"", Reader:reader.Options{Format:"", Guessed:false, Codec:"", ` +
		`Encoding:"", Newline:"", Delimiter:"", RecordStart:"", RecordLines:0, Header:"", Separator:"", Lines:0, RecordSize:0, ` +
		`MaxRecord:0, Filter:"", Binary:false, Generic:"", Key:"", Terminator:"", Raw:false, HexBytes:false, KeyEnd:"", NoKey:false}}`
	if got := identity.Of(split.Input{Name: "main", MaxSplit: 64}); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
