package archive

import (
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/flate"

	"mrfs/internal/codec"
)

// zipCodecs names the codec for each of zip's methods beyond Store and Deflate.
var zipCodecs = map[uint16]string{12: "bzip2", 93: "zstd", 95: "xz"}

// foreignMethods are those that people meet, and that we cannot decode.
var foreignMethods = map[uint16]string{9: "Deflate64", 14: "LZMA", 98: "PPMd"}

const zipEncrypted = 1 // a bit of the flags

func listZip(data io.ReaderAt, size int64, c *codec.Codec) ([]Entry, error) {
	if c != nil {
		return nil, fmt.Errorf("a zip archive cannot be read inside %s; decompress it first", c.Name)
	}
	r, err := zip.NewReader(data, size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("no whole zip directory is at its end: the archive is truncated or damaged, or its name misleads")
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	var entries []Entry
	for _, f := range r.File {
		name := strings.ReplaceAll(f.Name, `\`, "/") // as Windows' tools write it
		// What zip read from a pipe has the pipe's mode, and is a file all the same.
		if f.Mode()&(fs.ModeDir|fs.ModeSymlink) != 0 || strings.HasSuffix(name, "/") {
			continue
		}
		m := Member{Name: cleanName(name), Size: int64(f.UncompressedSize64), Length: int64(f.CompressedSize64), Method: f.Method, CRC: f.CRC32, HasCRC: true}
		if m.Offset, err = f.DataOffset(); err != nil {
			return nil, fmt.Errorf("the header of its member %s: %w", m.Name, err)
		}
		entries = append(entries, Entry{Member: m, Unreadable: unreadableInZip(m, f.Flags, size)})
	}
	return entries, nil
}

func unreadableInZip(m Member, flags uint16, archiveSize int64) error {
	switch {
	case flags&zipEncrypted != 0:
		return errors.New("this member is encrypted; unpack the archive first")
	case m.Size < 0, m.Length < 0, m.Length > archiveSize-m.Offset, m.Method == zip.Store && m.Size != m.Length:
		return errors.New("this member's length is wrong: the archive is damaged")
	case m.Method != zip.Store && m.Method != zip.Deflate && zipCodecs[m.Method] == "":
		method := cmp.Or(foreignMethods[m.Method], fmt.Sprint("method ", m.Method))
		return fmt.Errorf("this member is compressed with %s, which mrfs cannot decode; unpack the archive first", method)
	}
	return nil
}

// openCompressed decodes a zip's member from its start.
func openCompressed(archive io.ReaderAt, m Member) (io.ReadCloser, error) {
	stored := io.NewSectionReader(archive, m.Offset, m.Length)
	if m.Method == zip.Deflate {
		return flate.NewReader(bufio.NewReaderSize(stored, int(min(m.Length, 128<<10)))), nil
	}
	return codec.ByName(zipCodecs[m.Method]).NewReader(stored)
}
