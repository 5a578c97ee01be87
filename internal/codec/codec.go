// Package codec reads and writes Hadoop's compression formats.
//
// A reader returns io.EOF only at the end of whole, valid data. Any fault in
// the data is an *Error; a fault of the underlying reader is passed on wrapped.
package codec

import (
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const classPackage = "org.apache.hadoop.io.compress."

// A Codec is one compression format. It is safe for concurrent use.
type Codec struct {
	Name  string
	Title string // its name in a sentence
	Ext   string // with its dot
	// Unit is the word for a [Block] of a codec that Seeks.
	Unit string

	// otherExts maps each of its other extensions to the one that it stands for in
	// the decoded file, as .tgz does for .tar.
	otherExts map[string]string
	// bare says how to read the codec's data if it has no framing, and so no magic.
	bare    string
	classes []string // Hadoop's classes for it; the first is the one we write
	// magic is an expression that matches the first bytes, in hex, of data that has a magic.
	magic      string
	newDecoder func() decoder
	newEncoder func() (encoder, error) // nil if it is only read
	newSeeker  func(*Codec, File) Seeker
	// hadoopSeeks means that Hadoop cuts such files too.
	hadoopSeeks bool

	readers, encoders sync.Pool
}

var table = []*Codec{
	{
		Name: "gzip", Title: "gzip", Ext: ".gz", classes: []string{"GzipCodec"}, magic: `1f8b08`,
		otherExts:  map[string]string{".gzip": "", ".bgz": "", ".bgzf": "", ".tgz": ".tar"},
		newDecoder: newGzipDecoder, newEncoder: newGzipEncoder, newSeeker: newGzipSeeker, Unit: "block",
	},
	{
		Name: "deflate", Title: "zlib", Ext: ".deflate", classes: []string{"DefaultCodec", "DeflateCodec"},
		bare:       "deflate without zlib's header needs a --decode command",
		newDecoder: newZlibDecoder, newEncoder: newZlibEncoder,
	},
	{
		Name: "bzip2", Title: "bzip2", Ext: ".bz2", classes: []string{"BZip2Codec"}, magic: `425a683[1-9](314159265359|177245385090)`,
		otherExts:  map[string]string{".bzip2": "", ".tbz2": ".tar", ".tbz": ".tar"},
		newDecoder: newBzip2Decoder, newEncoder: newBzip2Encoder, newSeeker: newBzip2Seeker, Unit: "block", hadoopSeeks: true,
	},
	{
		// pzstd begins with a skippable frame of four bytes.
		Name: "zstd", Title: "zstd", Ext: ".zst", classes: []string{"ZStandardCodec"}, magic: `(5.2a4d1804000000.{8})?28b52ffd`,
		otherExts:  map[string]string{".zstd": "", ".tzst": ".tar"},
		newDecoder: newZstdDecoder, newEncoder: newZstdEncoder, newSeeker: newZstdSeeker, Unit: "frame",
	},
	{
		Name: "snappy", Title: "Snappy", Ext: ".snappy", classes: []string{"SnappyCodec"}, magic: `ff060000734e61507059|82534e4150505900`,
		otherExts: map[string]string{".sz": ""}, bare: "a Snappy block without framing needs --decode 'snzip -dc -t raw'",
		newDecoder: newSnappyDecoder, newEncoder: newSnappyEncoder,
	},
	{
		Name: "lz4", Title: "LZ4", Ext: ".lz4", classes: []string{"Lz4Codec"}, magic: `04224d18|02214c18`,
		bare:       "an LZ4 block without framing needs a --decode command",
		newDecoder: newLZ4Decoder, newEncoder: newLZ4Encoder,
	},
	{
		Name: "xz", Title: "xz", Ext: ".xz", magic: `fd377a585a00`,
		otherExts:  map[string]string{".txz": ".tar"},
		newDecoder: newXZDecoder, newSeeker: newXZSeeker, Unit: "block",
	},
}

func find(match func(*Codec) bool) *Codec {
	if i := slices.IndexFunc(table, match); i >= 0 {
		return table[i]
	}
	return nil
}

// ByName returns the codec of that name, or nil.
func ByName(name string) *Codec {
	return find(func(c *Codec) bool { return c.Name == name })
}

// ByPath returns the codec that a file's extension names, in any letter case, or nil.
func ByPath(file string) *Codec {
	ext := strings.ToLower(path.Ext(file))
	return find(func(c *Codec) bool {
		_, other := c.otherExts[ext]
		return other || c.Ext == ext
	})
}

// DecodedName is a file's name less its codec's extension: a.csv for a.csv.GZ, and a.tar for a.tgz.
func DecodedName(file string) string {
	c, ext := ByPath(file), path.Ext(file)
	if c == nil {
		return file
	}
	return strings.TrimSuffix(file, ext) + c.otherExts[strings.ToLower(ext)]
}

// MagicSize is the number of bytes that [ByMagic] looks at.
const MagicSize = 16

var magics = sync.OnceValue(func() map[*Codec]*regexp.Regexp {
	compiled := map[*Codec]*regexp.Regexp{}
	for _, c := range table {
		if c.magic != "" {
			compiled[c] = regexp.MustCompile(`^(?:` + c.magic + `)`)
		}
	}
	return compiled
})

// ByMagic returns the codec whose data starts as head does, or nil. Hadoop's own
// framings of deflate, Snappy and LZ4 have no magic.
func ByMagic(head []byte) *Codec {
	hexHead := hex.EncodeToString(head[:min(len(head), MagicSize)])
	return find(func(c *Codec) bool { return c.magic != "" && magics()[c].MatchString(hexHead) })
}

// ByClass returns the codec that a container's header names, or nil.
func ByClass(javaClass string) *Codec {
	class, ours := strings.CutPrefix(javaClass, classPackage)
	return find(func(c *Codec) bool { return ours && slices.Contains(c.classes, class) })
}

// Names lists the codecs that can be written, which are those that Hadoop has.
func Names() []string {
	return slices.DeleteFunc(Readable(), func(name string) bool { return ByName(name).newEncoder == nil })
}

// Readable lists all codecs.
func Readable() []string {
	names := make([]string, len(table))
	for i, c := range table {
		names[i] = c.Name
	}
	return names
}

// Class is the codec's full Java class name.
func (c *Codec) Class() string { return classPackage + c.classes[0] }

// An Error is a fault in compressed data.
type Error struct {
	Offset int64 // in the stored bytes: where the fault showed
	Cause  string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (stored offset %d)", e.Cause, e.Offset) }

// An encoder is a library's compressor, which Reset makes ready for another stream.
type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

// NewWriter compresses into w, in the form that Hadoop reads. Close ends the
// stream and leaves w open.
func (c *Codec) NewWriter(w io.Writer) (io.WriteCloser, error) {
	if c.newEncoder == nil {
		return nil, fmt.Errorf("%s can be read but not written", c.Name)
	}
	enc, ok := c.encoders.Get().(encoder)
	if !ok {
		var err error
		if enc, err = c.newEncoder(); err != nil {
			return nil, err
		}
	}
	enc.Reset(w)
	return &writer{c, enc}, nil
}

type writer struct {
	codec *Codec
	enc   encoder // nil once closed
}

func (w *writer) Write(p []byte) (int, error) {
	if w.enc == nil {
		return 0, io.ErrClosedPipe
	}
	return w.enc.Write(p)
}

func (w *writer) Close() error {
	enc := w.enc
	if enc == nil {
		return nil
	}
	w.enc = nil
	if err := enc.Close(); err != nil {
		return err
	}
	w.codec.encoders.Put(enc)
	return nil
}
