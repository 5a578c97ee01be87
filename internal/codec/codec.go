// Package codec reads and writes Hadoop's compression formats.
//
// A reader returns io.EOF only at the end of whole, valid data. Any fault in
// the data is an *Error; a fault of the underlying reader is passed on wrapped.
package codec

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
)

const classPackage = "org.apache.hadoop.io.compress."

// A Codec is one compression format. It is safe for concurrent use.
type Codec struct {
	Name string
	Ext  string // with its dot

	classes    []string // Hadoop's classes for it; the first is the one we write
	newDecoder func() decoder
	newEncoder func() (encoder, error)

	readers, encoders sync.Pool
}

var table = []*Codec{
	{Name: "gzip", Ext: ".gz", classes: []string{"GzipCodec"}, newDecoder: newGzipDecoder, newEncoder: newGzipEncoder},
	{Name: "deflate", Ext: ".deflate", classes: []string{"DefaultCodec", "DeflateCodec"}, newDecoder: newZlibDecoder, newEncoder: newZlibEncoder},
	{Name: "bzip2", Ext: ".bz2", classes: []string{"BZip2Codec"}, newDecoder: newBzip2Decoder, newEncoder: newBzip2Encoder},
	{Name: "zstd", Ext: ".zst", classes: []string{"ZStandardCodec"}, newDecoder: newZstdDecoder, newEncoder: newZstdEncoder},
	{Name: "snappy", Ext: ".snappy", classes: []string{"SnappyCodec"}, newDecoder: newSnappyDecoder, newEncoder: newSnappyEncoder},
	{Name: "lz4", Ext: ".lz4", classes: []string{"Lz4Codec"}, newDecoder: newLZ4Decoder, newEncoder: newLZ4Encoder},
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
	return find(func(c *Codec) bool { return c.Ext == ext })
}

// ByClass returns the codec that a container's header names, or nil.
func ByClass(javaClass string) *Codec {
	class, ours := strings.CutPrefix(javaClass, classPackage)
	return find(func(c *Codec) bool { return ours && slices.Contains(c.classes, class) })
}

// Names lists the codecs.
func Names() []string {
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
