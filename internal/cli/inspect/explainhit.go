package inspect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// lineNoun is what Query.Line counts.
func (in *input) lineNoun() string {
	if in.hasLines() {
		return "line"
	}
	return cmp.Or(in.Reader.Traits().Noun, "record")
}

// hitName is the hit's place in its file, as in "line 12".
func (s spot) hitName() string {
	if s.hit.line == 0 {
		return fmt.Sprint("record ", s.hit.record)
	}
	return fmt.Sprint(s.in.lineNoun(), " ", s.hit.line)
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// explainHit says which split has a record that was searched for, and why.
func (s *scene) explainHit() string {
	r, place, owner := s.after[0], capitalized(s.hitName()), s.splitName(s.piece)
	switch {
	case s.hit.outside:
		return fmt.Sprintf("%s is in no record: it is skipped, is part of the header, or lies between two records. The next %s starts at %d, and goes to %s.",
			place, s.noun(), r.start, owner)
	case r.header && s.in.Reader.Header == "repeat":
		return place + " is in the header, which each split of this file starts with."
	case r.header:
		return place + " is in the header, which is dropped, so no split has it."
	case s.in.Reader.Filter != "":
		owner += ", unless the filter drops it"
	}
	return fmt.Sprintf("%s goes to %s. %s", place, owner, s.whyOwned(r))
}

// whyOwned names the rule that gives a record to its split.
func (s *scene) whyOwned(r row) string {
	in, f, p := s.in, s.file, s.file.pieces[s.piece]
	noun, traits := s.noun(), in.Reader.Traits()
	inRange := fmt.Sprintf("in that split's nominal range, %d to %d", p.Start, p.End)
	switch {
	case in.Head > 0:
		return fmt.Sprintf("That split has the input's first %s.", count(in.Head, noun))
	case in.byCount():
		nth := humanize.Ordinal(int(s.hit.record - in.headerRecords()))
		return fmt.Sprintf("Each split takes %s, and this is the %s that the file's splits hold.", count(in.Reader.RecordsPerSplit(), noun), nth)
	case s.transcoded:
		return "Text that is not UTF-8 can be read only from its start, so that split has all of this file."
	case !f.Splittable:
		why, _ := in.obstacle(f)
		return fmt.Sprintf("That split has all of this file: %s.", why)
	case f.lastPiece() == 0:
		return "That split has all of this file."
	case in.entry() != "" && s.piece == 0:
		return fmt.Sprintf("The file can be entered only at its start or at %s, and none lies between the first cut, at %d, and this %s.", withArticle(in.entry()), p.End, noun)
	case in.entry() != "":
		return fmt.Sprintf("The file can be entered only at %s, and the one before this %s is at %d, %s.", withArticle(in.entry()), noun, r.anchor, inRange)
	case in.isContainer():
		return fmt.Sprintf("%s. For this %s that is byte %d, %s.", traits.Rule, noun, r.anchor, inRange)
	case s.inBlocks():
		return fmt.Sprintf("%s, and the %s before this one ends in the %s stored at %d, %s.", s.codecRule(), noun, in.blockWord(f), r.anchor, inRange)
	case r.start >= p.End:
		return fmt.Sprintf("The %s starts at %d, not before the cut at %d; but a %[1]s goes to the split that holds the end of the one before, and that is at %[4]d, %[5]s.",
			noun, r.start, p.End, r.anchor, inRange)
	case r.end > p.End && s.piece < f.lastPiece():
		return fmt.Sprintf("The %s starts at %d, %s; a split finishes the %[1]s that it has begun, so it reads on past the cut, to %[4]d.", noun, r.start, inRange, r.end)
	}
	return fmt.Sprintf("The %s starts at %d, %s.", noun, r.start, inRange)
}
