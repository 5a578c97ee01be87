package reader

// A framing finds records in decoded bytes.
type framing struct {
	// frame finds the record that data, which is not empty, starts with.
	frame func(data []byte, atEOF bool) frame
	// seek opens a window on a record boundary, with no record of r before it.
	// It gives no window if r has no record. Where seek is nil, boundaries can
	// be found only from the file's start, and the format's row says needsIndex.
	seek func(f *File, r Range) (*window, error)
	// whole, if set, finds as many LF-ended records at the start of data as it quickly can.
	whole func(data []byte) (length int, count int64)
	// gap, if set, passes over what lies before the next record, or returns io.EOF.
	gap func(g *gap) error
	// tidy, if set, appends a record's value as it is to be shown.
	tidy func(dst, value []byte) ([]byte, error)
	// anchorBack is how far before a record its anchor lies.
	anchorBack int64
	ends       lineEnds
	// joinsLines: line ends inside a record become LF too.
	joinsLines bool
	// openEnded: a record that lacks its last line is still a record.
	openEnded bool
}

// A frame is a record's place at the start of some data. If length is 0, more
// data is needed, and the record has at least value bytes.
type frame struct {
	value  int // without its terminator
	length int // with it
	// unfinished: the file ended before the record did.
	unfinished bool
	// fault says why, if the record cannot stand.
	fault error
	// padding is blank lines after a file's last record.
	padding bool
	// altered: its terminator is not the usual one, so no [Extent] may hold it.
	altered bool
	// doubt, if set, says why the record may have been misread.
	doubt *doubt
}

// A doubt is the words of a warning.
type doubt struct{ problem, advice string }

// tail frames data in which no terminator was found, whose last pending bytes
// may yet begin one.
func tail(data []byte, pending int, atEOF bool) frame {
	if atEOF {
		return frame{value: len(data), length: len(data), unfinished: true}
	}
	return frame{value: len(data) - pending}
}

func (o Options) framing(ends lineEnds) framing {
	if own := o.format().framing; own != nil {
		return own(o, ends)
	}
	return lineFraming(o, ends)
}
