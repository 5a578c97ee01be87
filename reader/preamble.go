package reader

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"mrfs/internal/format/dialect"
)

// This file reads what lies before a text file's first row: the lines that skip
// drops, and the header. It also decides the file's dialect, from the rows after them.

// A Header is a file's first record under the option header, or its first lines
// under header-match.
type Header struct {
	// Value is all of it, less its last terminator and what the option key adds.
	Value []byte
	// Text is the header as a split shows it.
	Text []byte
	// Names are those of the columns.
	Names []string
}

// A Dialect is how a file's rows are written. A job hands it on to its outputs and
// its shuffle, which pick columns by the same rules.
type Dialect = dialect.Rules

func (o Options) validatePreamble() error {
	if n, err := strconv.ParseInt(o.Skip, 10, 64); err == nil && n < 0 {
		return errors.New("skip takes a count of lines from 0, or a regular expression")
	}
	if _, err := regexp.Compile(o.Skip); err != nil {
		return fmt.Errorf("skip: %w", err)
	}
	if _, err := regexp.Compile(o.HeaderMatch); err != nil {
		return fmt.Errorf("header-match: %w", err)
	}
	switch {
	case o.HeaderMatch != "" && o.Header == "none":
		return errors.New("header-match and header=none exclude each other; to drop the lines, use header=drop")
	case o.namesPreamble() && o.Delimiter != "":
		return errors.New("delimiter excludes skip and header-match, which work on lines")
	}
	return nil
}

func (o Options) namesPreamble() bool { return o.Skip != "" || o.HeaderMatch != "" }

// skips returns the test for the nth leading line, from 0.
func (o Options) skips() func(n int64, line []byte) bool {
	if count, err := strconv.ParseInt(o.Skip, 10, 64); err == nil || o.Skip == "" {
		return func(n int64, _ []byte) bool { return n < count }
	}
	pattern := regexp.MustCompile(o.Skip)
	return func(_ int64, line []byte) bool { return pattern.Match(line) }
}

// passPreamble moves s, which is at the file's start, past the lines of skip and
// header-match, and returns the latter.
func (f *File) passPreamble(s *frames) (header []Record, err error) {
	// A table's header names something, so what spreadsheets put above it can go unasked.
	tidies := f.opts.Table && f.opts.hasHeader() && f.opts.delimiter() == ""
	if !f.opts.hasLines() || !f.opts.namesPreamble() && !tidies {
		return nil, nil
	}
	// These lines come before the one that tells how the file's lines end.
	s.framing = framing{frame: f.opts.lineEnds(true).frame, anchorBack: 1}
	if err := s.w.skipBOM(); err != nil {
		return nil, f.errorAt(0, err)
	}
	skips, matches := f.opts.skips(), regexp.MustCompile(f.opts.HeaderMatch)
	for n := int64(0); ; n++ {
		fr, err := s.frame()
		if err != nil {
			return header, ignoreEOF(err)
		}
		switch line := s.w.data()[:fr.value]; {
		case header == nil && (skips(n, line) || tidies && dialect.NamesNothing(line)):
		case f.opts.HeaderMatch == "" || !matches.Match(line):
			return header, nil
		case header != nil && s.w.pos-header[0].Offset > f.opts.maxRecord():
			return nil, f.errorAt(header[0].Offset, fmt.Errorf("%w: it is the header; check header-match", errTooLong))
		default:
			header = append(header, Record{Value: bytes.Clone(line), Offset: s.w.pos})
		}
		if err := s.step(&Record{}); err != nil {
			return nil, err
		}
	}
}

// sample returns the next rows, as far as they can be read: a fault among them is
// for their reader to report.
func (f *File) sample(w *window) []byte {
	const most = 4 << 20
	d := f.opts.dialect()
	for size := dialect.SampleSize; ; size *= 16 {
		_, err := w.peek(size)
		data := w.data()[:min(len(w.data()), size)]
		if w.pos == 0 {
			data = bytes.TrimPrefix(data, []byte(utf8BOM))
		}
		if err != nil || w.atEOF() || size >= most || d.OneLine || d.RowEnd(data, anyEnd.index).At >= 0 {
			return data
		}
	}
}

// decideDialect goes by the header's last line, if it is read already, and the rows at w.
func (f *File) decideDialect(w *window, header []Record) Dialect {
	o, sample := f.opts, f.sample(w)
	if len(header) > 0 {
		sample = bytes.Join([][]byte{header[len(header)-1].Value, sample}, []byte{'\n'})
	}
	d := o.dialect()
	if f.format.Keyed || d.Separator == "" && innerExtension(f.src.Name, o) == ".tsv" {
		d.Separator = "\t"
	}
	rules := Dialect{HeaderMatch: o.HeaderMatch, SeparatorGiven: o.Separator != "", QuotingGiven: o.quotingGiven()}
	rules.LinesGiven = d.OneLine && !o.Guessed
	rules.Input, rules.Width = dialect.Guess(d, sample)
	return rules
}

// tellSeparator shows a guess, unless it is the comma that CSV is named for.
func (f *File) tellSeparator(d Dialect) {
	matters := f.opts.Table || f.format.Columns && d.Input.Separator != ","
	if matters && !d.SeparatorGiven && d.Width > 1 {
		f.src.guessed("the separator %q, by the first rows", d.Input.Separator)
	}
}

// readHeader reads the first record, unless header-match has given the header's lines.
func (f *File) readHeader(lines []Record) error {
	s, err := f.scan(Everything())
	if err != nil {
		return err
	}
	defer s.Close()
	header := &Header{}
	add := func() (err error) {
		if header.Text != nil {
			header.Value = append(header.Value, s.end...)
		}
		start := len(header.Value)
		header.Value = s.records.appendText(header.Value, &s.record)
		header.Names = f.dialect.Input.Values(header.Value[start:])
		header.Text, err = s.render(header.Text)
		return err
	}
	if f.opts.HeaderMatch != "" {
		for _, s.record = range lines {
			if kv, ok := s.records.(keyValues); ok {
				kv.cut(&s.record)
			}
			if err := add(); err != nil {
				return err
			}
			f.header = header
		}
		return nil
	}
	if err := s.records.next(&s.record); err != nil {
		return ignoreEOF(err)
	}
	if err := add(); err != nil {
		return err
	}
	rest := s.frames()
	f.header, f.body = header, rest.w.mark(rest.anchor)
	f.doubtHeader(s.record.Offset, rest.w)
	return nil
}

// doubtHeader warns if the header seems to come after what was taken for it.
func (f *File) doubtHeader(offset int64, rest *window) {
	var following []byte
	if f.opts.delimiter() == "" && !f.opts.groupsLines() && !f.format.Keyed {
		following = f.sample(rest)
	}
	if f.opts.Skip == "" && f.dialect.Input.LooksLikeTitle(f.header.Value, following) {
		f.warnAt(offset, fmt.Sprintf("its first record, %.40q, is taken as its header, but looks like a title or a comment", f.header.Value),
			"drop such lines with --skip N or --skip REGEX, or keep them with --header-match")
	}
}
