package reader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"mrfs/internal/codec"
)

// headSize covers every magic, and the class name in an old RCFile.
const headSize = 64

// A signature is the bytes by which a kind of file is known not to be text.
type signature struct {
	what   string         // as in "this is an RCFile"
	magic  *regexp.Regexp // on the head, in hex
	footer string         // near the end too, where the magic alone could be text
	fix    string         // for a kind that no format reads
}

func magic(hex string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + hex + `)`) }

func hexOf[T string | []byte](data T) string { return fmt.Sprintf("%x", data) }

// match is the length of the magic that a file shows, given its head in hex; 0 if it shows none.
func (s *signature) match(src Source, hexHead string) (int, error) {
	length := len(s.magic.FindString(hexHead))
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

// refuseNonText fails if the file, whose decoded bytes start with head, is of a kind that is not text.
func (f *File) refuseNonText(head []byte) error {
	head = head[:min(len(head), headSize)]
	refuse := func(what, fix string) error { return f.errorAt(0, fmt.Errorf("this is %s, not text; %s", what, fix)) }
	signed, what, err := signedFormat(f.src, head)
	if err != nil {
		return err
	}
	if signed != nil {
		return refuse(what, "give it an input of its own, uncompressed")
	}
	if c := codec.ByMagic(head); c != nil {
		return refuse(c.Title+" data", fmt.Sprintf("name it %s, or use --codec %s", c.Ext, c.Name))
	}
	hexHead := hexOf(head)
	for _, s := range foreign {
		length, err := s.match(f.src, hexHead)
		if err != nil {
			return err
		}
		if length > 0 {
			return refuse(s.what, s.fix)
		}
	}
	return nil
}
