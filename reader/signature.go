package reader

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"regexp"
)

// headSize covers every magic. That of tar lies furthest in.
const headSize = 265

// head is the first stored bytes.
func (s Source) head() ([]byte, error) {
	head := make([]byte, min(headSize, s.Size))
	_, err := io.ReadFull(io.NewSectionReader(s.Data, 0, s.Size), head)
	return head, err
}

// A signature is the bytes by which a kind of file is known not to be text.
type signature struct {
	what   string         // as in "this is an RCFile"
	magic  *regexp.Regexp // on the head, in hex
	footer string         // near the end too, where the magic alone could be text

	// The rest are for a kind that no format reads.
	fix string
	at  int    // where the magic lies in the head
	ext string // stands in for a magic that the kind lacks
	// weak means that text could show this too, so it counts only if the head is not text.
	weak bool
}

func magic(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) }

func hexOf[T string | []byte](data T) string { return hex.EncodeToString([]byte(data)) }

// match is the length of the magic that a file shows, given its head in hex; 0 if it shows none.
func (s *signature) match(src Source, hexHead string) (int, error) {
	length := len(s.magic.FindString(hexHead[min(2*s.at, len(hexHead)):]))
	if length == 0 || s.footer == "" {
		return length, nil
	}
	tail := make([]byte, min(src.Size, int64(len(s.footer))+1))
	if _, err := src.Data.ReadAt(tail, src.Size-int64(len(tail))); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if !bytes.Contains(tail, []byte(s.footer)) {
		return 0, nil
	}
	return length, nil
}

// signedFormat finds the format whose signature a file has, or nil. The longest
// magic wins, since an old RCFile begins as a SequenceFile does.
func signedFormat(src Source, head []byte) (found *format, what string, err error) {
	hexHead, longest := hexOf(head), 0
	for _, f := range formats {
		for _, s := range f.signatures {
			length, err := s.match(src, hexHead)
			if err != nil {
				return nil, "", err
			}
			if length > longest {
				found, what, longest = f, s.what, length
			}
		}
	}
	return found, what, nil
}
