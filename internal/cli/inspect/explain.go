package inspect

import (
	"fmt"
	"strings"

	"mrfs/internal/cli/printable"
	"mrfs/reader"
)

// explain says, in a sentence, which rule decided the spot. The scene was read without error.
func (s *scene) explain() string {
	switch {
	case len(s.file.pieces) == 0 && s.in.Head > 0:
		return fmt.Sprintf("The job reads only the input's first %s, so no split has this file.", count(s.in.Head, s.noun()))
	case len(s.file.pieces) == 0:
		return "The file has no record, so counting records gives it no split."
	case s.hit != nil:
		return s.explainHit()
	case s.isStart():
		return s.explainStart()
	case s.isEnd():
		return "The file ends here, within " + s.splitName(s.piece-1) + "."
	case s.outOfReach():
		return fmt.Sprintf("This byte is in a very long %s, which goes whole to the split in which it starts. Reading %s did not find both its ends; to read on, give --max-record, such as %s.",
			s.noun(), size(reach), exactSize(reader.DefaultMaxRecord))
	case s.asked:
		return s.explainByte()
	case s.in.byCount():
		return fmt.Sprintf("Each split takes %s, so %s ends on a boundary; its nominal range stops one byte short of that, as Hadoop's does.",
			count(s.in.Reader.RecordsPerSplit(), s.noun()), s.splitName(s.piece-1))
	case s.transcoded:
		return fmt.Sprintf("Text that is not UTF-8 can be read only from its start, so %s has all of this file.", s.splitName(0))
	case s.in.entry() != "":
		return s.explainEntry()
	case s.in.isContainer():
		return s.explainRule()
	case s.in.Reader.Traits().ByFirstByte && !s.inBlocks():
		return s.explainFirstByte()
	}
	return s.explainText()
}

// noun is the format's word for a record.
func (s *scene) noun() string {
	switch o := s.in.Reader; {
	case o.Traits().Noun != "":
		return o.Traits().Noun
	case o.IsText() && !o.MultiLine() && o.Delimiter == "":
		return "line"
	}
	return "record"
}

func (s *scene) explainStart() string {
	in, f := s.in, s.file
	opening := s.splitName(0) + " starts with this file"
	index := f.pieces[0].split
	if parts := in.Splits[index].Parts; parts[0].File != f.File {
		opening = fmt.Sprintf("%s, which combines %s, goes on with this file", s.splitName(0), count(len(parts), "part"))
	} else if in.Combine && index > 0 {
		full := in.Splits[index-1]
		opening = fmt.Sprintf("%s has reached the split size, with %s, so %s", printable.String(full.Name), count(full.Length(), "byte"), opening)
	}
	switch {
	case f.Size == 0:
		return opening + ", which is empty."
	case in.Head > 0:
		return fmt.Sprintf("%s, and ends with the input's first %s.", opening, count(in.Head, s.noun()))
	case f.lastPiece() > 0:
		return fmt.Sprintf("%s, which has %s.", opening, count(f.lastPiece(), "cut"))
	case in.byCount():
		return fmt.Sprintf("%s and has all of it: it holds no more than %s.", opening, count(in.grain(f), s.noun()))
	case !f.Splittable:
		why, _ := in.obstacle(f)
		return fmt.Sprintf("%s and has all of it: %s.", opening, why)
	case f.Size > in.grain(f) && !in.Combine:
		return opening + " and has all of it: a file's last split may be a tenth over the split size."
	}
	return opening + " and has all of it."
}

func (s *scene) explainByte() string {
	r := s.straddler
	if s.late == 0 && len(s.after) > 0 {
		r = s.after[0]
	}
	if s.transcoded || s.late == 0 && len(s.after) == 0 || r.start > s.offset {
		return fmt.Sprintf("Byte %d is in the nominal range of %s, and is no byte of a %s.", s.offset, s.splitName(s.piece), s.noun())
	}
	what := s.noun()
	if s.in.isContainer() {
		what = s.storedUnit()
	}
	sentence := fmt.Sprintf("Byte %d is in the %s that starts at %d, which %s reads", s.offset, what, r.start, s.splitName(r.piece))
	if r.piece != s.piece {
		sentence += ", though the byte is in the nominal range of " + s.splitName(s.piece)
	}
	return sentence + "."
}

func (s *scene) explainText() string {
	next, o, r := s.splitName(s.piece), s.in.Reader, s.straddler
	switch {
	case s.inBlocks() && s.block == 0:
		return fmt.Sprintf("%s, and none starts after the cut, so nothing of this file is left for %s.", s.codecRule(), next)
	case s.late == 0:
		return fmt.Sprintf("No %s reaches the cut, so nothing of this file is left for %s.", s.noun(), next)
	}
	last := s.before[len(s.before)-1]
	owner := s.splitName(last.piece)
	lead, unit, edge := "The cut falls", "byte", "cut"
	switch {
	case s.inBlocks():
		lead = fmt.Sprintf("%s, and the next, stored at %d, starts", s.codecRule(), s.block)
		unit, edge = "decoded byte", s.in.blockWord(s.file)
	case scansFromStart(o):
		lead = "Scanning from the file's start shows that the cut falls"
	}
	switch {
	case s.late > 1:
		return fmt.Sprintf("%s inside a delimiter; a record goes to the split in which the delimiter before it begins, so %s takes the record after it too.", lead, owner)
	case r.into == 0 && o.Delimiter != "":
		return fmt.Sprintf("%s exactly at the start of a record; a record goes to the split in which the delimiter before it begins, so %s takes it.", lead, owner)
	case r.into == 0:
		return fmt.Sprintf("%s exactly at the start of %s; as in Hadoop, a split always skips to the first %s that starts after its %s, so %s takes this one.",
			lead, s.describe(r), s.noun(), edge, owner)
	}
	return fmt.Sprintf("%s %s into %s; a split finishes the %s that it has begun, so %s reads on for %s%s.",
		lead, count(r.into, unit), s.describe(r), s.noun(), owner, count(r.end-r.start-r.into, unit), s.sequel())
}

func (s *scene) codecRule() string {
	return s.in.codec(s.file) + " can be entered only at a " + s.in.blockWord(s.file)
}

// scansFromStart reports whether the format, whatever the codec and the key, hides its boundaries.
func scansFromStart(o reader.Options) bool {
	o.Key = ""
	return o.NeedsIndex("")
}

// sequel says who goes on after the straddler, which an empty split does not.
func (s *scene) sequel() string {
	switch {
	case s.nothingFollows():
		return ", to the file's end"
	case len(s.after) == 0:
		return ""
	}
	return ", and " + s.splitName(s.after[0].piece) + " starts after that"
}

// describe names a text record by what ends it.
func (s *scene) describe(r row) string {
	switch o := s.in.Reader; {
	case r.header:
		return "the header"
	case r.multiLine:
		return withArticle(s.noun()) + " that holds a line break"
	case o.Traits().Sized:
		return "a record of " + count(o.RecordSize, "byte")
	case o.Traits().Noun != "":
		return withArticle(s.noun())
	case o.Delimiter != "":
		return "a record that ends at \"" + printable.String(o.Delimiter) + "\""
	case o.RecordStart != "":
		return "a record that runs to the next line matching " + printable.String(o.RecordStart)
	case o.RecordLines > 1:
		return "a record of " + count(o.RecordLines, "line")
	}
	return "a line"
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}

func (s *scene) explainFirstByte() string {
	record := s.describe(row{})
	if r := s.straddler; s.late > 0 {
		return fmt.Sprintf("The cut falls %s into %s; a record goes to the split that holds its first byte, so %s reads on for %s.",
			count(r.into, "byte"), record, s.splitName(r.piece), count(r.end-r.start-r.into, "byte"))
	}
	switch {
	case len(s.after) == 0:
		return fmt.Sprintf("No %s starts after the cut, so nothing of this file is left for %s.", s.noun(), s.splitName(s.piece))
	case s.after[0].start > s.nominal():
		return fmt.Sprintf("The cut falls %s before %s; a record goes to the split that holds its first byte, so %s takes it.",
			count(s.after[0].start-s.nominal(), "byte"), record, s.splitName(s.after[0].piece))
	}
	return fmt.Sprintf("The cut falls exactly at the start of %s; a record goes to the split that holds its first byte, so %s takes it.", record, s.splitName(s.piece))
}

// explainRule explains a cut in a container by the format's own sentence.
func (s *scene) explainRule() string {
	rule := s.in.Reader.Traits().Rule
	if len(s.after) == 0 {
		return fmt.Sprintf("%s, so nothing of this file is left for %s.", rule, s.splitName(s.piece))
	}
	return fmt.Sprintf("%s, so %s starts with the %s at %d.", rule, s.splitName(s.after[0].piece), s.storedUnit(), s.after[0].start)
}

func (s *scene) explainEntry() string {
	rule := "The file can be entered only at " + withArticle(s.in.entry())
	next := s.splitName(s.piece)
	taken := ""
	if s.late > 0 {
		taken = fmt.Sprintf("%s takes %s from the cut on", s.splitName(s.straddler.piece), count(s.late, s.noun()))
	}
	switch {
	case len(s.after) == 0 && s.late == 0:
		return fmt.Sprintf("%s, and no %s follows the cut, so nothing of it is left for %s.", rule, s.noun(), next)
	case len(s.after) == 0:
		return fmt.Sprintf("%s, and none follows the cut, so %s, to the file's end.", rule, taken)
	case s.late == 0:
		return fmt.Sprintf("%s, and no %s lies between the cut and the next, so %s starts there.", rule, s.noun(), s.splitName(s.after[0].piece))
	}
	return fmt.Sprintf("%s, and the next is %s past the cut, so %s, and %s starts at the mark.",
		rule, count(s.boundary()-s.nominal(), "byte"), taken, s.splitName(s.after[0].piece))
}

// storedUnit is what the straddler's offsets span in a container.
func (s *scene) storedUnit() string {
	switch {
	case s.in.Reader.Traits().Group != "":
		return s.in.Reader.Traits().Group
	case s.batched:
		return "block"
	}
	return "record"
}

// barrenNote points out the splits that get nothing from this file, if any are in sight.
func (s *scene) barrenNote() string {
	first, last, found := s.barren()
	if !found {
		return ""
	}
	who := s.splitName(first) + " gets"
	if last > first {
		who = s.splitName(first) + " to " + s.splitName(last) + " get"
	}
	why := "no " + s.noun() + " starts there"
	switch {
	case s.transcoded:
		return fmt.Sprintf("Empty: %s nothing from this file; convert it to UTF-8.", who)
	case s.in.entry() != "":
		why = "no " + s.in.entry() + " leads to one there"
	case s.in.isContainer():
		why = "no " + s.storedUnit() + " belongs there"
	case s.inBlocks():
		why = "no " + s.in.blockWord(s.file) + " with one starts there"
	}
	return fmt.Sprintf("Empty: %s no %s from this file, as %s; a larger --split-size avoids that.", who, s.noun(), why)
}
