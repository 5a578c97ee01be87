package reader

import "slices"

// formats is the table of formats. Each row is defined in its format's file, and
// nothing outside a row compares a format's name.
var formats []*format

// Rows refer back to the table through their functions, so it cannot be an initializer.
func init() {
	formats = []*format{
		&textFormat,
		&kvFormat,
		&nlineFormat,
		&csvFormat,
		&jsonFormat,
		&xmlFormat,
		&fixedFormat,
		&wholeFormat,
		&sequenceFormat,
		&rcFormat,
		&parquetFormat,
		&avroFormat,
	}
}

// A format is all that mrfs knows of one kind of input. Only name and scan are required.
type format struct {
	name string
	// keys are the options of its own, as the option table spells them. A key that
	// some row lists is refused for an input whose row does not.
	keys []string

	// The format auto tries these three in turn. See [Detect].
	impliedBy  func(o Options) bool
	signatures []signature
	extensions []string // in lower case, with the dot
	// signedExt is the usual extension of a format that has signatures. See [damagedFormat].
	signedExt string
	// onlyIf, if set, must hold for an extension to count. Otherwise such a file is
	// text, and cutAsText may warn, by the file's first bytes, of what cuts do to it.
	onlyIf    func(o Options) bool
	cutAsText func(f *File, head []byte)

	// validate checks the values of its own options, whichever format is chosen.
	validate func(o Options) error
	// requires checks what must hold once this format is chosen.
	requires func(o Options) error

	// scan opens the records whose anchors lie in r. A format with a framing uses scanFrames.
	scan func(f *File, r Range) (records, error)
	// framing finds records in decoded bytes. Text without one is framed as lines.
	framing func(o Options, ends lineEnds) framing
	// openTyped reads the header or footer of a format that is Typed, and uses scanTyped.
	openTyped func(src Source) (*typedFile, error)

	text       bool  // has an encoding, line ends and perhaps a BOM and a header
	verbatim   bool  // a record is rendered as the bytes that it is stored as
	bare       bool  // no terminator follows a rendered record
	needsIndex bool  // a boundary can be found only by scanning from the file's start
	counted    bool  // splits hold a number of records even without the option lines
	minSplit   int64 // Hadoop's floor under the split size
	// overrun is the likeliest cause of a record past max-record, as advice.
	overrun string

	Traits
}

// Traits are what other packages may ask of a format, in place of its name.
type Traits struct {
	// Container means that it compresses inside itself, so no codec goes around it.
	Container bool
	// Typed means that a file names and types its columns, and its rows show as the option as says.
	Typed bool
	// Selective means that a scan reads some other bytes than its range, and tells Source.Expect which.
	Selective bool
	// Document means that its text is not made of lines, so it has no header and nothing to skip.
	Document bool
	// OneRecord means that a file is a single record, which is streamed.
	OneRecord bool
	// Keyed means that its records have keys of their own.
	Keyed bool
	// Columns means that a record is fields with the option separator between them.
	Columns bool
	// HoldsLineEnds means that a line end may be data within a record, as in a quoted CSV field.
	HoldsLineEnds bool
	// Sized means that every record has the length that the option record-size gives.
	Sized bool
	// ByFirstByte means that a record's anchor is its first byte, not the end of the record before.
	ByFirstByte bool
	// MapFiles means that a directory with the files data and index stands for its data.
	MapFiles bool

	// The rest are the words in which inspect explains a cut.

	// Noun is the word for a record, such as "row", if there is a better one than "record" or "line".
	Noun string
	// Group is what a container stores several records in, such as "row group", if it always does.
	Group string
	// Entry is where a container can be entered, such as "sync mark".
	Entry string
	// Rule says who owns a record of a container without an Entry. It is a sentence
	// less its full stop, such as "A row group belongs to the split that holds its middle".
	Rule string
}

// records is what a format gives a [Scanner].
type records interface {
	// next fills in the next record, or returns io.EOF. Other errors come from
	// File.errorAt.
	next(rec *Record) error
	// appendText renders the record that next has just given, less its terminator.
	appendText(dst []byte, rec *Record) []byte
	close()
}

// Formats lists the formats' names.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// format is text for a name that is not in the table.
func (o Options) format() *format {
	for _, f := range formats {
		if f.name == o.Format {
			return f
		}
	}
	return formats[0]
}

// Traits are those of the format.
func (o Options) Traits() Traits { return o.format().Traits }

// Takes reports whether key, as the option table spells it, is one of the format's own options.
func (o Options) Takes(key string) bool { return slices.Contains(o.format().keys, key) }
