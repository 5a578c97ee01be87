package reader

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const utf8BOM = "\xef\xbb\xbf"

func hasUTF16BOM(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// transcoded turns a window at a file's start into one on its text as UTF-8.
func (w *window) transcoded(enc encoding.Encoding) *window {
	if enc == nil {
		enc = encoding.Nop
	}
	var decoder transform.Transformer = enc.NewDecoder()
	if _, wide := enc.(wideText); !wide {
		decoder = unicode.BOMOverride(decoder)
	}
	return &window{r: transform.NewReader(w, decoder), release: w.close}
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
