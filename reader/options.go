// Package reader cuts a file into records, and renders them as a split's bytes.
//
// One rule decides who reads what: every record has an anchor, a stored offset,
// and belongs to the [Range] that holds it. A format says where anchors are in
// the decoded bytes. A codec only maps decoded offsets to stored ones.
package reader

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mrfs/internal/codec"
	"mrfs/internal/format/rows"
)

// DefaultMaxRecord is the longest record that is read unless Options say otherwise.
const DefaultMaxRecord = 256 << 20

// Options say how to read a file. The zero value of each is its default, and a
// format ignores those that are not its own. docs/reference.md describes them.
type Options struct {
	// Format is one of [Formats]. [Detect] resolves "auto" and "".
	Format string
	// Guessed is set by Detect: a file in another container is then an error.
	Guessed bool
	// PlainExt is set by Detect: a codec's extension, which this input gives to plain files.
	PlainExt string `identity:"-"`

	Codec    string
	Encoding string
	// Decode is a shell command that each file is piped through, before any Codec.
	Decode string
	// SplitCompressed cuts gzip, zstd and xz files too, which Hadoop does not.
	SplitCompressed bool

	Newline     string // auto, any or lf
	Delimiter   string
	RecordStart string
	RecordLines int64
	Header      string // none, repeat or drop
	Separator   string
	Lines       int64
	RecordSize  int64
	MaxRecord   int64

	Quote       string // one byte, or none
	Escape      string
	Skip        string // a count of lines, or a regular expression
	HeaderMatch string
	// Table says that the job takes every stream as rows under one header.
	Table bool

	// Element is the name of an XML record, or the key of a JSON array of records.
	Element string

	Filter  string
	Binary  bool
	Generic string

	As      string // jsonl, csv or tsv
	Columns string // names, with commas between

	// Key is "offset" or "path".
	Key string
	// Terminator ends each rendered record in place of LF or the delimiter.
	Terminator string
	// Raw renders fields as Hadoop Streaming does: unescaped, bytes as they are.
	Raw bool
	// HexBytes keeps a BytesWritable in hex under Raw.
	HexBytes bool
	// KeyEnd follows a rendered key in place of TAB.
	KeyEnd string
	// NoKey renders only the values of kv and sequence.
	NoKey bool
}

// Validate reports options that are wrong whatever the file holds.
func (o Options) Validate() error {
	_, encodingErr := lookupEncoding(o.Encoding)
	err := cmp.Or(
		oneOf("format", o.Format, append([]string{"auto"}, Formats()...)...),
		oneOf("codec", o.Codec, append([]string{"none"}, codec.Readable()...)...),
		oneOf("newline", o.Newline, "auto", "any", "lf"),
		oneOf("header", o.Header, "none", "repeat", "drop"),
		oneOf("key", o.Key, "offset", "path"),
		encodingErr,
		o.validatePreamble(),
	)
	if err != nil {
		return err
	}
	if _, err := regexp.Compile(o.RecordStart); err != nil {
		return fmt.Errorf("record-start: %w", err)
	}
	switch {
	case o.RecordStart != "" && o.RecordLines > 0:
		return errors.New("record-start and record-lines exclude each other")
	case o.Delimiter != "" && o.groupsLines():
		return errors.New("delimiter excludes record-start and record-lines, which work on lines")
	case o.Decode != "" && o.format().Container:
		return fmt.Errorf("decode gives a stream, which the format %s cannot be read from; decode the files first", o.Format)
	case o.RecordSize > o.maxRecord():
		return errors.New("record-size is larger than max-record; raise max-record")
	}
	if requires := o.format().requires; requires != nil {
		if err := requires(o); err != nil {
			return err
		}
	}
	for _, f := range formats {
		if f.validate != nil {
			if err := f.validate(o); err != nil {
				return err
			}
		}
	}
	return nil
}

func oneOf(key, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; use one of %s", key, value, strings.Join(allowed, ", "))
}

// IsText reports whether the format's records are text with a terminator.
func (o Options) IsText() bool { return o.format().text }

func (o Options) hasLines() bool { return o.IsText() && !o.format().Document }

// MultiLine reports whether a record may hold a line end.
func (o Options) MultiLine() bool {
	return o.format().HoldsLineEnds || o.format().Typed && o.style() == rows.CSV || o.IsText() && (o.RecordStart != "" || o.RecordLines > 1)
}

// RecordsPerSplit is positive if splits are planned by [File.Runs], not by size.
func (o Options) RecordsPerSplit() int64 {
	switch f := o.format(); {
	case f.counted:
		return max(o.Lines, 1)
	case f.text && (f.framing != nil || o.groupsLines()):
		return o.Lines
	}
	return 0
}

// MinSplit is the format's own floor under the split size.
func (o Options) MinSplit() int64 { return max(o.format().minSplit, 1) }

// Splittable reports whether a file of this name can be read from its middle.
// Its content may still be in the way: see [File.Obstacle].
func (o Options) Splittable(name string) bool {
	f, c := o.format(), o.codecOf(name)
	if o.Decode != "" {
		return false
	}
	if f.text {
		enc, _ := lookupEncoding(o.Encoding)
		return enc == nil && (c == nil || c.Seeks(o.SplitCompressed))
	}
	return !f.OneRecord && c == nil
}

// CodecOf names the codec around a file of this name. It is "decode" under that
// option, and empty if the file's stored bytes are read as they are.
func (o Options) CodecOf(name string) string {
	if o.Decode != "" {
		return "decode"
	}
	if c := o.codecOf(name); c != nil {
		return c.Name
	}
	return ""
}

func (o Options) codecOf(name string) *codec.Codec {
	switch f := o.format(); {
	case f.Container:
		return nil
	case o.Codec != "":
		return codec.ByName(o.Codec)
	case f.OneRecord, o.Decode != "", o.PlainExt != "" && path.Ext(name) == o.PlainExt:
		return nil
	}
	return codec.ByPath(name)
}

// RecordEnd is what follows each rendered record.
func (o Options) RecordEnd() string {
	switch {
	case o.format().bare:
		return ""
	case o.Terminator != "":
		return o.Terminator
	}
	return cmp.Or(o.delimiter(), "\n")
}

func (o Options) keyEnd() string { return cmp.Or(o.KeyEnd, "\t") }

func (o Options) delimiter() string {
	if !o.Takes("delimiter") {
		return ""
	}
	return o.Delimiter
}

func (o Options) hasHeader() bool {
	return o.hasLines() && (o.Header == "repeat" || o.Header == "drop")
}

func (o Options) maxRecord() int64 { return cmp.Or(o.MaxRecord, DefaultMaxRecord) }
