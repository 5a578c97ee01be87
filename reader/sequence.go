package reader

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	hadoop "mrfs/internal/format/container"
	"mrfs/internal/format/seqfile"
)

var sequenceFormat = format{
	name: "sequence", keys: []string{"filter", "binary", "generic"},
	signatures: []signature{{what: "a SequenceFile", magic: magic(`5345510[1-6]`)}},
	validate:   validateSequence, scan: scanSequence, minSplit: seqfile.SyncInterval,
	Traits: Traits{Container: true, Keyed: true, MapFiles: true, Entry: "sync mark"},
}

// sequence gives a SequenceFile's records. Key and Value are a field's content,
// or a number's text; under the option binary they are the stored forms.
type sequence struct {
	file    *File
	reader  *seqfile.Reader
	types   seqfile.Types
	keep    keyFilter
	escapes bool
	keyEnd  string

	key, value         seqfile.Field
	keyText, valueText []byte
}

func validateSequence(o Options) error {
	_, filterErr := parseFilter(o.Filter)
	_, genericErr := o.genericType()
	return cmp.Or(filterErr, genericErr)
}

func (o Options) genericType() (t seqfile.Type, err error) {
	if o.Generic == "" {
		return t, nil
	}
	if t, err = seqfile.Generic(strings.Split(o.Generic, ",")); err != nil {
		return t, fmt.Errorf("generic: %w", err)
	}
	return t, nil
}

func scanSequence(f *File, r Range) (records, error) {
	keep, filterErr := parseFilter(f.opts.Filter)
	generic, genericErr := f.opts.genericType()
	if err := cmp.Or(filterErr, genericErr); err != nil {
		return nil, err
	}
	reader, err := seqfile.NewReader(f.src.Data, f.src.Size, r.Start, r.End, f.opts.maxRecord())
	if err != nil {
		return nil, f.containerError(err)
	}
	types, unknown := seqfile.TypesOf(reader.KeyClass, reader.ValueClass, generic)
	if f.src.Warn != nil && !f.opts.Binary {
		f.warned.Do(func() {
			for _, class := range unknown {
				f.src.Warn(fmt.Sprintf("%s: the class %q is unknown, so it is shown as hex; for a GenericWritable, list its types with --generic", f.src.Name, class))
			}
		})
	}
	return &sequence{file: f, reader: reader, types: types, keep: keep, escapes: f.opts.escapesFields(), keyEnd: f.opts.keyEnd()}, nil
}

// containerError gives a container's error this package's form.
func (f *File) containerError(err error) error {
	failure, ok := errors.AsType[*hadoop.Error](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, hadoop.ErrTooLong):
		return f.tooLong(failure.Offset)
	}
	return f.errorAt(failure.Offset, failure.Cause)
}

func (s *sequence) next(rec *Record) error {
	stored, err := s.nextKept()
	if err != nil {
		return err
	}
	*rec = Record{Key: stored.Key, Value: stored.Value, Offset: stored.Start, Start: stored.Start, End: stored.End, Anchor: stored.Anchor}
	if !s.file.opts.Binary {
		if s.value, err = s.types.Value.Parse(stored.Value); err != nil {
			return s.file.errorAt(stored.Start, fmt.Errorf("a record's value: %w", err))
		}
		rec.Key, rec.Value = exactBytes(s.key, &s.keyText), exactBytes(s.value, &s.valueText)
	}
	if rec.Key == nil {
		rec.Key = []byte{} // nil would say that the format has no keys
	}
	return nil
}

func (s *sequence) nextKept() (seqfile.Record, error) {
	for {
		stored, err := s.reader.Next()
		if err != nil {
			return stored, s.file.containerError(err)
		}
		if s.key, err = s.types.Key.Parse(stored.Key); err != nil {
			return stored, s.file.errorAt(stored.Start, fmt.Errorf("a record's key: %w", err))
		}
		if s.keep == nil || s.keep(s.key) {
			return stored, nil
		}
	}
}

func exactBytes(f seqfile.Field, scratch *[]byte) []byte {
	if content, ok := f.Content(); ok {
		return content
	}
	*scratch = f.AppendText((*scratch)[:0])
	return *scratch
}

func (s *sequence) appendText(dst []byte, rec *Record) []byte {
	if s.file.opts.Binary {
		return hex.AppendEncode(append(hex.AppendEncode(dst, rec.Key), '\t'), rec.Value)
	}
	if !s.file.opts.NoKey {
		dst = append(s.appendField(dst, s.key, rec.Key, true), s.keyEnd...)
	}
	return s.appendField(dst, s.value, rec.Value, false)
}

func (s *sequence) appendField(dst []byte, f seqfile.Field, exact []byte, isKey bool) []byte {
	if f.Tag != "" {
		dst = append(append(dst, f.Tag...), '\t')
	}
	switch _, hasContent := f.Content(); {
	case f.IsText() && s.escapes:
		return appendEscaped(dst, exact, isKey)
	case !hasContent, f.IsBytes() && s.file.opts.Raw && !s.file.opts.HexBytes:
		return append(dst, exact...)
	}
	return f.AppendText(dst)
}

func (*sequence) close() {}

// escapesFields reports whether a container's fields must be kept to one line.
func (o Options) escapesFields() bool { return !o.Raw && o.RecordEnd() != "\x00" }

// appendEscaped writes LF and CR, and TAB if asked, as \n, \r and \t.
func appendEscaped(dst, field []byte, tabs bool) []byte {
	if bytes.IndexByte(field, '\n') < 0 && bytes.IndexByte(field, '\r') < 0 && (!tabs || bytes.IndexByte(field, '\t') < 0) {
		return append(dst, field...)
	}
	for _, b := range field {
		switch {
		case b == '\n':
			dst = append(dst, `\n`...)
		case b == '\r':
			dst = append(dst, `\r`...)
		case b == '\t' && tabs:
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

// A keyFilter is one of Hadoop's SequenceFileInputFilters, for one split.
type keyFilter func(key seqfile.Field) bool

// parseFilter returns nil for no filter.
func parseFilter(spec string) (keyFilter, error) {
	kind, arg, hasArg := strings.Cut(spec, ":")
	n, err := strconv.ParseInt(arg, 10, 64)
	switch {
	case spec == "":
		return nil, nil
	case kind == "regex" && hasArg:
		return regexFilter(arg)
	case kind != "percent" && kind != "md5":
		return nil, fmt.Errorf("unknown filter %q; use regex:RE, percent:N or md5:N", spec)
	case err != nil || n <= 0:
		return nil, fmt.Errorf("filter %q: %s:N keeps one record in N, so N must be a whole number above 0", spec, kind)
	case kind == "md5":
		return md5Filter(n), nil
	}
	seen := int64(-1)
	return func(seqfile.Field) bool { seen++; return seen%n == 0 }, nil
}

func regexFilter(pattern string) (keyFilter, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	re.Longest() // if any match is the whole key, the leftmost longest is
	var text []byte
	return func(key seqfile.Field) bool {
		text = key.AppendText(text[:0])
		match := re.FindIndex(text)
		return match != nil && match[1]-match[0] == len(text)
	}, nil
}

func md5Filter(n int64) keyFilter {
	var text []byte
	return func(key seqfile.Field) bool {
		hashed, _ := key.Content()
		if !key.IsText() && !key.IsBytes() {
			text = key.AppendText(text[:0])
			hashed = text
		}
		sum := md5.Sum(hashed)
		return int64(binary.BigEndian.Uint64(sum[:]))%n == 0
	}
}
