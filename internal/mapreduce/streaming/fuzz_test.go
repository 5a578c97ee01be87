package streaming

import (
	"slices"
	"strings"
	"testing"
)

func FuzzCall(f *testing.F) {
	f.Add("-D\na=b\n-Dc=d\n-input\nx\ny\n--mapper=awk '{ print }' \"z\n-files\np#q,r\n-cmdenv\nA=1\n-lazyOutput")
	f.Chdir(f.TempDir())
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") {
			t.Skip("it could name a file outside the test's directory")
		}
		if call, err := Parse(strings.Split(text, "\n"), func(string) (bool, bool) { return false, false }); err == nil && call == nil {
			t.Error("neither a call nor an error")
		}
		if words, unquoted := splitCommand(text); len(words) != len(unquoted) || slices.Contains(words, "") {
			t.Errorf("%q is cut into %q", text, words)
		}
	})
}
