package reader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"mrfs/internal/base/warning"
	"mrfs/internal/codec"
)

// A Source is a file's stored bytes.
type Source struct {
	// Name is for errors, the codec's extension and the key "path".
	Name string
	// Data must fail, and not return io.EOF, if it ends before Size.
	Data io.ReaderAt
	Size int64
	// Cut, if set, reports whether the file goes on past Size. An unfinished
	// last record is then dropped.
	Cut func() bool
	// MayBeWhole means that Cut only allows for more, which may never come. So nothing is put off to see it.
	MayBeWhole bool
	// Earlier, if positive, is the [File.End] that the file had when it was last read. Only the
	// records after that are given. Unless the file is text that is stored as it is read, or has
	// records of a fixed size, it can then be read only as one range.
	Earlier int64
	// Expect, if set, hears of ranges that a Selective format will read in order, until done.
	Expect func(offset, length int64) (done func())
	// Warn, if set, receives warnings.
	Warn func(message string)
	// Guessed, if set, hears of what [Detect] and [File.Glance] guess, and from what.
	Guessed func(guess string)
	// Identity, if set, returns a text that changes whenever the stored bytes do, or
	// is empty. With it, a compressed file's index is kept for later jobs.
	Identity func() string
}

// A Range selects the records whose anchors lie in [Start, End).
type Range struct {
	Start, End int64
	// From, if set, is a known place at or before the range's first record.
	From *Mark
	// Checkpoint, if set, lets a codec begin near the range. It comes from [File.Pin].
	Checkpoint string `identity:"-"`
	// Until, if positive, makes the range the decoded bytes from From up to Until.
	Until int64
	// Limit, if positive, ends the range after so many records.
	Limit int64
	// Altered means that [File.Runs] met a record that is not shown as it is stored.
	Altered bool `identity:"-"`
}

// Everything is the range of an unsplit read.
func Everything() Range { return Range{End: math.MaxInt64} }

// A File reads one source with one set of options. It remembers what it has
// learnt of the source, and is safe for concurrent use.
type File struct {
	src    Source
	opts   Options
	format *format
	codec  *codec.Codec
	seeker codec.Seeker // nil unless the codec is to be entered in its middle
	decode decodeCommand

	sniffing sync.Mutex
	sniffed  bool
	sniffErr error
	textTraits

	// earlierRecords counts those that a container had at Source.Earlier.
	earlierRecords int64

	typed           typedCache
	index           index
	warned, doubted sync.Once
	// altered is set once a scan has met a record that is not shown as it is stored.
	altered atomic.Bool
}

// textTraits are what a text file's first record tells about the rest.
type textTraits struct {
	transcode bool
	framing   framing
	dialect   Dialect // decided only where rows or a header need it
	header    *Header
	// body is where the records start, after any skipped lines and header.
	body Mark
}

// NewFile reads nothing yet. The options must be valid, and their format known.
func NewFile(src Source, o Options) *File {
	f := &File{src: src, opts: o, format: o.format(), codec: o.codecOf(src.Name)}
	if f.codec != nil && o.Splittable(src.Name) {
		f.seeker = f.codec.NewSeeker(codec.File{Data: src.Data, Size: src.Size, Identity: src.Identity})
	}
	f.index.saved = newSavedMarks(f)
	return f
}

// storedAsIs reports whether decoded and stored offsets are the same.
func (f *File) storedAsIs() bool { return f.codec == nil && f.opts.Decode == "" && !f.transcode }

// Header is nil if the file has none.
func (f *File) Header() (*Header, error) {
	if err := f.sniff(); err != nil {
		return nil, err
	}
	return f.header, nil
}

// A Glance is what a file's first few bytes tell.
type Glance struct {
	// Access is a guess if the first line is longer than those bytes.
	Access Access
	// Transcoded text is not UTF-8, and so cannot be split.
	Transcoded bool
	// Dialect is the zero value unless the rows are text, or show as CSV or TSV.
	Dialect Dialect
}

// Glance fails if the file is plainly not of its format.
func (f *File) Glance() (Glance, error) {
	if f.format.Typed {
		err := f.sniff()
		return Glance{Access: Decoded, Dialect: f.dialect}, err
	}
	probe := NewFile(f.src, f.opts)
	// Planning does not run the user's command, which may be slow, or exist only where tasks run.
	if probe.format.text && f.opts.Decode == "" {
		w, err := probe.openText()
		if err != nil {
			return Glance{}, err
		}
		defer w.close()
		header, err := probe.passPreamble(&frames{file: probe, w: w, nextMark: math.MaxInt64})
		if err != nil {
			return Glance{}, err
		}
		head := w.data()
		i := anyEnd.index(head)
		probe.framing = f.opts.framing(f.opts.lineEnds(i >= 0 && head[i] == '\r'))
		probe.dialect = probe.decideDialect(w, header)
		f.tellSeparator(probe.dialect)
	}
	if probe.transcode && f.opts.Encoding == "" {
		f.src.guessed("the encoding UTF-16, by its BOM")
	}
	return Glance{Access: probe.access(), Transcoded: probe.transcode, Dialect: probe.dialect}, nil
}

func (f *File) sniff() error {
	f.sniffing.Lock()
	defer f.sniffing.Unlock()
	if f.sniffed {
		return f.sniffErr
	}
	err := f.readTraits()
	if err == nil {
		err = f.passEarlier()
	}
	// Only this failure is both lasting and costly to find again.
	if err == nil || errors.Is(err, errTooLong) {
		f.sniffed, f.sniffErr = true, err
		f.decode.sniffed.Store(true)
	}
	return err
}

func (f *File) readTraits() error {
	if f.format.Typed {
		return f.readTypedTraits()
	}
	if !f.format.text {
		if f.format.framing != nil {
			f.framing = f.format.framing(f.opts, onlyLF)
		}
		return nil
	}
	w, err := f.openText()
	if err != nil {
		return err
	}
	defer w.close()
	start := &frames{file: f, w: w, nextMark: math.MaxInt64}
	header, err := f.passPreamble(start)
	if err != nil {
		return err
	}
	f.body = Mark{}
	if w.pos > 0 {
		f.body = w.mark(start.anchor)
	}
	// Only the framing gets the guess, since the options say what the user gave.
	decided := f.opts
	if f.format.Columns || f.opts.hasHeader() {
		f.dialect = f.decideDialect(w, header)
		decided.Separator = f.dialect.Input.Separator
	}
	endsInCR := false
	if f.opts.lineEnds(true) != f.opts.lineEnds(false) {
		if endsInCR, err = f.firstEndIsCR(w, decided); err != nil {
			return err
		}
	}
	f.framing = f.checkedByPreset(decided.framing(f.opts.lineEnds(endsInCR)))
	if f.opts.HeaderMatch != "" && header == nil && len(w.data()) > 0 {
		f.warnAt(f.body.Offset, "its first line does not match, so it has no header", "check --header-match")
	}
	if f.opts.hasHeader() {
		w.close() // so that a decode command's run can serve the next reading too
		return f.readHeader(header)
	}
	return nil
}

// openText opens the file's start, and learns from it whether to transcode.
func (f *File) openText() (*window, error) {
	f.transcode = false
	w, err := f.openWindow(Mark{}, 0)
	if err != nil {
		return nil, err
	}
	head, err := w.peek(headSize)
	if err != nil {
		return nil, f.abandon(w, err)
	}
	if f.opts.Guessed && f.opts.Codec != "none" {
		if err := f.checkText(head); err != nil {
			w.close()
			return nil, err
		}
	}
	if enc, _ := lookupEncoding(f.opts.Encoding); enc != nil || hasUTF16BOM(head) {
		f.transcode = true
		w = w.transcoded(enc)
	}
	return w, nil
}

// lineEnds resolves the option newline for a file by its first line end.
func (o Options) lineEnds(firstIsCR bool) lineEnds {
	if o.Newline == "lf" || o.delimiter() != "" || o.format().Document {
		return onlyLF
	}
	return lineEnds(o.Newline == "any" || firstIsCR)
}

// firstEndIsCR looks past the first line. Where a line end may be data it looks past
// the first record, since spreadsheets put a bare LF in a cell and CRLF after a row.
func (f *File) firstEndIsCR(w *window, decided Options) (bool, error) {
	if w.pos == 0 {
		if err := w.skipBOM(); err != nil {
			return false, f.errorAt(0, err)
		}
	}
	var ending []byte
	if f.format.HoldsLineEnds {
		s := &frames{file: f, w: w, framing: decided.framing(anyEnd)}
		fr, err := s.frame()
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		ending = w.data()[fr.value:fr.length]
	} else {
		start := w.pos
		pastLimit := func() bool { return w.pos-start > f.opts.maxRecord() }
		var err error
		if ending, err = anyEnd.skipLine(w, pastLimit); err != nil {
			return false, f.errorAt(w.pos, err)
		}
		if ending == nil && pastLimit() {
			return false, f.tooLong(0)
		}
	}
	return bytes.HasPrefix(ending, []byte{'\r'}), nil
}

// errorAt gives an error the form that all of this package's errors have.
func (f *File) errorAt(offset int64, cause error) error {
	if errors.As(cause, new(*codec.Error)) {
		return fmt.Errorf("%s: %w", f.src.Name, cmp.Or(f.wrongCodec(), cause)) // it gives the stored offset
	}
	return fmt.Errorf("%s: %s: %w", f.src.Name, f.place(offset), cause)
}

// warnAt tells that the data at an offset contradicts a guess. The advice names the
// option that helps. A job shows only the first warning with that advice.
func (f *File) warnAt(offset int64, problem, advice string) {
	if f.src.Warn != nil {
		f.src.Warn(warning.At(f.src.Name, f.place(offset), problem, advice))
	}
}

func (f *File) place(offset int64) string {
	if !f.storedAsIs() {
		return fmt.Sprint("decoded offset ", offset)
	}
	return fmt.Sprint("offset ", offset)
}

var errTooLong = errors.New("a record is longer than max-record")

func (f *File) tooLong(offset int64) error {
	fix := "raise it, or " + cmp.Or(f.format.overrun, "check the format")
	return f.errorAt(offset, fmt.Errorf("%w (%d bytes); %s", errTooLong, f.opts.maxRecord(), fix))
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
