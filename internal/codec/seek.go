package codec

import "io"

// A Block is decoded bytes from a place at which decoding can begin: a bzip2
// block, say. A long one comes in several pieces with the same Anchor.
type Block struct {
	Anchor int64  // the stored byte in which the block begins; 0 for a file's first
	Data   []byte // valid until the reader's next call
}

// Blocks reads a file from one of its blocks to its end. It is not safe for concurrent use.
type Blocks interface {
	// Next returns io.EOF after the last block of a whole file.
	Next() (Block, error)
	// Close leaves the file open.
	Close() error
}

// A Seeker begins decoding in the middle of one file. It may remember what it
// has learnt of the file, and is safe for concurrent use.
type Seeker interface {
	// From starts at the first block whose anchor is at least start. Blocks
	// anchored before end are likely to be read, so they may be decoded ahead.
	From(start, end int64) Blocks
}

// A File is stored bytes that can be read anywhere.
type File struct {
	Data io.ReaderAt
	Size int64
}

// Seeks reports whether the codec has a [Seeker].
func (c *Codec) Seeks() bool { return c.newSeeker != nil }

// NewSeeker reads nothing yet. The codec must be one that Seeks.
func (c *Codec) NewSeeker(f File) Seeker { return c.newSeeker(f) }
