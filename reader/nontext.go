package reader

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"mrfs/internal/codec"
)

// checkText stands between the format auto and a file that is not text, given its
// first decoded bytes. It refuses a kind that it knows, and warns of other binary data.
func (f *File) checkText(start []byte) error {
	enc, _ := lookupEncoding(f.opts.Encoding)
	if _, wide := enc.(wideText); wide {
		return nil
	}
	kind, err := f.kindOf(start[:min(len(start), headSize)])
	if err != nil {
		return err
	}
	if inner := codec.ByMagic(start); inner != nil && f.codec != nil {
		kind = &signature{what: inner.Title + " data inside " + f.codec.Title + " data", fix: "give --decode a command that undoes both"}
	}
	if kind != nil {
		return f.errorAt(0, fmt.Errorf("this is %s, not text; %s", kind.what, kind.fix))
	}
	if named := formatSignedAs(f.src.Name); named != nil && f.opts.Decode == "" {
		f.warnAt(0, "this is named as "+named.signatures[0].what+", but is none, and is read as text", "if it is text, use --format text")
	} else if enc == nil && !hasUTF16BOM(start) && !strings.Contains(f.opts.Delimiter, "\x00") {
		f.warnOfBinary(start)
	}
	return nil
}

// kindOf names what starts with head, or is nil for text and for unknown data.
func (f *File) kindOf(head []byte) (*signature, error) {
	signed, what, err := signedFormat(f.src, head)
	if signed != nil || err != nil {
		return &signature{what: what, fix: "give it an input of its own, uncompressed"}, err
	}
	if c := codec.ByMagic(head); c != nil {
		return f.compressedKind(c), nil
	}
	return f.foreignKind(head)
}

// compressedKind looks inside, since it is no help to hear that a BAM file is gzip data.
func (f *File) compressedKind(c *codec.Codec) *signature {
	kind := &signature{what: c.Title + " data", fix: fmt.Sprintf("name it %s, or use --codec %s", c.Ext, c.Name)}
	if f.opts.Decode != "" {
		kind.fix = "add --codec " + c.Name
		return kind
	}
	decoded, err := c.NewReader(codec.Section(f.src.Data, 0, f.src.Size))
	if err != nil {
		return kind
	}
	defer decoded.Close()
	head, _ := io.ReadAll(io.LimitReader(decoded, headSize)) // what it gives is enough for a name
	if inner, _ := f.foreignKind(head); inner != nil && inner.ext == "" {
		return inner
	}
	return kind
}

func (f *File) foreignKind(head []byte) (*signature, error) {
	hexHead, mayBeText := hexOf(head), f.opts.Encoding != "" || !mayBeBinary(head)
	for i := range foreign {
		s := &foreign[i]
		switch {
		case s.weak && mayBeText:
		case s.ext != "":
			if f.opts.Decode == "" && strings.EqualFold(path.Ext(f.src.Name), s.ext) {
				return s, nil
			}
		default:
			length, err := s.match(f.src, hexHead)
			if length > 0 || err != nil {
				return s, err
			}
		}
	}
	return nil, nil
}

// wrongCodec says what a file is if its own first bytes show that its codec cannot read it.
func (f *File) wrongCodec() error {
	head, err := f.src.head()
	if err != nil || f.codec == nil || f.opts.Decode != "" || codec.ByMagic(head) == f.codec {
		return nil
	}
	kind, err := f.kindOf(head)
	if err != nil || kind == nil || strings.HasPrefix(kind.what, f.codec.Title+" data") && kind.weak {
		return nil
	}
	return fmt.Errorf("offset 0: this is %s, not %s data; %s", kind.what, f.codec.Name, kind.fix)
}

// mayBeBinary is false for UTF-8 without NULs, and for text such as Latin-1 without control bytes.
func mayBeBinary(data []byte) bool {
	if !slices.ContainsFunc(data, func(c byte) bool { return c < ' ' && !isSpace(c) }) {
		return false
	}
	for len(data) > 0 && utf8.FullRune(data) {
		r, size := utf8.DecodeRune(data)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return true
		}
		data = data[size:]
	}
	return false
}

// firstBinaryByte is -1 for text in any encoding of single bytes. Text may have the
// control bytes that Hive, terminals and ASCII's own separators use, and a stray other or two.
func firstBinaryByte(data []byte) int {
	if i := bytes.IndexByte(data, 0); i >= 0 {
		return i
	}
	odd := map[byte]bool{}
	for i, b := range data {
		if 0x10 <= b && b <= 0x19 {
			odd[b] = true
		}
		if len(odd) > 2 {
			return i
		}
	}
	return -1
}

func (f *File) warnOfBinary(start []byte) {
	at := firstBinaryByte(start)
	switch {
	case at < 0:
	case bytes.HasPrefix(start[min(at+2, len(start)):], []byte{0}) && at < 2 && start[1-at] != 0:
		order := map[int]string{0: "be", 1: "le"}[at]
		f.warnAt(int64(at), "this looks like UTF-16 without a BOM", "if so use --encoding utf-16"+order+", and if not name its --format")
	default:
		f.warnAt(int64(at), "this looks like binary data, but is read as text",
			`name its --format, give a --decode command, or use --delimiter '\0' if NUL ends its records`)
	}
}
