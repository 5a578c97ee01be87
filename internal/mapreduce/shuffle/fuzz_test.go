package shuffle

import (
	"math/big"
	"strings"
	"testing"
)

func FuzzDecimal(f *testing.F) {
	f.Add(" -0.50\r", "1e+19")
	f.Add("999999999999999999", "+3.")
	f.Fuzz(func(t *testing.T, a, b string) {
		var sum, term decimal
		if !sum.parse([]byte(a)) || !term.parse([]byte(b)) {
			return
		}
		exact := func(text string) *big.Rat {
			n, ok := new(big.Rat).SetString(strings.TrimSpace(text))
			if !ok {
				t.Fatalf("%q is no number", text)
			}
			return n
		}
		sum.add(&term)
		if got := string(sum.append(nil)); exact(got).Cmp(new(big.Rat).Add(exact(a), exact(b))) != 0 {
			t.Errorf("%q + %q = %s", a, b, got)
		}
	})
}

func FuzzKeyOptions(f *testing.F) {
	f.Add("-n -k2,2r -k 1.3,2.0", "abc\t-1.5")
	f.Add("1,2n,3r", "")
	f.Fuzz(func(t *testing.T, options, key string) {
		terms, _ := parseSort(options, false)
		for _, term := range terms {
			if term.field < 1 {
				t.Errorf("%q sorts by field %d", options, term.field)
			}
		}
		if h, err := newHadoopLayout(&Streaming{KeyPartitioner: true, PartitionOptions: options, CompareOptions: options}); err == nil {
			h.hash([]byte(key))
			h.appendSortKey(nil, []byte(key))
		}
	})
}
