package encode

import (
	"errors"
	"strings"

	"mrfs/internal/base/identity"
	"mrfs/internal/codec"
	"mrfs/internal/format/dialect"
	"mrfs/internal/output/route"
)

// An Output is ready to encode and route. Its methods are safe for concurrent use.
type Output struct {
	Options
	Dialect route.Dialect
	// Warn, if set, gets the warnings about files that are written in a mount.
	Warn func(message string)

	// ext is added to the name of each of its files. ownExt is the format's part of it.
	ext, ownExt string
	format      *format
	start       starter      // nil if records are stored as they come
	codec       *codec.Codec // nil unless files are compressed whole
	template    route.Template
	keys        route.Keys
}

// New prepares options that have passed Check. reserved are the characters that
// the output's store allows in no name.
func New(options Options, l Layout, reserved string) (o *Output, err error) {
	f := formatNamed(options.Format)
	o = &Output{Options: options, ext: f.ext, ownExt: f.ext, format: f, Dialect: route.Dialect{
		End: '\n', Column: options.RouteBy, Rules: l.rules(), Table: l.Table, OwnHeader: options.Header,
		InputHeader: trimLineEnd(l.Header), Repeated: l.HeaderRepeats,
	}}
	if l.NUL {
		o.Dialect.End = 0
	}
	if o.Header == inputsHeader && l.Table { // each file gets the header that was written
		o.Header, o.Dialect.OwnHeader = "", ""
	}
	if o.Header == inputsHeader {
		if l.Header == "" {
			return nil, errors.New("out-header=input needs an input with a header; add --header repeat or --header drop")
		}
		o.Dialect.OwnHeader = o.Dialect.InputHeader
	}
	if c := codec.ByName(o.Compress); c != nil && !f.ownCodec {
		o.codec, o.ext = c, o.ext+c.Ext
	}
	if o.Routed() {
		o.template, _ = route.ParseTemplate(o.Route)
		o.template.Reserved, o.Dialect.Further = reserved, o.template.Columns
	}
	if f.prepare != nil {
		if o.start, err = f.prepare(o); err != nil {
			return nil, err
		}
	}
	if l.Table || l.Mapped { // a column may be in a header that is yet to be written
		return o, nil
	}
	return o, o.Dialect.Check()
}

// rules lets a Separator stand for a whole dialect.
func (l Layout) rules() dialect.Rules {
	rules := l.Dialect
	if l.Separator != "" && !rules.SeparatorGiven {
		rules.Input, rules.SeparatorGiven = dialect.Dialect{Separator: l.Separator, Quote: '"'}, true
	}
	return rules
}

func trimLineEnd(line string) string {
	if cut, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(cut, "\r")
	}
	return strings.TrimSuffix(line, "\x00")
}

// FileName is the name under which a file is stored. A format's extension is not added twice.
func (o *Output) FileName(name string) string { return name + o.extAfter(name) }

// MountedName is FileName for a file that was written in a mount, which gains the suffix unless it has it.
func (o *Output) MountedName(name string) string {
	return o.FileName(strings.TrimSuffix(name, o.Suffix) + o.Suffix)
}

func (o *Output) extAfter(name string) string {
	if strings.HasSuffix(strings.ToLower(name), o.ownExt) {
		return o.ext[len(o.ownExt):]
	}
	return o.ext
}

// Routed reports whether each record goes to its key's file.
func (o *Output) Routed() bool { return o.Route != "" }

// Joined reports whether all writers' records of a key share one file, which
// therefore only the commit can make.
func (o *Output) Joined() bool { return o.Routed() && o.template.Joins() }

// Verbatim reports whether a file is stored with the very bytes that were written to it.
func (o *Output) Verbatim() bool {
	return !o.Routed() && o.start == nil && o.codec == nil && o.Header == "" && o.Suffix == "" && !o.Dialect.Table
}

// Likeness is equal for outputs whose records can share a file.
func (o *Output) Likeness() string {
	like := o.Options
	like.Name, like.RouteBy, like.IfExists, like.Format = "", "", "", formatNamed(o.Format).name
	return identity.Of(like)
}
