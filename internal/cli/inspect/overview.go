package inspect

import (
	"fmt"
	"sort"
	"strings"

	"mrfs/internal/cli/printable"
)

// title sums the input up.
func (in *input) title() string {
	return fmt.Sprintf("%s: %s, %s, read as %s → %s", bold(in.Name), count(len(in.files), "file"), size(in.total), in.Reader.Format, bold(count(len(in.Splits), "split")))
}

// formulaLines puts the formula on one line, or on two with the equals signs aligned.
func (in *input) formulaLines(f *file, width int) []string {
	rule, filled := in.formula(f)
	if columns(rule+" = "+filled) <= width {
		return []string{faint(rule+" = ") + filled}
	}
	lead := repeat(" ", strings.Index(rule, "=")) + "= "
	if columns(lead+filled) > width {
		lead = "= "
	}
	return append(paragraph("", rule, width, faint), paragraph(lead, filled, width, unstyled)...)
}

// noteLines gives what planning guessed, and then the advice.
func (in *input) noteLines(width int) (lines []string) {
	if len(in.Guesses) > 0 {
		lines = paragraph("", "Guessed: "+printable.String(strings.Join(in.Guesses, "; "))+".", width, faint)
	}
	for _, note := range in.notes {
		lines = append(lines, paragraph("! ", note, width, caution)...)
	}
	return lines
}

// fileLines draws some files as bars, all to one scale, and marks the spots on them.
func (in *input) fileLines(files []*file, width int, marks ...spot) []string {
	const sizeWidth, leastBar = len("1023 KiB"), 10
	names, tags := make([]string, len(files)), make([]string, len(files))
	nameWidth, tagWidth := 0, 0
	for i, f := range files {
		names[i], tags[i] = in.shortPath(f), in.tag(f)
		nameWidth, tagWidth = max(nameWidth, columns(names[i])), max(tagWidth, columns(tags[i]))
	}
	nameWidth = min(nameWidth, max(width/4, 8))
	barWidth := width - nameWidth - sizeWidth - tagWidth - 8
	narrow := barWidth < leastBar
	if narrow {
		barWidth = width - nameWidth - 3
	}
	lines := make([]string, len(files))
	for i, f := range files {
		var here []spot
		for _, m := range marks {
			if m.file == f {
				here = append(here, m)
			}
		}
		name := "  " + padRight(keepEnd(names[i], nameWidth), nameWidth)
		if len(here) > 0 {
			name = accent("▸ ") + bold(name[2:])
		}
		if bar := in.bar(f, barWidth, here); narrow {
			lines[i] = name + " " + bar
		} else {
			lines[i] = fmt.Sprintf("%s  %s  %s  %s", name, faint(padLeft(size(f.Size), sizeWidth)), padRight(bar, barWidth), faint(tags[i]))
		}
	}
	return lines
}

// shortPath leaves out the directories that all files share.
func (in *input) shortPath(f *file) string { return printable.String(f.Path[len(in.sharedDir):]) }

// tag names a file's splits, and its codec.
func (in *input) tag(f *file) string {
	var tag string
	switch len(f.pieces) {
	case 0:
		tag = "no split"
	case 1:
		tag = fmt.Sprint("split ", f.pieces[0].split)
	default:
		tag = fmt.Sprintf("splits %d–%d", f.pieces[0].split, f.pieces[f.lastPiece()].split)
	}
	if codec := in.codec(f); codec != "" {
		tag += ", " + codec
	}
	if in.isStuck(f) {
		tag += ", unsplittable"
	}
	return tag
}

// bar draws a file with a tick at each cut, and each split's number where it fits.
func (in *input) bar(f *file, width int, marks []spot) string {
	length := f.length()
	if length == 0 {
		return faint("∅")
	}
	last := max(int(float64(width-1)*float64(length)/float64(in.longest)+0.5), 2)
	cell := func(offset int64) int {
		return min(max(int(float64(offset)/float64(length)*float64(last)+0.5), 1), last-1)
	}
	cells := []rune("┣" + repeat("━", last-1) + "┫")
	owners := make([]int, len(cells))
	for i, from := 0, 0; from < last; {
		// The pieces that start in one cell share its tick, so skip to the next cell's.
		next := i + 1 + sort.Search(f.lastPiece()-i, func(n int) bool { return cell(f.pieces[i+1+n].Start) > from })
		to := last
		if next < len(f.pieces) {
			to = cell(f.pieces[next].Start)
			cells[to] = '╋'
		}
		split := f.pieces[next-1].split
		if label := []rune(fmt.Sprintf(" %d ", split)); len(label)+2 < to-from {
			copy(cells[(from+to+1-len(label))/2:], label)
		}
		if to-from == 1 && next > i+1 {
			split = 0 // too many to tell apart
		}
		for c := from; c <= to; c++ {
			owners[c] = split
		}
		i, from = next, to
	}
	const marked = -1
	for _, m := range marks {
		c := cell(m.nominal())
		if m.isStart() {
			c = 0
		} else if m.isEnd() {
			c = last
		}
		cells[c], owners[c] = '◆', marked
	}
	var bar strings.Builder
	for from, to := 0, 1; from < len(cells); to++ {
		if to < len(cells) && owners[to] == owners[from] {
			continue
		}
		if run := string(cells[from:to]); owners[from] == marked {
			bar.WriteString(accent(run))
		} else {
			bar.WriteString(ink(owners[from], run))
		}
		from = to
	}
	return bar.String()
}
