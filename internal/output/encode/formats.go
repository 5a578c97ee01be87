// Package encode turns an output's records into the bytes of its files.
//
// Writers always hand over plain records, and only those are ever joined or
// routed. Each stored file is encoded once, from start to end, so a format's
// files need not be ones that can be concatenated.
package encode

import (
	"cmp"
	"io"
	"slices"
)

// A format is one value of out-format.
type format struct {
	name string
	// what names one of its files in a message.
	what string
	// ext ends its files' names, before a codec's extension.
	ext string
	// takes are those of formatKeys that it has a use for.
	takes []string
	// ownCodec means that it compresses inside the file, with the codec that
	// compress names. Any other format's files are compressed whole.
	ownCodec bool
	// headless means that it takes a table's rows without their header.
	headless bool
	// check, if set, reports options that are wrong for this format.
	check func(Options) error
	// prepare is called once for an output. It is nil if records are stored as they come.
	prepare func(*Output) (starter, error)
}

// A starter begins one file in w, and may be called concurrently. The writer that
// it returns gets the header, if there is one, and then the records, cut anywhere;
// see [byRecord]. Its Close ends the file and leaves w open.
type starter func(w io.Writer) (io.WriteCloser, error)

// formats is the table of output formats. The first is the default.
var formats = []*format{
	{name: "text", what: "text", takes: []string{"out-header"}},
	{name: "sequence", what: "a SequenceFile", takes: []string{"out-types"}, ownCodec: true, headless: true, check: checkSequence, prepare: prepareSequence},
	{name: "parquet", what: "a Parquet file", ext: ".parquet", takes: []string{"out-schema"}, ownCodec: true, check: checkParquet, prepare: prepareParquet},
}

// formatKeys are the options that only some formats take.
var formatKeys = []struct {
	key   string
	value func(Options) string
	// lacks, if set, is what the other formats do not have.
	lacks string
}{
	{key: "out-types", value: func(o Options) string { return o.Types }},
	{key: "out-schema", value: func(o Options) string { return o.Schema }},
	{key: "out-header", value: func(o Options) string { return o.Header }, lacks: "header line"},
}

// formatNamed returns nil for an unknown name.
func formatNamed(name string) *format {
	name = cmp.Or(name, formats[0].name)
	if i := slices.IndexFunc(formats, func(f *format) bool { return f.name == name }); i >= 0 {
		return formats[i]
	}
	return nil
}

func formatNames(keep func(*format) bool) (names []string) {
	for _, f := range formats {
		if keep(f) {
			names = append(names, f.name)
		}
	}
	return names
}

// Formats lists the values of out-format.
func Formats() []string { return formatNames(func(*format) bool { return true }) }

// Takes reports whether an output format has a use for a key that not all have, such as out-types.
func Takes(formatName, key string) bool {
	f := formatNamed(formatName)
	return f != nil && slices.Contains(f.takes, key)
}
