package reader

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const utf8BOM = "\xef\xbb\xbf"

// lookupEncoding gives nil for UTF-8, which is passed on unchecked.
func lookupEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q; use a name such as gbk, latin1, shift_jis or utf-16le", name)
	}
	if enc == unicode.UTF8 {
		return nil, nil
	}
	return enc, nil
}

func hasUTF16BOM(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// transcoded turns a window at a file's start into one on its text as UTF-8.
func (w *window) transcoded(enc encoding.Encoding) *window {
	if enc == nil {
		enc = encoding.Nop
	}
	return &window{r: transform.NewReader(w, unicode.BOMOverride(enc.NewDecoder())), release: w.close}
}

func (w *window) skipBOM() error {
	head, err := w.peek(len(utf8BOM))
	if bytes.HasPrefix(head, []byte(utf8BOM)) {
		w.advance(len(utf8BOM))
	}
	return err
}

// hasReplacementCharacter reports whether U+FFFD may be genuine in this encoding.
func hasReplacementCharacter(name string) bool {
	enc, _ := lookupEncoding(name)
	if enc == nil {
		return true
	}
	_, err := enc.NewEncoder().String("\ufffd")
	return err == nil
}
