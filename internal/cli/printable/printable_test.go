package printable

import "testing"

func TestString(t *testing.T) {
	for in, want := range map[string]string{
		`a "b" \ 数据`:     `a "b" \ 数据`,
		"a\tb\nc\x1b[2J": `a\tb\nc\x1b[2J`,
		"\xff\u202e":     `\xff\u202e`,
	} {
		if got := String(in); got != want {
			t.Errorf("String(%q) = %q, want %q", in, got, want)
		}
	}
}
