package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Rules are what a job knows, from its input, of the rows that its tools will write.
type Rules struct {
	// Input is the input's dialect, and Width its number of columns. The zero
	// Dialect stands for CSV.
	Input Dialect
	Width int
	// HeaderMatch, if set, is a regular expression for the lines of a header.
	HeaderMatch string
	// Backslashed means that the input is as=tsv, where \t, \n, \r and \\ stand for those bytes.
	Backslashed bool
	// SeparatorGiven and QuotingGiven mean that the user has set those options,
	// so no warning should advise them.
	SeparatorGiven, QuotingGiven bool
	// LinesGiven means that the user has named a format with one row a line.
	LinesGiven bool
}

func (r Rules) input() Dialect {
	if r.Input == (Dialect{}) {
		return CSV
	}
	return r.Input
}

// DialectOf decides a stream's dialect from its first row. That is the input's,
// unless the row shows that a tool has turned it into another.
func (r Rules) DialectOf(firstRow []byte) Dialect {
	input := r.input()
	fields := Fields{Dialect: input}
	fields.Cut(firstRow)
	other, otherWidth := Guess(Dialect{Quote: '"'}, firstRow)
	tabs := other.Separator == "\t"
	switch parted := fields.Len() > 1; {
	case otherWidth == 1, parted && (r.SeparatorGiven || fields.Len() == r.Width):
		return input
	case other.Separator == input.Separator && (r.Width > 1 || !input.OneLine):
		return input
	case parted && r.Width > 1 && !fields.Stray() && !tabs:
		return input
	}
	// What a tool makes of lines, with TABs between its fields, is lines still.
	other.OneLine = tabs && input.OneLine
	return other
}

// A Header is what a stream of rows starts with. The zero Header is none.
type Header struct {
	// Above holds the lines before the names, as in VCF, each with its end.
	Above string
	// Row names the columns. It has no line end.
	Row     string
	Dialect Dialect
}

// Text is the header as it is written, with end after its last line.
func (h Header) Text(end byte) []byte {
	if h.Row == "" {
		return nil
	}
	return append([]byte(h.Above+h.Row), end)
}

// Names lists the columns.
func (h Header) Names() []string { return h.Dialect.Values([]byte(h.Row)) }

// Equal ignores how the names are quoted.
func (h Header) Equal(other Header) bool {
	return h == other || h.Above == other.Above && h.Dialect.Separator == other.Dialect.Separator &&
		slices.Equal(h.Names(), other.Names())
}

// Column finds a column by its number from 1 or its name, and counts it from 0.
// Letter case and the blanks around a name matter only between two columns that
// differ in nothing else. So does the # that starts a header such as VCF's.
func (h Header) Column(column string) (int, error) {
	names := h.Names()
	if n, err := strconv.Atoi(column); err == nil && 1 <= n && n <= len(names) {
		return n - 1, nil
	}
	for _, matches := range []func(name string) bool{
		func(name string) bool { return name == column },
		func(name string) bool { return strings.TrimSpace(name) == column },
		func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), column) },
		func(name string) bool { return strings.EqualFold(strings.Trim(name, "# "), column) },
	} {
		if i := slices.IndexFunc(names, matches); i >= 0 {
			return i, nil
		}
	}
	return 0, fmt.Errorf("no column %q in the header %.200q", column, h.Row)
}

// IsName reports whether a column is given by name, and not by number.
func IsName(column string) bool {
	_, err := strconv.Atoi(column)
	return err != nil
}

// Agreement holds the headers that meet in one place to the first of them.
type Agreement struct {
	Header Header
	// Writer is who wrote that one.
	Writer string
}

// Add fails, and shows both, if a header differs from those before.
func (a *Agreement) Add(h Header, writer string) error {
	switch {
	case h.Row == "":
	case a.Header.Row == "":
		a.Header, a.Writer = h, writer
	case !h.Equal(a.Header):
		ours, theirs := firstDifference(a.Header, h)
		return fmt.Errorf("headers differ: %s has %.300q, and %s has %.300q; under --table each must start with the same header", a.Writer, ours, writer, theirs)
	}
	return nil
}

// firstDifference returns the names of two headers or, if those agree, the first
// lines that do not.
func firstDifference(a, b Header) (string, string) {
	if a.Row == b.Row {
		as, bs := strings.Split(a.Above+a.Row, "\n"), strings.Split(b.Above+b.Row, "\n")
		for i := range min(len(as), len(bs)) {
			if as[i] != bs[i] {
				return as[i], bs[i]
			}
		}
	}
	return a.Row, b.Row
}
