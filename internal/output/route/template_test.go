package route

import (
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"

	"mrfs/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPaths(t *testing.T) {
	for _, c := range []struct{ template, key, want string }{
		{"dt={key}/{file}", "2024", "dt=2024/f.gz"},
		{"{key}-{task}", "a/b c", "a/b c-r-00001.gz"},
		{"{key}", "Zürich", "Zürich.gz"},
		{"{key}", "", "%empty.gz"},
		{"dt={key}", "", "dt=.gz"},
		{"{key}", "100%", "100%25.gz"},
		{"{key}", "../../x", "%2E%2E/%2E%2E/x.gz"},
		{"{key}", "/a//b/", "%2Fa/%2Fb%2F.gz"},
		{"{key}", "_SUCCESS", "%5FSUCCESS.gz"},
		{"k={key}", "_a/.b", "k=_a/%2Eb.gz"},
		{"{key}", "a\x00\r\x1b\xff", "a%00%0D%1B%FF.gz"},
	} {
		template, err := ParseTemplate(c.template)
		must(t, err)
		if got := template.Path(c.key, "f", "r-00001", ".gz"); got != c.want {
			t.Errorf("%s with %q: got %q, want %q", c.template, c.key, got, c.want)
		}
	}
}

func TestBadTemplates(t *testing.T) {
	for _, text := range []string{"", "{file}", "{key}{", "{Key}", "/{key}", "{key}/", "../{key}", "a//{key}", "{key}/_x", ".{key}"} {
		if _, err := ParseTemplate(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestNoKeyLeavesTheDirectoryOrMeetsAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bits := []string{"a", "/", ".", "..", "_", "%", "%2F", "%61", "%empty", "%file", "\x00", "\xff", "é", ":", strings.Repeat("x", 254), strings.Repeat("d/", 600)}
	for _, text := range []string{"{key}", "{key}.csv", "k={key}/{file}", "d/{key}{key}"} {
		template, err := ParseTemplate(text)
		must(t, err)
		template.Reserved = ":"
		owners := map[string]string{}
		for range 2000 {
			key := ""
			for range random.IntN(5) {
				key += bits[random.IntN(len(bits))]
			}
			plain := template.Path(key, "f", "f", "")
			for path, owner := range map[string]string{plain: "the key " + key, Respell(plain): "the respelled key " + key} {
				if other, seen := owners[path]; seen && other != owner {
					t.Fatalf("%s: %q and %q meet in %q", text, owner, other, path)
				}
				owners[path] = owner
				for name := range strings.SplitSeq(path, "/") {
					if !fs.ValidPath(path) || len(path) > 3000 || store.Hidden(name) || len(name) > maxName || strings.ContainsAny(name, "\x00:") {
						t.Fatalf("%s: %q gives %q", text, owner, path)
					}
				}
			}
		}
	}
}
