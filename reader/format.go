package reader

import (
	"mrfs/internal/format/rcfile"
	"mrfs/internal/format/seqfile"
)

// A format is one row of the table below; its code has a file of its own.
type format struct {
	name string
	// scan opens the records whose anchors lie in r.
	scan func(f *File, r Range) (records, error)
	// validate checks the format's own options, whichever format is chosen.
	validate func(o Options) error

	text      bool  // has an encoding, line ends and perhaps a BOM and a header
	container bool  // compresses inside itself, so no codec goes around it
	verbatim  bool  // a record is rendered as the bytes that it is stored as
	bare      bool  // no terminator follows a rendered record
	oneRecord bool  // a file is a single record
	minSplit  int64 // Hadoop's floor under the split size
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

var formats []format

// The scan functions refer back to the table, so it cannot be an initializer.
func init() {
	formats = []format{
		{name: "text", scan: scanFrames, text: true, verbatim: true},
		{name: "kv", scan: scanKeyValues, text: true},
		{name: "nline", scan: scanFrames, text: true, verbatim: true},
		{name: "csv", scan: scanFrames, text: true, verbatim: true},
		{name: "fixed", scan: scanFrames, verbatim: true, bare: true},
		{name: "whole", scan: scanWhole, verbatim: true, bare: true, oneRecord: true},
		{name: "sequence", scan: scanSequence, validate: validateSequence, container: true, minSplit: seqfile.SyncInterval},
		{name: "rcfile", scan: scanRCFile, container: true, minSplit: rcfile.SyncInterval},
	}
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
	for i := range formats {
		if formats[i].name == o.Format {
			return &formats[i]
		}
	}
	return &formats[0]
}
