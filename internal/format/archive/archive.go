// Package archive lists the members of zip and tar files, and reads each as a file.
//
// A member is plain data that says where its bytes lie, so a task on another
// machine reads it without listing the archive again.
package archive

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"strings"

	"mrfs/internal/codec"
)

// A Member is a regular file in an archive. It is fit for encoding/gob.
type Member struct {
	// Name is clean and relative, whatever the archive says: "../a" is "a".
	Name string
	Size int64
	// Offset and Length are where its bytes lie: in the archive or, if that is
	// compressed as a whole by Codec, in its decoded bytes.
	Offset, Length int64
	Codec          string
	// Method is zip's number for the member's own compression, and CRC its checksum.
	Method uint16
	CRC    uint32
	HasCRC bool
}

// Seekable reports whether reading from the member's middle takes no decoding.
func (m Member) Seekable() bool { return m.Codec == "" && m.Method == 0 }

// An Entry is a member as a listing finds it.
type Entry struct {
	Member
	// Unreadable says why the member cannot be read, if that is so.
	Unreadable error
	// LinksTo names the earlier member of which this one, which has no bytes, is a hard link.
	LinksTo string
}

// A Kind is a format of archives.
type Kind struct {
	extension string // behind any codec's
	magicAt   int
	magics    []string
	// List returns the regular files and hard links in stored order. The archive
	// is compressed as a whole by c, unless that is nil.
	List func(data io.ReaderAt, size int64, c *codec.Codec) ([]Entry, error)
}

var kinds = []*Kind{
	{extension: ".zip", magics: []string{"PK\x03\x04", "PK\x05\x06"}, List: listZip},
	{extension: ".tar", magicAt: 257, magics: []string{"ustar\x0000", "ustar  \x00"}, List: listTar},
}

// ByName returns the kind that a file's name says, in any letter case, or nil.
func ByName(name string) *Kind {
	ext := path.Ext(codec.DecodedName(name))
	for _, k := range kinds {
		if strings.EqualFold(ext, k.extension) {
			return k
		}
	}
	return nil
}

// ByMagic returns the kind that a file's first bytes say, or nil.
func ByMagic(data io.ReaderAt, size int64) (*Kind, error) {
	head, err := headOf(data, size, nil)
	return signed(head), err
}

// Identify returns a file's kind, or nil, and the codec around it. The bytes count
// before the name, since a browser may save a .tar.gz decoded, or under no extension.
func Identify(name string, data io.ReaderAt, size int64) (*Kind, *codec.Codec, error) {
	head, err := headOf(data, size, nil)
	around := codec.ByMagic(head)
	if kind := signed(head); err != nil || kind != nil && around == nil {
		return kind, nil, err
	}
	if around = cmp.Or(around, codec.ByPath(name)); around != nil {
		head, err = headOf(data, size, around)
	}
	return cmp.Or(signed(head), ByName(name)), around, err
}

func signed(head []byte) *Kind {
	for _, k := range kinds {
		for _, magic := range k.magics {
			if bytes.HasPrefix(head[min(k.magicAt, len(head)):], []byte(magic)) {
				return k
			}
		}
	}
	return nil
}

func headOf(data io.ReaderAt, size int64, c *codec.Codec) ([]byte, error) {
	r, err := decoded(data, size, c)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, tarBlock))
}

func decoded(data io.ReaderAt, size int64, c *codec.Codec) (io.ReadCloser, error) {
	stored := io.NewSectionReader(data, 0, size)
	if c == nil {
		return io.NopCloser(stored), nil
	}
	return c.NewReader(stored)
}

func cleanName(name string) string { return path.Clean("/" + name)[1:] }
