// Package ledger is what only-new jobs remember: how far each file has been read.
//
// A ledger is a file in each of the job's outputs, and is committed with the data. So it
// never tells of a record that is not there, nor lacks one that is. docs/only-new.md has its layout.
package ledger

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"mrfs/internal/base/versioned"
)

// stored is the format of a Ledger, and of each Input in it.
const stored = versioned.Format(1)

// A Ledger is the state of a series of jobs on one output.
type Ledger struct {
	// ID is new at each commit, and Previous is the ID that its job started from.
	ID, Previous string
	// Inputs holds an encoded [Input] by each input's name.
	Inputs map[string][]byte
}

var errDamaged = errors.New("damaged")

// Encode returns the stored form, which ends in a checksum.
func (l Ledger) Encode() ([]byte, error) {
	data, err := stored.Encode(l)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), err
}

// Decode reads the stored form.
func Decode(data []byte) (l Ledger, err error) {
	end := len(data) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return l, errDamaged
	}
	return l, stored.Decode(data[:end], &l)
}

// An Input is what has been read of one named input.
type Input struct {
	// Splits counts those of all jobs so far.
	Splits int
	// Decoding spells the options that the offsets in Entries depend on.
	Decoding string
	// Guess is what the format auto first went by. It must hold when rotation has renamed the files.
	Guess Guess
	// Entries has the files that are gone last, and the longest gone last of all.
	Entries []Entry
}

// A Guess is what chose a format: the first bytes of a Container, which is that
// format's name, or else the name of a File.
type Guess struct{ Container, File string }

// Encode returns the form that a Ledger holds.
func (in Input) Encode() ([]byte, error) { return stored.Encode(in) }

// DecodeInput gives the zero Input for no data.
func DecodeInput(data []byte) (in Input, err error) {
	if len(data) > 0 {
		err = stored.Decode(data, &in)
	}
	return in, err
}

// An Entry is what has been read of one file.
type Entry struct {
	// Stamp is how the file last looked in a listing. An archive's member has the archive's.
	Stamp  Stamp
	Member string
	// Content is the part that has been read.
	Content Prefix
	// Packed marks a file that is compressed or in an archive, and so is not being written to.
	Packed bool
	// Waiting marks one whose last record was not yet whole.
	Waiting bool
	// Gone marks content that the last job found in no file, and Truncated such
	// content whose file was still there.
	Gone, Truncated bool
}

// A Stamp is what a listing says of a file. While it stays the same, so does the file.
type Stamp struct {
	File          FileID
	Size, ModTime int64
	Version       string
}

// A FileID stays with a file as it grows and, if the store numbers its files, is renamed.
type FileID struct {
	Number uint64
	Born   int64
	// Path is set only if there is no number.
	Path string
}
