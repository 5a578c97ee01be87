// Package printable keeps users' text from acting on a terminal or a table.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// String escapes control characters and invalid UTF-8 as Go does, which also
// keeps s to one line and one TAB-separated field.
func String(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}
