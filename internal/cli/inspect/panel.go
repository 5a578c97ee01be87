package inspect

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mrfs/internal/cli/printable"
)

// heading says what the spot is. It needs no reading.
func (s spot) heading() string {
	switch {
	case s.hit != nil && s.hit.matched:
		return "Match in " + s.hitName() + " of "
	case s.hit != nil:
		return capitalized(s.hitName()) + " of "
	case s.asked:
		return fmt.Sprintf("Byte %d of ", s.offset)
	case s.isStart():
		return "Start of "
	case s.isEnd():
		return "End of "
	}
	return fmt.Sprintf("Cut %d of %d in ", s.piece, s.file.lastPiece())
}

// facts gives a cut's two offsets, and the hosts on each side.
func (s *scene) facts(width int) (lines []string) {
	if s.isCut() {
		nominal, actual := "nominal offset "+accent(digits(s.nominal())), ""
		if s.nominal() >= 1<<20 {
			nominal += faint(" (" + size(s.nominal()) + ")")
		}
		if s.err == nil && !s.outOfReach() || len(s.after) > 0 {
			actual = fmt.Sprintf("→ %s %s %s", s.boundaryName(), bold(digits(s.boundary())), faint(fmt.Sprintf("(%+d)", s.boundary()-s.nominal())))
		}
		if lines = []string{nominal + " " + actual}; columns(lines[0]) > width {
			lines = []string{nominal, actual}
		}
	}
	if s.hit != nil && s.hit.earlier > 0 {
		lines = append(lines, fmt.Sprintf("%s %d of the input", s.in.lineNoun(), s.hit.earlier+s.hit.line))
	}
	var hosts []string
	for _, i := range []int{s.piece - 1, s.piece} {
		if len(s.hosts[i]) > 0 {
			hosts = append(hosts, s.splitName(i)+" on "+printable.String(strings.Join(s.hosts[i], ", ")))
		}
	}
	if hosts != nil {
		lines = append(lines, paragraph("hosts: ", strings.Join(hosts, "; "), width, unstyled)...)
	}
	return lines
}

func (s *scene) boundaryName() string {
	switch {
	case s.nothingFollows():
		return "end of file"
	case s.in.entry() != "":
		return s.in.entry()
	case len(s.groups) > 0:
		return s.storedUnit() + " at"
	case s.inBlocks():
		return s.in.codec(s.file) + " " + s.in.blockWord(s.file)
	}
	return "record boundary"
}

// verdict is the sentence on the spot and what it finds amiss, or else the error.
func (s *scene) verdict(width int) []string {
	if s.err != nil {
		return paragraph("✗ ", printable.String(s.err.Error()), width, alarm)
	}
	lines := paragraph("", s.explain(), width, unstyled)
	if note := s.barrenNote(); note != "" {
		lines = append(lines, paragraph("! ", note, width, caution)...)
	}
	return lines
}

// A table lays out a scene's records, each behind its split and its offset.
type table struct {
	*scene
	width, splitWidth, offsetWidth int
	lines                          []string
	// places are where in its row each record's text starts.
	places []int
}

// records shows up to context records on each side, and always the one that is cut.
func (s *scene) records(context, width int, captions bool) []string {
	return s.table(context, width, captions).lines
}

func (s *scene) table(context, width int, captions bool) *table {
	if s.glimpse != nil {
		t := &table{scene: s, width: width}
		t.markedText(*s.glimpse, " "+ink(t.splitOf(*s.glimpse), "│")+" ", "")
		return t
	}
	if len(s.groups) > 0 {
		return s.groupTable(context, width, captions)
	}
	before := s.before[max(len(s.before)-context, 0):]
	after := s.after[:min(context, len(s.after))]
	if s.hit != nil {
		after = s.after[:min(context+1, len(s.after))]
	}
	var cut []row
	if s.late > len(before) {
		cut = []row{s.straddler}
	} else if s.late == 0 && context == 0 && len(s.after) > 0 && s.after[0].marked {
		after = s.after[:1]
	}
	all := slices.Concat(cut, before, after)
	if len(all) == 0 {
		return &table{}
	}
	t := newTable(s, all, width)
	t.caption(captions)
	if s.longBefore && len(before) < context {
		t.remark("a long record, not read")
	}
	for _, r := range cut {
		t.record(r, true)
		if between := s.late - len(before) - 1; between > 0 {
			t.remark(count(between, "more "+s.noun()))
		}
	}
	for i, r := range slices.Concat(before, after) {
		if previous := len(cut) + i - 1; previous >= 0 && all[previous].piece != r.piece {
			t.rule(r)
		}
		t.record(r, s.late > 0 && i == len(before)-s.late)
	}
	switch {
	case s.longAfter && (len(after) < context || s.hit != nil && len(after) == context):
		t.remark("a long record, not read")
	case s.isCut() && len(after) == 0 && len(s.after) > 0:
		t.rule(s.after[0])
	}
	return t
}

func newTable(s *scene, rows []row, width int) *table {
	t := &table{scene: s, width: width, splitWidth: len("split"), offsetWidth: len(s.offsetCaption())}
	narrow := width < 50
	if narrow {
		t.splitWidth, t.offsetWidth = 0, 0
	}
	for _, r := range rows {
		t.splitWidth = max(t.splitWidth, len(fmt.Sprint(t.splitOf(r))))
		if !narrow {
			t.offsetWidth = max(t.offsetWidth, len(t.offsetOf(r)))
		}
	}
	return t
}

func (t *table) caption(wanted bool) {
	if wanted && t.offsetWidth > 0 {
		t.lines = append(t.lines, faint(padLeft("split", t.splitWidth)+"  "+padLeft(t.offsetCaption(), t.offsetWidth)))
	}
}

func (s *scene) offsetCaption() string {
	switch {
	case s.inBlocks():
		return s.in.blockWord(s.file)
	case s.transcoded || s.in.codec(s.file) != "":
		return "decoded"
	}
	return "offset"
}

func (t *table) splitOf(r row) int { return t.file.pieces[r.piece].split }

func (t *table) offsetOf(r row) string {
	if t.inBlocks() {
		return digits(r.anchor)
	}
	return digits(r.start)
}

// indent is where the records' text starts.
func (t *table) indent() int {
	if t.offsetWidth == 0 {
		return t.splitWidth + len(" | ")
	}
	return t.splitWidth + len("  ") + t.offsetWidth + len(" | ")
}

func (t *table) remark(text string) {
	t.lines = append(t.lines, repeat(" ", t.indent()-2)+faint("┆ "+text))
}

// rule parts two splits, above the first record of the second.
func (t *table) rule(first row) {
	label := " " + t.splitName(first.piece) + " starts here "
	switch {
	case t.in.entry() != "":
		label = fmt.Sprintf(" %s starts at the %s at %d ", t.splitName(first.piece), t.in.entry(), first.anchor)
	case t.in.Splits[t.splitOf(first)].Parts[0].File != t.file.File:
		label = " " + t.splitName(first.piece) + " goes on here "
	}
	line := repeat("─", t.indent()-2) + "┼─" + label
	t.lines = append(t.lines, ink(t.splitOf(first), line+repeat("─", t.width-columns(line))))
}

func (t *table) record(r row, straddles bool) {
	gutter := ink(t.splitOf(r), padLeft(fmt.Sprint(t.splitOf(r)), t.splitWidth))
	if t.offsetWidth > 0 {
		gutter += "  " + faint(padLeft(t.offsetOf(r), t.offsetWidth))
	}
	gutter += " " + ink(t.splitOf(r), "│") + " "
	room, tag := t.width-t.indent(), ""
	if r.header {
		tag = faint("  header")
	}
	if !r.marked {
		t.lines = append(t.lines, gutter+t.window(r, room-columns(tag)).text+tag)
		if straddles && t.in.isContainer() {
			t.pointer(r, 0, "└", t.containerLabel())
		}
		return
	}
	t.markedText(r, gutter, tag)
}

func (t *table) window(r row, room int) window {
	w := r.window(room, t.shift)
	t.places = append(t.places, w.from)
	return w
}

// markedText shows the text around the spot's byte, and points at that.
func (t *table) markedText(r row, gutter, tag string) {
	room := t.width - t.indent()
	w := t.window(r, room-columns(tag))
	t.lines = append(t.lines, gutter+w.text+tag)
	label := fmt.Sprint("cut at ", t.nominal())
	switch {
	case t.hit != nil && t.hit.matched:
		label = "match"
	case t.hit != nil:
		label = t.hitName()
	case !t.isCut():
		label = fmt.Sprint("byte ", t.nominal())
	case t.inBlocks():
		label = fmt.Sprintf("%s at %d starts", t.in.blockWord(t.file), t.block)
	}
	switch {
	case w.side < 0:
		t.pointer(r, 0, "◂", label)
	case w.side > 0:
		t.pointer(r, room-1, "▸", label)
	default:
		t.pointer(r, w.column, "▲", label)
	}
}

func (t *table) spotLabel() string {
	if t.asked {
		return fmt.Sprint("byte ", t.offset)
	}
	return fmt.Sprint("cut at ", t.nominal())
}

// containerLabel places the spot in the straddler, whose stored bytes are not its text.
func (t *table) containerLabel() string {
	place := t.spotLabel()
	switch unit := t.storedUnit(); {
	case t.straddler.into < 0 && t.in.entry() == "":
		return place + ", before this"
	case t.straddler.into < 0:
		return place + ", in the " + t.in.entry() + " before this"
	case unit != "record":
		return fmt.Sprintf("%s, %s into the %s that starts here", place, count(t.straddler.into, "byte"), unit)
	}
	return fmt.Sprintf("%s, %s into this record as stored", place, count(t.straddler.into, "byte"))
}

// pointer puts a sign under a column of a record, with its label on the side that has room.
func (t *table) pointer(r row, column int, sign, label string) {
	text := repeat(" ", column) + accent(sign+" "+label)
	if columns(text) > t.width-t.indent() && column > columns(label) {
		text = padLeft(accent(label+" "+sign), column+1)
	}
	t.lines = append(t.lines, repeat(" ", t.indent()-2)+ink(t.splitOf(r), "│")+" "+keepStart(text, t.width-t.indent()))
}

// escape makes data printable, with the escapes fainter than the rest.
func escape(data []byte) string {
	var text strings.Builder
	for len(data) > 0 {
		_, length := utf8.DecodeRune(data)
		char := string(data[:length])
		if shown := printable.String(char); shown != char {
			char = faint(shown)
		}
		text.WriteString(char)
		data = data[length:]
	}
	return text.String()
}

func ellipsis(wanted bool) string {
	if wanted {
		return "…"
	}
	return ""
}
