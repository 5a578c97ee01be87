package inspect

import (
	"unicode/utf8"

	"mrfs/internal/cli/printable"
)

// This file fits a row's text into the room that a line has for it.

// A window is the part of a row that is on view.
type window struct {
	text string
	from int // in the row's text
	// column is that of the row's marked byte, if side is 0. Otherwise the byte is
	// out of view: to the left if side is negative.
	column, side int
}

// window fits a row into room columns, scrolled sideways by shift columns from
// its usual place. Scrolling stops where the row's start or end is in view.
func (r row) window(room, shift int) window {
	usual, w := 0, window{}
	if r.marked {
		w.text, w.column = r.aroundMark(room)
		usual = r.moved(int(r.into-r.skipped), -w.column)
	}
	last := max(r.moved(len(r.text), -(room-2)), usual)
	if r.skipped == 0 && r.moved(0, room) == len(r.text) {
		last = usual
	}
	from := min(r.moved(usual, shift), last)
	w.from = from
	if r.marked && from == usual {
		return w
	}
	to := min(from+rowBytes, len(r.text))
	left, right := ellipsis(from > 0 || r.skipped > 0), ellipsis(r.clipped || to < len(r.text))
	w.text = keepStart(left+escape(r.text[from:to])+right, room)
	switch at := int(r.into - r.skipped); {
	case !r.marked:
	case at < from:
		w.side = -1
	case at > to || columns(left+escape(r.text[from:at])) >= room-1:
		w.side = 1
	default:
		left += escape(r.text[from:at])
		w.text, w.column = keepStart(left+r.fromMark(), room), columns(left)
	}
	return w
}

// moved is the index in the text that lies so many columns after another, or
// before it, as far as the text goes.
func (r row) moved(from, by int) int {
	for by > 0 && from < len(r.text) {
		_, length := utf8.DecodeRune(r.text[from:])
		by -= shownWidth(r.text[from:][:length])
		if by < 0 {
			return from
		}
		from += length
	}
	for by < 0 && from > 0 {
		_, length := utf8.DecodeLastRune(r.text[:from])
		by += shownWidth(r.text[from-length : from])
		if by > 0 {
			return from
		}
		from -= length
	}
	return from
}

func shownWidth(char []byte) int {
	if ' ' <= char[0] && char[0] <= '~' {
		return 1
	}
	return max(columns(printable.String(string(char))), 1)
}

// aroundMark fits a record so that its marked byte shows, and tells in which
// column. A character that the mark divides is shown as its bytes.
func (r row) aroundMark(room int) (text string, column int) {
	at := r.into - r.skipped
	from := max(at-rowBytes, 0)
	_, length := utf8.DecodeRune(r.text[at:])
	marked := columns(printable.String(string(r.text[at:][:length])))
	left, rest := ellipsis(r.skipped+from > 0)+escape(r.text[from:at]), r.fromMark()
	left = keepEnd(left, room-max(marked, 1)-min(columns(rest)-marked, room/3))
	return left + keepStart(rest, max(room-columns(left), marked)), columns(left)
}

// fromMark is the text from the marked byte on, with that byte picked out.
func (r row) fromMark() string {
	text := r.text[r.into-r.skipped:]
	_, length := utf8.DecodeRune(text)
	to := min(rowBytes, len(text))
	return theByte(printable.String(string(text[:length]))) + escape(text[length:to]) + ellipsis(r.clipped || to < len(text))
}
