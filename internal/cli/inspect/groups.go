package inspect

import (
	"fmt"
	"slices"
	"sort"

	"mrfs/reader"
)

// This file is for formats that list their groups of rows, as Parquet's footer does. The
// scene is then the group on each side of the spot, with its first rows: to show a group's
// last rows would take decoding all of it.

// A group is a stored group of rows, as a scene shows it.
type group struct {
	reader.Group
	number, of int
	rows       []row
	// entered means that the spot is among its bytes.
	entered bool
}

func (s search) lookAtGroups(all []reader.Group) {
	next := sort.Search(len(all), func(i int) bool { return all[i].Anchor >= s.nominal() })
	for i := max(next-1, 0); i <= next && i < len(all) && s.err == nil; i++ {
		g := group{Group: all[i], number: i + 1, of: len(all), entered: all[i].Start <= s.nominal() && s.nominal() < all[i].End}
		s.err = s.rows(reader.Range{Start: g.Anchor, End: g.Anchor + 1}, func(r row) bool {
			g.rows = append(g.rows, r)
			return len(g.rows) < s.want
		})
		switch {
		case len(g.rows) == 0:
			continue
		case i == next:
			s.after = g.rows
		case g.entered:
			s.before, s.straddler, s.late = g.rows, g.rows[0], int(g.Rows)
		default:
			s.before = g.rows
		}
		s.groups = append(s.groups, g)
	}
	s.settled = true
}

func (s *scene) groupTable(context, width int, captions bool) *table {
	t := newTable(s, slices.Concat(s.before, s.after), width)
	t.caption(captions)
	for i, g := range s.groups {
		if i > 0 && s.groups[0].rows[0].piece != g.rows[0].piece {
			t.rule(g.rows[0])
		}
		t.groupLine(g, "┌ ", fmt.Sprintf("%s %d of %d: %s in %s, with its middle at %d", s.storedUnit(), g.number, g.of, count(g.Rows, s.noun()), size(g.End-g.Start), g.Anchor))
		shown := g.rows[:min(context, len(g.rows))]
		for _, r := range shown {
			t.record(r, false)
		}
		if more := g.Rows - int64(len(shown)); more > 0 && context > 0 {
			t.remark(count(more, "more "+s.noun()))
		}
		if g.entered && (s.isCut() || s.asked) {
			t.groupLine(g, "└ ", accent(fmt.Sprintf("%s, %s into this %s", t.spotLabel(), count(s.nominal()-g.Start, "byte"), s.storedUnit())))
		}
	}
	return t
}

func (t *table) groupLine(g group, corner, text string) {
	t.lines = append(t.lines, repeat(" ", t.indent()-2)+ink(t.splitOf(g.rows[0]), corner)+keepStart(text, t.width-t.indent()))
}
