package shell

import (
	"strings"
	"testing"
)

// Nothing is run: whatever the script, its text must survive in order.
func FuzzStrict(f *testing.F) {
	f.Add("a | grep b && ! c |& d; if e | f; then g $(h | i) <<E | j\nx\nE\nfi &", true)
	f.Fuzz(func(t *testing.T, source string, bash bool) {
		text, _ := strict(source, bash)
		rest := text
		for i := range len(source) {
			var found bool
			if _, rest, found = strings.Cut(rest, source[i:i+1]); !found {
				t.Fatalf("%q became %q", source, text)
			}
		}
	})
}
