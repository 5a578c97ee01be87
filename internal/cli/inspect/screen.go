package inspect

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mrfs/internal/cli/printable"
)

// panelRows is what a cut takes to show well. In a short window the overview gives way to it.
const panelRows = 12

var blank = []string{""}

func (b *browser) View() tea.View {
	rows := max(b.height-1, 0)
	var lines []string
	if b.helping {
		lines = b.help()
	} else {
		lines = b.overview(rows)
		lines = append(lines, b.panel(rows-len(lines))...)
	}
	lines = slices.Concat(lines, make([]string, rows+1))[:rows+1]
	lines[rows] = b.footer()
	for i, line := range lines {
		lines[i] = keepStart(line, b.width)
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

// overview has a height that does not depend on the cut, so the screen keeps still.
func (b *browser) overview(rows int) []string {
	in, f := b.at.in, b.at.file
	spare := rows - panelRows
	take := func(lines []string) []string {
		if len(lines) > spare {
			return nil
		}
		spare -= len(lines)
		return lines
	}
	if rows < 6 {
		return nil
	}
	spare -= 2 // the title, and the file on view
	formula := take(in.formulaLines(f, b.width))
	notes := take(in.noteLines(b.width))
	if notes == nil && len(in.notes) > 0 {
		notes = take([]string{caution(fmt.Sprintf("! %s on this plan: see ?", count(len(in.notes), "note")))})
	}
	below, above := take(blank), take(blank)
	// Past a few files, the records that were asked for come first.
	shown := min(len(in.files), 1+max(min(spare, 3), spare-2*b.Context, 0))
	top := min(max(f.index-shown/2, 0), len(in.files)-shown)
	return slices.Concat([]string{b.title()}, formula, notes, above, in.fileLines(in.files[top:top+shown], b.width, b.at), below)
}

func (b *browser) title() string {
	in := b.at.in
	title := in.title()
	if b.replanned[in.Name] {
		option := "--split-size " + exactSize(in.MaxSplit)
		if in.byCount() {
			option = "--lines " + digits(in.Reader.Lines)
		}
		title += " with " + accent(option)
	}
	place := fmt.Sprintf("file %d/%d", b.at.file.index+1, len(in.files))
	if len(b.inputs) > 1 {
		place = fmt.Sprintf("input %d/%d, %s", b.indexOf(in)+1, len(b.inputs), place)
	}
	if room := b.width - columns(title); room > columns(place) {
		title += faint(padLeft(place, room))
	}
	return title
}

// panel shows the spot in so many rows. It gives up spacing and context before the sentence.
func (b *browser) panel(rows int) []string {
	heading := b.at.heading()
	lines := []string{bold(heading + keepEnd(b.at.file.name(), b.width-columns(heading)))}
	if b.scene == nil {
		if b.waited > 1 {
			lines = append(lines, "", b.progress("Reading", b.looker.meter))
		}
		return lines
	}
	head, verdict := slices.Concat(lines, b.scene.facts(b.width)), b.scene.verdict(b.width)
	for context := min(b.Context, rows); context >= 0; context-- {
		records := b.scene.records(context, b.width, true)
		if records != nil {
			records = append(records, "")
		}
		if lines = slices.Concat(head, blank, records, verdict); len(lines) <= rows {
			return lines
		}
		if lines = slices.Concat(head, b.scene.records(context, b.width, false), verdict); len(lines) <= rows {
			return lines
		}
	}
	if b.scene.err != nil {
		lines = slices.Concat(head[:1], verdict)
	}
	if len(lines) > rows && rows > 0 {
		lines[rows-1] += "…"
	}
	return lines
}

func (b *browser) progress(doing string, m *meter) string {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	text := accent(string(spinner[b.waited%len(spinner)])) + " " + doing + "…"
	if read := m.read.Load(); read > 0 {
		text += " " + size(read) + " so far"
	}
	return text
}

func (b *browser) footer() string {
	switch {
	case b.helping:
		return faint("Any key goes back.")
	case b.prompt != nil:
		return bold(b.prompt.question) + keepEnd(printable.String(b.prompt.typed), b.width-columns(b.prompt.question)-1) + theByte(" ")
	case b.message != "":
		return caution(b.message)
	case b.hunt != nil && b.waited > 1:
		return b.progress("Searching", b.finder.meter) + faint("   Esc stops it")
	case b.wanted != nil && b.waited > 1:
		return b.progress("Planning", b.planMeter)
	}
	hints := [][2]string{{"←→", "cut"}, {"↑↓", "file"}, {"/", "search"}, {":", "line"}, {"+-", "size"}, {"s", "split"}, {"o", "offset"}, {"<>", "scroll"}, {"?", "help"}, {"q", "quit"}}
	for {
		var shown []string
		for _, hint := range hints {
			shown = append(shown, bold(hint[0])+" "+faint(hint[1]))
		}
		if line := strings.Join(shown, "   "); columns(line) <= b.width || len(hints) == 2 {
			return line
		}
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
}

func (b *browser) help() []string {
	lines := []string{bold("Keys")}
	for _, key := range keyHelp {
		lines = append(lines, "  "+accent(padRight(key[0], 11))+key[1])
	}
	if notes := b.at.in.noteLines(b.width); notes != nil {
		lines = slices.Concat(lines, blank, notes)
	}
	const legend = "A bar is a file, to scale. ╋ is a cut, at the nominal offset that the split size gives, and ◆ is the one on view. " +
		"▲ points at its exact byte. No record is divided there: the rule across the records is where the next split really starts."
	return slices.Concat(lines, blank, paragraph("", legend, b.width, unstyled))
}
